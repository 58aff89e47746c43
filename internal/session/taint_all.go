package session

import (
	"context"

	"chiusa/internal/db"
	"chiusa/internal/provenance"
)

// TaintAll shows every session an untrusted source, and counts them.
func TaintAll(ctx context.Context, tx *db.Tx, source provenance.Source, ledger int64) (tainted int, err error) {
	for after := ""; ; {
		ids, err := db.Values[string](ctx, tx, `SELECT id FROM sessions WHERE workspace = $1 AND id > $2 ORDER BY id LIMIT 1000`, after)
		if err != nil || len(ids) == 0 {
			return tainted, err
		}
		for _, after = range ids {
			if err := Record(ctx, tx, after, ledger, Source(provenance.Outside(source))); err != nil {
				return tainted, err
			}
		}
		tainted += len(ids)
	}
}
