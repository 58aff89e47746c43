package db

import (
	"context"
	"errors"
)

// ErrUnused means that no installation has ever been kept in the database.
var ErrUnused = errors.New("the database is empty")

// CheckSecretKey returns ErrWrongSecretKey unless the main database was first
// opened with this key. A node with another key would otherwise store secrets
// that no other node can open. A database that was never opened takes this key
// if it mayBeNew, and is otherwise refused with ErrUnused.
func (d *DB) CheckSecretKey(ctx context.Context, mayBeNew bool) error {
	const query = `SELECT sealed FROM key_check`
	global := d.Global()
	sealed, err := Value[[]byte](ctx, global, query)
	if errors.Is(err, ErrNotFound) {
		if !mayBeNew {
			return ErrUnused
		}
		err = global.Write(ctx, func(tx *Tx) error {
			err := tx.Exec(ctx, `INSERT INTO key_check (id, sealed) VALUES (1, $1) ON CONFLICT DO NOTHING`, tx.Seal(nil))
			if err == nil {
				sealed, err = Value[[]byte](ctx, tx, query)
			}
			return err
		})
	}
	if err == nil {
		_, err = global.Unseal(sealed)
	}
	return err
}
