package db

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
)

// Setting names one typed value of a workspace, in the main database. Values
// are sealed, so they may hold secrets.
//
//	const modelSetting db.Setting[llm.Config] = "model"
type Setting[T any] string

// Get returns the value, or the zero T if it was never set.
func (s Setting[T]) Get(ctx context.Context, q Querier) (value T, err error) {
	sealed, err := Value[[]byte](ctx, q, `SELECT value FROM settings WHERE workspace = $1 AND name = $2`, string(s))
	if errors.Is(err, ErrNotFound) {
		return value, nil
	}
	if err != nil {
		return value, fmt.Errorf("reading the setting %s: %w", string(s), err)
	}
	return s.Decode(q, sealed)
}

// Decode is Get for a caller that has read the column value along with others.
// sealed is nil if there was no row.
func (s Setting[T]) Decode(q Querier, sealed []byte) (value T, err error) {
	if sealed == nil {
		return value, nil
	}
	data, err := q.Unseal(sealed)
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		return value, fmt.Errorf("reading the setting %s: %w", string(s), err)
	}
	return value, nil
}

// Put replaces the value.
func (s Setting[T]) Put(ctx context.Context, tx *Tx, value T) error {
	data, err := json.Marshal(value)
	if err != nil {
		return err
	}
	return tx.Exec(ctx, `INSERT INTO settings (workspace, name, value) VALUES ($1, $2, $3)
		ON CONFLICT (workspace, name) DO UPDATE SET value = excluded.value`, string(s), tx.Seal(data))
}
