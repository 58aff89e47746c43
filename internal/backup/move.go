package backup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"chiusa/internal/db"
	"chiusa/internal/workspace"
)

// MoveToPostgres copies the SQLite installation in options.Dir, which nobody
// may have open, to the empty database at options.DatabaseURL. It verifies the
// record before and after. On an error the SQLite installation stays in use.
func MoveToPostgres(ctx context.Context, options workspace.Options) (rows int64, err error) {
	source := options
	source.DatabaseURL = ""
	if workspace.CheckNotMoved(source) != nil {
		return 0, fmt.Errorf("the installation in %s is kept in PostgreSQL already; to change servers, use backup and restore", options.Dir)
	}
	if workspace.Lacks(options.Dir, db.Main.FileName()) {
		return 0, fmt.Errorf("%s holds no SQLite installation; name its directory with --data", options.Dir)
	}
	if err := verifyAll(ctx, source); err != nil {
		return 0, err
	}
	marked := false
	rows, err = copyToPostgres(ctx, options.Dir, options.DatabaseURL, func() error {
		marked = true
		return workspace.MarkMoved(options.Dir)
	})
	if err == nil {
		err = verifyAll(ctx, options)
	}
	if err != nil && marked {
		err = errors.Join(fmt.Errorf("%w; the SQLite files stay in use, so drop the PostgreSQL database", err), os.Remove(filepath.Join(options.Dir, workspace.MovedFile)))
	}
	return rows, err
}

func copyToPostgres(ctx context.Context, dir, url string, retire func() error) (int64, error) {
	key, err := db.LoadSecretKey(filepath.Join(dir, workspace.SecretKeyFile))
	if err != nil {
		return 0, err
	}
	return db.CopyToPostgres(ctx, db.Config{Dir: dir, URL: url, SecretKey: key}, retire)
}

func verifyAll(ctx context.Context, options workspace.Options) error {
	return whileOpen(ctx, options, func(in workspace.Host) error {
		return in.EachWorkspace(ctx, func(p workspace.Scope) error {
			_, err := p.Verify(ctx)
			return err
		})
	})
}

// whileOpen runs work on an installation that is open for just that long.
func whileOpen(ctx context.Context, options workspace.Options, work func(workspace.Host) error) error {
	in, err := workspace.Open(ctx, options)
	if err != nil {
		return err
	}
	return errors.Join(work(workspace.HostOf(in)), in.Close())
}
