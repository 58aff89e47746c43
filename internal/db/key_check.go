package db

import (
	"context"
	"errors"
)

// CheckSecretKey returns ErrWrongSecretKey unless the main database was first
// opened with this key. A node with another key would otherwise store secrets
// that no other node can open.
func (d *DB) CheckSecretKey(ctx context.Context) error {
	const query = `SELECT sealed FROM key_check`
	global := d.Global()
	sealed, err := Value[[]byte](ctx, global, query)
	if errors.Is(err, ErrNotFound) {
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
