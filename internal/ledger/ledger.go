package ledger

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"chiusa/internal/db"
)

// Ledger is one workspace's chain. It is safe for concurrent use, and any
// number of them may share a database.
type Ledger struct {
	keys sync.Map // KeyID to Signer
	// lastHead saves checking a signature that this process just made.
	lastHead atomic.Pointer[signedHead]
}

type signedHead struct {
	Head
	signature []byte
}

// New returns a ledger, to be used with one workspace's transactions only.
func New() *Ledger { return &Ledger{} }

// Append signs the record and adds it to the chain, if tx commits.
func (l *Ledger) Append(ctx context.Context, tx *db.Tx, record Record) (Entry, error) {
	if _, err := ParseKind(string(record.Kind)); err != nil {
		return Entry{}, err
	}
	head, signer, err := l.tip(ctx, tx)
	if err != nil {
		return Entry{}, err
	}
	return l.extend(ctx, tx, head, Entry{Record: record}, signer, signer)
}

// Head returns the end of the chain. Its Seq is 0 before the first entry.
func (l *Ledger) Head(ctx context.Context, q db.Querier) (Head, error) {
	head, err := l.signedHead(ctx, q)
	return head.Head, err
}

func (l *Ledger) signedHead(ctx context.Context, q db.Querier) (signedHead, error) {
	head, err := db.One(ctx, q, func(row db.Row) (h signedHead, err error) {
		err = row.Scan(&h.Seq, &h.Hash, &h.Key, &h.signature)
		return h, err
	}, `SELECT seq, hash, key_id, signature FROM ledger_heads WHERE workspace = $1`)
	head.Workspace = q.Workspace()
	if errors.Is(err, db.ErrNotFound) {
		last, err := db.Value[int64](ctx, q, `SELECT COALESCE(MAX(seq), 0) FROM ledger_entries WHERE workspace = $1`)
		if err == nil && last > 0 {
			err = &Fault{last, "may not be the last: the signed head was removed"}
		}
		return head, err
	}
	if err != nil {
		return head, fmt.Errorf("reading the ledger's head: %w", err)
	}
	if last := l.lastHead.Load(); last != nil && last.Head == head.Head && bytes.Equal(last.signature, head.signature) {
		return head, nil
	}
	// Building on a forged head would sign a truncation into the chain.
	key, err := l.Key(ctx, q, head.Key)
	if err == nil && !key.Verify(headPurpose, head.payload(), head.signature) {
		err = &Fault{head.Seq, "may not be the last: the signed head was edited"}
	}
	return head, err
}

// tip returns the head and the key that signs after it.
func (l *Ledger) tip(ctx context.Context, tx *db.Tx) (Head, Signer, error) {
	head, err := l.Head(ctx, tx)
	if err != nil {
		return head, Signer{}, err
	}
	if head.Key == "" {
		signer, err := createKey(ctx, tx, 1)
		if err != nil {
			return head, signer, err
		}
		head.Key = signer.ID
		return head, signer, l.moveHead(ctx, tx, head, signer)
	}
	signer, err := l.load(ctx, tx, head.Key)
	if err == nil && signer.private == nil {
		err = &Fault{head.Seq, "is not the last: the head was put back to a retired key"}
	}
	return head, signer, err
}

// extend adds entry, signed by signer, and leaves the chain to next.
func (l *Ledger) extend(ctx context.Context, tx *db.Tx, head Head, entry Entry, signer, next Signer) (Entry, error) {
	entry.Workspace, entry.Seq, entry.Prev = head.Workspace, head.Seq+1, head.Hash
	entry.Time, entry.Key = now(), signer.ID
	payload, err := json.Marshal(entry)
	if err != nil {
		return Entry{}, err
	}
	entry.Hash = Digest(payload)
	err = tx.Exec(ctx, `INSERT INTO ledger_entries (workspace, seq, at, kind, actor, session, action, object, signature, payload)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)`,
		entry.Seq, entry.Time, entry.Kind, entry.Actor, entry.Session, entry.Action, entry.Object,
		signer.Sign(entryPurpose, payload), payload)
	if err != nil {
		return Entry{}, fmt.Errorf("appending to the ledger: %w", err)
	}
	return entry, l.moveHead(ctx, tx, Head{head.Workspace, entry.Seq, entry.Hash, next.ID}, next)
}

func (l *Ledger) moveHead(ctx context.Context, tx *db.Tx, head Head, signer Signer) error {
	signed := &signedHead{head, signer.Sign(headPurpose, head.payload())}
	l.lastHead.Store(signed)
	return tx.Exec(ctx, `INSERT INTO ledger_heads (workspace, seq, hash, key_id, signature) VALUES ($1, $2, $3, $4, $5)
		ON CONFLICT (workspace) DO UPDATE SET seq = $2, hash = $3, key_id = $4, signature = $5`,
		head.Seq, head.Hash, head.Key, signed.signature)
}

func now() time.Time { return time.Now().UTC().Truncate(time.Millisecond) }
