package mailin

import (
	"context"
	"errors"

	"chiusa/internal/db"
	"chiusa/mailin/account"
)

// ErrNotOnServer means that a message was imported, or its mailbox removed.
var ErrNotOnServer = errors.New("the message is in no connected mailbox")

// Append files a message in a mailbox's account.Sent or account.Drafts folder.
func (s *Store) Append(ctx context.Context, mailbox string, use account.Use, raw []byte) error {
	session, err := s.dial(ctx, mailbox)
	if err != nil {
		return err
	}
	defer session.Close()
	return session.Append(use, raw)
}

func (s *Store) dial(ctx context.Context, mailbox string) (*account.Session, error) {
	a, err := s.Account(ctx, mailbox)
	if err != nil {
		return nil, err
	}
	return a.DialIMAP(ctx)
}

// Label sets a keyword on a message on its server.
func (s *Store) Label(ctx context.Context, id, keyword string) error {
	f := s.Filer()
	defer f.Close()
	session, place, err := f.reach(ctx, id)
	if err != nil {
		return err
	}
	return session.Label(place, keyword)
}

// Archive is Filer.Archive for one message.
func (s *Store) Archive(ctx context.Context, id string) error {
	f := s.Filer()
	defer f.Close()
	return f.Archive(ctx, id)
}

// A Filer moves many messages and signs in to each mailbox once: providers lock
// out a client that signs in too often. It is for one goroutine.
type Filer struct {
	store    *Store
	sessions map[string]*account.Session // by mailbox
}

// Filer returns one that has yet to connect. The caller closes it.
func (s *Store) Filer() *Filer { return &Filer{s, map[string]*account.Session{}} }

// Close signs out.
func (f *Filer) Close() {
	for _, session := range f.sessions {
		session.Close()
	}
}

// reach returns a session on the server that has the message, and its place there.
func (f *Filer) reach(ctx context.Context, id string) (*account.Session, account.Place, error) {
	m, err := f.store.Get(ctx, id)
	if err != nil {
		return nil, m.place, err
	}
	if f.sessions[m.Mailbox] == nil {
		session, err := f.store.dial(ctx, m.Mailbox)
		if errors.Is(err, ErrNoMailbox) {
			err = ErrNotOnServer
		}
		if err != nil {
			return nil, m.place, err
		}
		f.sessions[m.Mailbox] = session
	}
	return f.sessions[m.Mailbox], m.place, nil
}

// Archive moves a message to its server's archive folder. It never deletes, so
// it refuses on a server without MOVE. Archiving twice does no harm.
func (f *Filer) Archive(ctx context.Context, id string) error {
	session, place, err := f.reach(ctx, id)
	if err != nil {
		return err
	}
	moved, err := session.Archive(place)
	if err != nil || moved == place {
		return err
	}
	return f.store.db.Write(ctx, func(tx *db.Tx) error {
		return tx.Exec(ctx, `UPDATE messages SET folder = $3, validity = $4, uid = $5 WHERE workspace = $1 AND id = $2`,
			id, moved.Folder, moved.Validity, moved.UID)
	})
}
