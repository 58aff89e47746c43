package session

import (
	"context"
	"crypto/sha256"

	"chiusa/internal/db"
)

// A Conversation is a model context by the name that its runtime gives it.
// Names of different keys have nothing to do with each other.
type Conversation struct{ Key, ID string }

// hash stands for the id, which may be any text and may hold a phone number.
func (c Conversation) hash() []byte {
	sum := sha256.Sum256([]byte(c.ID))
	return sum[:]
}

// Session returns the conversation's session, or db.ErrNotFound.
func (c Conversation) Session(ctx context.Context, q db.Querier) (string, error) {
	return db.Value[string](ctx, q, `SELECT session FROM conversations WHERE workspace = $1 AND key_id = $2 AND id = $3`, c.Key, c.hash())
}

// Bind gives a conversation that has no session this one, for good.
func (c Conversation) Bind(ctx context.Context, tx *db.Tx, session string) error {
	return tx.Exec(ctx, `INSERT INTO conversations (workspace, key_id, id, session) VALUES ($1, $2, $3, $4)`, c.Key, c.hash(), session)
}

// Merge moves a session's conversations, and the calls that they have
// announced, into another, which takes its taint.
func Merge(ctx context.Context, tx *db.Tx, from, into string, ledger int64) error {
	state, err := Load(ctx, tx, from)
	if err != nil {
		return err
	}
	if err := Inherit(ctx, tx, into, state, ledger); err != nil {
		return err
	}
	if err := tx.Exec(ctx, `UPDATE announcements SET session = $3 WHERE workspace = $1 AND session = $2`, from, into); err != nil {
		return err
	}
	return tx.Exec(ctx, `UPDATE conversations SET session = $3 WHERE workspace = $1 AND session = $2`, from, into)
}
