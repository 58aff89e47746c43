package db

import (
	"context"
	"crypto/sha256"
	"database/sql"
	"encoding/binary"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"

	"github.com/jackc/pgx/v5"
	sqlite3 "modernc.org/sqlite/lib"
)

// ErrInUse means that another process has the SQLite files open.
var ErrInUse = errors.New("another chiusa process has the database open; stop the server and try again")

// ErrNotEmpty means that rows would be mixed with those of another installation.
var ErrNotEmpty = errors.New("the PostgreSQL database holds an installation already; make an empty one with createdb")

// CopyToPostgres copies the SQLite files in config.Dir, which must be up to
// date and closed, into the empty database at config.URL. It stores all rows or
// none, and first reads them back. retire runs last, while nobody else can open
// the files, so that no write to them is left behind.
func CopyToPostgres(ctx context.Context, config Config, retire func() error) (rows int64, err error) {
	schemas, files := []Schema{Main, Mail}, map[Schema]*sql.DB{}
	for _, schema := range schemas {
		if files[schema], err = claimFile(ctx, filepath.Join(config.Dir, schema.FileName())); err != nil {
			return 0, err
		}
		defer files[schema].Close()
	}
	for _, config.Schema = range schemas {
		migrated, err := Open(ctx, config)
		if err != nil {
			return 0, err
		}
		_ = migrated.Close() // it has written nothing but its tables
	}
	conn, err := pgx.Connect(ctx, config.URL)
	if err != nil {
		return 0, err
	}
	defer conn.Close(ctx)
	err = pgx.BeginFunc(ctx, conn, func(tx pgx.Tx) error {
		for _, schema := range schemas {
			tables, err := catalog(ctx, schema)
			if err != nil {
				return err
			}
			for _, t := range tables {
				copied, err := copyTable(ctx, files[schema], tx, t)
				if errors.Is(err, ErrNotEmpty) {
					return err
				} else if err != nil {
					return fmt.Errorf("copying %s: %w", t.name, err)
				}
				rows += copied
			}
		}
		return retire()
	})
	return rows, err
}

func copyTable(ctx context.Context, from *sql.DB, to pgx.Tx, t table) (int64, error) {
	name := pgx.Identifier{t.name}
	if _, err := to.Exec(ctx, `LOCK TABLE `+name.Sanitize()+` IN EXCLUSIVE MODE`); err != nil {
		return 0, err
	}
	var used bool
	if err := to.QueryRow(ctx, `SELECT EXISTS (SELECT 1 FROM `+name.Sanitize()+`)`).Scan(&used); err != nil {
		return 0, err
	}
	if used {
		return 0, ErrNotEmpty
	}
	source, err := from.QueryContext(ctx, t.selectAll())
	if err != nil {
		return 0, err
	}
	defer source.Close()
	var sent, stored tally
	if _, err := to.CopyFrom(ctx, name, t.columns, talliedRows{tableRows{source, t}, &sent}); err != nil {
		return 0, err
	}
	copied, err := to.Query(ctx, t.selectAll())
	if err != nil {
		return 0, err
	}
	defer copied.Close()
	if err := (tableRows{copied, t}).each(stored.add); err != nil {
		return 0, err
	}
	if stored != sent {
		return 0, errors.New("PostgreSQL does not give back the rows that it was given")
	}
	// Without statistics the first queries would scan whole tables.
	_, err = to.Exec(ctx, `ANALYZE `+name.Sanitize())
	return sent.rows, err
}

// tally is equal for the same rows in any order.
type tally struct {
	rows int64
	sum  uint64
}

func (t *tally) add(row []any) error {
	hash := sha256.Sum256(appendValues(nil, row...))
	t.rows, t.sum = t.rows+1, t.sum+binary.BigEndian.Uint64(hash[:])
	return nil
}

type talliedRows struct {
	tableRows
	tally *tally
}

func (r talliedRows) Values() ([]any, error) {
	row, err := r.tableRows.Values()
	return row, errors.Join(err, r.tally.add(row))
}

// openFile opens one connection to a SQLite file that exists.
func openFile(path, options string) (*sql.DB, error) {
	file, err := sql.Open("sqlite", "file:"+(&url.URL{Path: filepath.ToSlash(path)}).EscapedPath()+"?mode=rw"+options)
	if err == nil {
		file.SetMaxOpenConns(1)
	}
	return file, err
}

// claimFile keeps every other process out of the file until it is closed. With
// a write-ahead log, even an idle connection holds a lock that this conflicts with.
func claimFile(ctx context.Context, path string) (*sql.DB, error) {
	file, err := openFile(path, "&_pragma=locking_mode(EXCLUSIVE)")
	if err != nil {
		return nil, err
	}
	if _, err = file.ExecContext(ctx, `BEGIN EXCLUSIVE; COMMIT`); err == nil {
		return file, nil
	}
	if sqliteCode(err) == sqlite3.SQLITE_BUSY {
		err = ErrInUse
	}
	return nil, errors.Join(err, file.Close())
}
