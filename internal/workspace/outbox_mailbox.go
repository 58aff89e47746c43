package workspace

import (
	"context"
	"errors"
	"net/mail"
	"slices"
	"strings"

	"github.com/emersion/go-smtp"

	"chiusa/extractor"
	"chiusa/internal/outbox"
	"chiusa/mailin"
	"chiusa/mailin/account"
)

// mailboxFor chooses the mailbox that a draft leaves from: the one it names,
// the one that its message came to, or the only one that could send it. It
// never falls back from one of these to another identity.
func (w *Workspace) mailboxFor(ctx context.Context, d outbox.Draft, route outbox.Route) (box mailin.Mailbox, err error) {
	boxes, err := w.mail.Mailboxes(ctx)
	if err != nil {
		return box, err
	}
	name := d.Mailbox
	if name == "" && d.Message != "" {
		if name, err = w.mailboxOf(ctx, d.Message, boxes); err != nil {
			return box, err
		}
	}
	if name != "" {
		boxes = slices.DeleteFunc(boxes, func(b mailin.Mailbox) bool { return b.Name != name })
	} else if route != outbox.ToDrafts && slices.ContainsFunc(boxes, canSend) {
		boxes = slices.DeleteFunc(boxes, func(b mailin.Mailbox) bool { return !canSend(b) })
	}
	switch {
	case len(boxes) == 0 && name != "":
		return box, refuse(NotFound, "there is no mailbox %.50q; choose one of 'chiusa mailbox list' with --mailbox", name)
	case len(boxes) == 0:
		return box, refuse(Unavailable, "there is no mailbox to send from; add one with 'chiusa mailbox add NAME --url URL --smtp URL'")
	case route != outbox.ToDrafts && boxes[0].SMTP == "":
		return box, refuse(Unavailable, "the mailbox %s has no SMTP server; add it again with --smtp URL, "+
			"or use --to-drafts and send from your mail client", boxes[0].Name)
	case len(boxes) > 1:
		return box, refuse(Invalid, "several mailboxes could send this; choose one of 'chiusa mailbox list' with --mailbox")
	case boxes[0].Address == "":
		return box, refuse(Unavailable, "the mailbox %s has no address to send from; add it again with --address", boxes[0].Name)
	}
	return boxes[0], nil
}

func canSend(box mailin.Mailbox) bool { return box.SMTP != "" && box.Address != "" }

// mailboxOf names the mailbox that a message came to, or "" if none is known.
func (w *Workspace) mailboxOf(ctx context.Context, id string, boxes []mailin.Mailbox) (string, error) {
	m, err := w.wholeMessage(ctx, id)
	if errors.Is(err, mailin.ErrNoMessage) {
		return "", nil // it was forgotten
	}
	if err != nil || m.Mailbox != "" {
		return m.Mailbox, err
	}
	for _, box := range boxes {
		if slices.ContainsFunc(slices.Concat(m.Headers.To, m.Headers.Cc), func(a extractor.Address) bool {
			return a.Address == box.Address || slices.Contains(box.Aliases, a.Address)
		}) {
			return box.Name, nil
		}
	}
	return "", nil
}

func (w *Workspace) courierAccount(ctx context.Context, d outbox.Draft) (outbox.Account, error) {
	box, err := w.mailboxFor(ctx, d, d.Route)
	if err != nil {
		return outbox.Account{}, hopeless(err)
	}
	signIn, err := w.mail.Account(ctx, box.Name)
	if err != nil {
		return outbox.Account{}, err
	}
	name, err := w.mail.SenderName(ctx, box)
	if err != nil {
		return outbox.Account{}, err
	}
	folder := func(use account.Use) func(context.Context, []byte) error {
		return func(ctx context.Context, raw []byte) error { return hopeless(w.mail.Append(ctx, box.Name, use, raw)) }
	}
	a := outbox.Account{
		Name: box.Name,
		From: mail.Address{Name: name, Address: box.Address},
		Dial: func(ctx context.Context) (*smtp.Client, error) {
			client, err := signIn.DialSMTP(ctx)
			return client, hopeless(err)
		},
		FileDraft: folder(account.Drafts),
	}
	if !signIn.FilesSentMail() {
		a.FileSent = folder(account.Sent)
	}
	return a, nil
}

// hopeless marks the failures that only a person can mend. Retrying a refused
// sign-in could lock the account.
func hopeless(err error) error {
	if err != nil && (AsRefusal(err).Kind != Internal || errors.Is(err, account.ErrSignIn) || errors.Is(err, account.ErrNoFolder)) {
		return &outbox.SendError{Fate: outbox.Refused, Err: err}
	}
	return err
}

// wholeMessage is a message with what lies behind its card.
type wholeMessage struct {
	mailin.Message
	Headers extractor.Headers
	Signed  extractor.Signed
	// text is everything of it that an agent could have been shown.
	text string
}

func (w *Workspace) wholeMessage(ctx context.Context, id string) (m wholeMessage, err error) {
	if m.Message, err = w.mail.Get(ctx, id); err != nil {
		return m, err
	}
	found, err := w.mail.Text(ctx, id)
	parts := []string{m.Card.From.Name, m.Card.From.Address, m.Card.Subject, found.Text, found.UnnamedText}
	for _, to := range slices.Concat(found.Headers.To, found.Headers.Cc) {
		parts = append(parts, to.Name, to.Address)
	}
	for _, attachment := range m.Card.Attachments {
		parts = append(parts, attachment.Name)
	}
	m.Headers, m.Signed, m.text = found.Headers, found.Signed, strings.Join(append(parts, found.AttachmentTexts...), "\n")
	return m, err
}
