package workspace

import "context"

func (t *turn) refuseDecoys(context.Context, ...string) error { return nil }
