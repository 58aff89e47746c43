package lineage

import (
	"context"
	"time"

	"chiusa/internal/db"
	"chiusa/internal/provenance"
)

// Revoke records that the sources may back nothing from now on.
func Revoke(ctx context.Context, tx *db.Tx, sources []provenance.Source) error {
	// SQLite needs the WHERE to tell ON CONFLICT from a join.
	return tx.Exec(ctx, `INSERT INTO revocations (workspace, source, at)
		SELECT $1, value, CAST($3 AS BIGINT) FROM json_each($2) WHERE true ON CONFLICT DO NOTHING`, db.JSON(sources), time.Now())
}

// Revoked reports whether a person revoked the source.
func Revoked(ctx context.Context, q db.Querier, source provenance.Source) (bool, error) {
	return db.Value[bool](ctx, q, `SELECT EXISTS (SELECT 1 FROM revocations WHERE workspace = $1 AND source = $2)`, source)
}
