package db

import (
	"context"
	"errors"
)

// Ping reports whether the database answers a query.
func (d *DB) Ping(ctx context.Context) error {
	_, err := d.version(ctx, d.Global())
	return err
}

func (d *DB) version(ctx context.Context, q Querier) (int64, error) {
	return Value[int64](ctx, q, `SELECT MAX(version_id) FROM `+d.schema.versionTable())
}

// Purge rewrites a SQLite file and empties its log, so that neither holds a
// byte of what was deleted or overwritten. Writers wait meanwhile. PostgreSQL
// has no such command: its files and logs are its administrator's.
func (d *DB) Purge(ctx context.Context) error {
	e, ok := d.engine.(*sqliteEngine)
	if !ok {
		return nil
	}
	select {
	case e.turn <- struct{}{}:
		defer func() { <-e.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	ctx = context.WithoutCancel(ctx) // see sqliteTx
	// Zeroing deleted rows is not enough: a page keeps stale copies of rows that
	// were moved to another. The new file is built on disk, to keep memory flat.
	if _, err := e.writer.ExecContext(ctx, `PRAGMA temp_store = FILE; VACUUM; PRAGMA temp_store = MEMORY`); err != nil {
		return err
	}
	var busy, logged, moved int
	if err := e.writer.QueryRowContext(ctx, `PRAGMA wal_checkpoint(TRUNCATE)`).Scan(&busy, &logged, &moved); err != nil || busy == 0 {
		return err
	}
	return errors.New("a long read, such as a backup, still needs the old pages")
}
