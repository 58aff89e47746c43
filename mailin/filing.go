package mailin

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/emersion/go-imap/v2"

	"chiusa/mailin/account"
)

var (
	// ErrNotOnServer means that a message was imported, or its mailbox removed.
	ErrNotOnServer = errors.New("the message is in no connected mailbox")
	// ErrGone means that the server has the message in none of its folders.
	ErrGone = errors.New("the message has been deleted from its mailbox")
)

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

// Label is Filer.Label for one message.
func (s *Store) Label(ctx context.Context, id, label string) error {
	f := s.Filer()
	defer f.Close()
	return f.Label(ctx, id, label)
}

// Archive is Filer.Archive for one message.
func (s *Store) Archive(ctx context.Context, id string) error {
	f := s.Filer()
	defer f.Close()
	return f.Archive(ctx, id)
}

// FlagAnswered sets \Answered on the server, as a mail program does after a reply.
func (s *Store) FlagAnswered(ctx context.Context, id string) error {
	f := s.Filer()
	defer f.Close()
	return f.act(ctx, id, func(session *account.Session, m Message) error { return session.FlagAnswered(m.place) })
}

// A Filer labels and moves many messages, and signs in to each mailbox once:
// providers lock out a client that signs in too often. It is for one goroutine.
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

// act runs do on the server that has the message. If the message has moved, it
// looks for it and runs do again.
func (f *Filer) act(ctx context.Context, id string, do func(*account.Session, Message) error) error {
	m, err := f.store.Get(ctx, id)
	if err != nil {
		return err
	}
	mailbox, err := f.store.Mailbox(ctx, m.Mailbox)
	if errors.Is(err, ErrNoMailbox) {
		return ErrNotOnServer
	} else if err != nil {
		return err
	}
	session := f.sessions[m.Mailbox]
	if session == nil {
		if session, err = f.store.dial(ctx, m.Mailbox); err != nil {
			return err
		}
		f.sessions[m.Mailbox] = session
	}
	if err := do(session, m); !errors.Is(err, account.ErrMoved) {
		return err
	}
	found, err := f.store.locate(ctx, session, []Message{m}, nil)
	if err != nil {
		return err
	}
	at, ok := found[id]
	if !ok {
		return fmt.Errorf("%w: %w", ErrGone, account.ErrMoved)
	}
	if err := f.store.change(ctx, id, func(t *tracked) {
		t.moveTo(at, mailbox)
		m.State, m.place = t.State, t.place
	}); err != nil {
		return err
	}
	return do(session, m)
}

// Label gives a message a label, as a keyword on its server. Where there is no
// server to keep it, as on Microsoft's or for deleted mail, chiusa keeps it alone.
func (f *Filer) Label(ctx context.Context, id, label string) error {
	if !account.IsKeyword(label) {
		return fmt.Errorf("%q cannot be an IMAP label; use ASCII letters, digits, - and _", label)
	}
	err := f.act(ctx, id, func(session *account.Session, m Message) error {
		err := session.Label(m.place, label)
		if errors.Is(err, account.ErrNoKeywords) {
			return cmp.Or(f.store.noteNoLabels(ctx, m.Mailbox), err)
		}
		return err
	})
	local := errors.Is(err, account.ErrNoKeywords) || errors.Is(err, ErrGone)
	if err != nil && !local {
		return err
	}
	return f.store.change(ctx, id, func(t *tracked) {
		if t.Labels = withLabel(t.Labels, label); local || !isLabel(label) {
			t.localLabels = withLabel(t.localLabels, label)
		}
	})
}

// Archive moves a message to its server's archive folder. Archiving twice does
// no harm, and what the owner has deleted or junked stays where they put it.
func (f *Filer) Archive(ctx context.Context, id string) error {
	return f.act(ctx, id, func(session *account.Session, m Message) error {
		if m.Gone == Deleted || m.Gone == Junked {
			return nil
		}
		archive, err := session.FolderFor(account.Archive, account.AllMail)
		if err != nil {
			return err
		}
		from := m.place
		if from.Folder == archive.Name && archive.Use == account.AllMail {
			// All Mail shows the inbox's messages too. Archiving takes one out of the inbox.
			found, err := f.store.locate(ctx, session, []Message{m}, []account.Folder{account.InboxFolder()})
			if err != nil {
				return err
			}
			if at, ok := found[id]; ok {
				from = at.place
			}
		}
		to, moves := m.place, from.Folder != archive.Name
		var flags []imap.Flag
		if moves {
			if to, flags, err = session.Move(from, archive.Name); err != nil {
				return err
			}
		}
		return f.store.change(ctx, id, func(t *tracked) {
			if t.setGone(Moved); t.place.Folder != archive.Name {
				t.place = to
			}
			// The owner may have starred or answered it since the last sync, and the next will not find it.
			if moves {
				t.follow(flags, account.Archive)
			}
		})
	})
}
