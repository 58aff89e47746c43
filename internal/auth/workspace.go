package auth

import (
	"context"
	"errors"
	"slices"
	"time"

	"chiusa/internal/db"
)

// CreateWorkspace registers the transaction's workspace, and reports whether
// it is new.
func CreateWorkspace(ctx context.Context, tx *db.Tx) (created bool, err error) {
	if err := CheckName("workspace", tx.Workspace()); err != nil {
		return false, err
	}
	added, err := tx.Change(ctx, `INSERT INTO workspaces (workspace, created) VALUES ($1, $2) ON CONFLICT DO NOTHING`, time.Now())
	return added > 0, err
}

// WorkspaceExists reports whether the querier's workspace is registered.
func WorkspaceExists(ctx context.Context, q db.Querier) (bool, error) {
	_, err := db.Value[int](ctx, q, `SELECT 1 FROM workspaces WHERE workspace = $1`)
	if errors.Is(err, db.ErrNotFound) {
		return false, nil
	}
	return err == nil, err
}

// Workspaces lists the names of all workspaces.
func Workspaces(ctx context.Context, global db.Querier) ([]string, error) {
	names, err := db.Values[string](ctx, global, `SELECT workspace FROM workspaces`)
	slices.Sort(names)
	return names, err
}
