package ledger

import (
	"context"
	"crypto/ed25519"
	"errors"
	"fmt"
	"slices"
	"time"

	"chiusa/internal/db"
)

// Key returns one of the workspace's keys, or ErrUnknownKey.
func (l *Ledger) Key(ctx context.Context, q db.Querier, id KeyID) (Key, error) {
	signer, err := l.load(ctx, q, id)
	return signer.Key, err
}

// Keys returns every key that the workspace has had. The last is the current one.
func (l *Ledger) Keys(ctx context.Context, q db.Querier) ([]Key, error) {
	return db.All(ctx, q, func(row db.Row) (Key, error) {
		signer, err := scanSigner(q, row)
		return signer.Key, err
	}, `SELECT first_seq, created, sealed FROM ledger_keys WHERE workspace = $1 ORDER BY first_seq`)
}

// Signer returns the key that will sign the next entry, and that entry's
// number. It makes the workspace's first key if there is none yet.
func (l *Ledger) Signer(ctx context.Context, tx *db.Tx) (Signer, int64, error) {
	head, signer, err := l.tip(ctx, tx)
	return signer, head.Seq + 1, err
}

// RotateKey retires the current key, forgets its private half and returns the
// new one. What the old key signed still verifies.
func (l *Ledger) RotateKey(ctx context.Context, tx *db.Tx, actor string) (Key, error) {
	head, old, err := l.tip(ctx, tx)
	if err != nil {
		return Key{}, err
	}
	next, err := createKey(ctx, tx, head.Seq+2)
	if err != nil {
		return Key{}, err
	}
	entry := Entry{
		Record:    Record{Kind: Authorize, Actor: actor, Action: "ledger.rotate_key", Object: string(next.ID)},
		Successor: &Successor{next.Public, next.Sign(successorPurpose, handover(old.ID, head.Hash))},
	}
	if _, err := l.extend(ctx, tx, head, entry, old, next); err != nil {
		return Key{}, err
	}
	return next.Key, tx.Exec(ctx, `UPDATE ledger_keys SET sealed = $3 WHERE workspace = $1 AND id = $2`, old.ID, tx.Seal(old.Public))
}

// load may cache because an id is the hash of its key. Which key is current is
// always read from the head.
func (l *Ledger) load(ctx context.Context, q db.Querier, id KeyID) (Signer, error) {
	if cached, ok := l.keys.Load(id); ok {
		return cached.(Signer), nil
	}
	signer, err := db.One(ctx, q, func(row db.Row) (Signer, error) { return scanSigner(q, row) },
		`SELECT first_seq, created, sealed FROM ledger_keys WHERE workspace = $1 AND id = $2`, id)
	if errors.Is(err, db.ErrNotFound) || err == nil && signer.ID != id {
		return Signer{}, ErrUnknownKey
	}
	if err == nil {
		l.keys.Store(id, signer)
	}
	return signer, err
}

// The public half is sealed too, so that whoever can write to the database but
// lacks the secret key cannot add a key of their own.
func scanSigner(q db.Querier, row db.Row) (signer Signer, err error) {
	var (
		firstSeq int64
		created  time.Time
		sealed   []byte
	)
	if err := row.Scan(&firstSeq, db.Time(&created), &sealed); err != nil {
		return signer, err
	}
	raw, err := q.Unseal(sealed)
	if err != nil {
		return signer, fmt.Errorf("reading the signing key: %w", err)
	}
	switch len(raw) {
	case ed25519.PublicKeySize + ed25519.SeedSize:
		signer.private = ed25519.NewKeyFromSeed(raw[ed25519.PublicKeySize:])
	case ed25519.PublicKeySize:
	default:
		return signer, ErrUnknownKey
	}
	signer.Key, err = newKey(slices.Clone(raw[:ed25519.PublicKeySize]))
	signer.FirstSeq, signer.Created = firstSeq, created
	return signer, err
}

func createKey(ctx context.Context, tx *db.Tx, firstSeq int64) (Signer, error) {
	public, private, err := ed25519.GenerateKey(nil)
	if err != nil {
		return Signer{}, err
	}
	key, err := newKey(public)
	if err != nil {
		return Signer{}, err
	}
	key.FirstSeq, key.Created = firstSeq, now()
	return Signer{key, private}, tx.Exec(ctx,
		`INSERT INTO ledger_keys (workspace, id, first_seq, created, sealed) VALUES ($1, $2, $3, $4, $5)`,
		key.ID, key.FirstSeq, key.Created, tx.Seal(slices.Concat([]byte(public), private.Seed())))
}
