package workspace

import (
	"cmp"
	"context"
	"strings"

	"chiusa/internal/db"
)

// publicURLSetting is the installation's, and is kept in the default workspace.
const publicURLSetting db.Setting[string] = "public-url"

// RememberPublicURL stores where this process serves the pages, for the links
// that commands print.
func (in *Installation) RememberPublicURL(ctx context.Context) error {
	return in.main.Workspace(DefaultName).Write(ctx, func(tx *db.Tx) error {
		return publicURLSetting.Put(ctx, tx, in.options.PublicURL)
	})
}

// PageURL returns the address at which people reach a path.
func (in *Installation) PageURL(ctx context.Context, path string) (string, error) {
	remembered, err := publicURLSetting.Get(ctx, in.main.Workspace(DefaultName))
	return strings.TrimSuffix(cmp.Or(in.options.PublicURL, remembered, "http://127.0.0.1:8025"), "/") + path, err
}
