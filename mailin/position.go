package mailin

import (
	"context"
	"errors"
	"math"

	"github.com/emersion/go-imap/v2"

	"chiusa/internal/db"
)

// position is how far a folder has been synced.
type position struct {
	Validity uint32 `json:"validity"`
	// History is the last UID that the folder had when we first saw it under
	// this validity. Later ones have arrived since.
	History imap.UID `json:"history"`
	// Late is set if that was after the mailbox was connected, so that only a
	// message's date can tell whether it is news to the owner.
	Late bool `json:"late,omitempty"`
	// Done holds UIDs that are stored, or that the server does not have. A
	// message that failed is simply not among them, and so is asked for again.
	Done imap.UIDSet `json:"done,omitempty"`
}

// pending returns the UIDs from first to last that are not done.
func (p position) pending(first, last imap.UID) (open imap.UIDSet) {
	next := uint64(first)
	for _, done := range p.Done {
		if start := min(uint64(done.Start), uint64(last)+1); next < start {
			open = append(open, imap.UIDRange{Start: imap.UID(next), Stop: imap.UID(start - 1)})
		}
		next = max(next, uint64(done.Stop)+1)
	}
	switch {
	case next > uint64(last):
	case last == math.MaxUint32:
		open = append(open, imap.UIDRange{Start: imap.UID(next)}) // to "*"
	default:
		open = append(open, imap.UIDRange{Start: imap.UID(next), Stop: last})
	}
	return open
}

func readPosition(ctx context.Context, q db.Querier, mailbox, folder string) (position, error) {
	return db.One(ctx, q, func(row db.Row) (p position, err error) {
		err = row.Scan(db.JSON(&p))
		return p, err
	}, `SELECT position FROM mail_folders WHERE workspace = $1 AND mailbox = $2 AND name = $3`, mailbox, plainText(folder))
}

func writePosition(ctx context.Context, tx *db.Tx, mailbox, folder string, p position) error {
	return tx.Exec(ctx, `INSERT INTO mail_folders (workspace, mailbox, name, position) VALUES ($1, $2, $3, $4)
		ON CONFLICT (workspace, mailbox, name) DO UPDATE SET position = $4`, mailbox, plainText(folder), db.JSON(p))
}

// ensurePosition returns the folder's position, which becomes start unless it
// has the same validity.
func ensurePosition(ctx context.Context, tx *db.Tx, mailbox, folder string, start position) (position, error) {
	p, err := readPosition(ctx, tx, mailbox, folder)
	if errors.Is(err, db.ErrNotFound) || err == nil && p.Validity != start.Validity {
		return start, writePosition(ctx, tx, mailbox, folder, start)
	}
	return p, err
}

// startPositions sets up the folders of a mailbox that takes the place of old,
// which may be the zero Mailbox.
func startPositions(ctx context.Context, tx *db.Tx, old, added Mailbox, folders []FolderState) error {
	sameAccount := old.URL == added.URL
	if !sameAccount {
		if err := tx.Exec(ctx, `DELETE FROM mail_folders WHERE workspace = $1 AND mailbox = $2`, added.Name); err != nil {
			return err
		}
		// Another account's UIDs name other messages.
		if err := tx.Exec(ctx, `UPDATE messages SET uid = 0 WHERE workspace = $1 AND mailbox = $2`, added.Name); err != nil {
			return err
		}
	}
	for _, folder := range folders {
		folder.start.Late = sameAccount
		p, err := ensurePosition(ctx, tx, added.Name, folder.Name, folder.start)
		if err == nil && added.Since.Before(old.Since) {
			p.Done = nil // it covers what the old date left out
			err = writePosition(ctx, tx, added.Name, folder.Name, p)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
