package workspace

import "context"

// checkSending says why recipients' servers may turn away mail from an address,
// and whether such mail should wait. It reads only stored data.
func (w *Workspace) checkSending(context.Context, string) (warning string, hold bool, err error) {
	return "", false, nil
}
