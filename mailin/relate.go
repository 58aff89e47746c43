package mailin

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"fmt"

	"chiusa/extractor"
	"chiusa/internal/db"
)

// This file relates new messages to stored ones: a second delivery to the
// first, and the owner's reply to the message that it answers.

// fingerprint is equal for two deliveries of one message, whose bytes differ by
// the headers that servers add. Anyone can claim a Message-ID, so it also covers
// all that a person or an agent would be shown. It is zero without a Message-ID.
func fingerprint(r *extractor.Result, scratch *scratch) int64 {
	h := r.Headers
	if h.MessageID == "" || r.Card.Unreadable != "" {
		return 0
	}
	shown := &scratch.plain
	shown.Reset()
	fmt.Fprintf(shown, "%q %q %q %d %q %q %q\n", h.MessageID, r.Card.From, r.Card.Subject, r.Card.Date.Unix(), h.To, h.Cc, h.ReplyTo)
	for _, a := range r.Card.Attachments {
		fmt.Fprintf(shown, "%q %d\n", a.Name, a.Size)
	}
	for _, text := range append([]string{r.Text, r.Hidden, r.UnnamedText}, r.AttachmentTexts...) {
		fmt.Fprintln(shown, len(text))
		shown.WriteString(text)
	}
	sum := sha256.Sum256(shown.Bytes())
	return int64(binary.LittleEndian.Uint64(sum[:]) | 1)
}

// answeredBy returns own_thread of the message that a sent one answers, or
// zero. Forwards and holiday notices name a parent too, and answer nothing.
func answeredBy(sent *extractor.Result) int64 {
	if sent.Headers.InReplyTo == "" || sent.Headers.Automatic || sent.Card.Forward != nil {
		return 0
	}
	return threadOf(sent.Headers.InReplyTo)
}

// markCopies finds the new messages that were delivered before: to another
// mailbox, or to another address of the same one. A copy is stored, and left out
// of listings.
func markCopies(ctx context.Context, tx *db.Tx, batch []*record, severalMailboxes bool) error {
	var candidates []*record
	var threads []int64
	for _, r := range batch {
		if r.mailbox != "" && !r.sent && r.fingerprint != 0 && (severalMailboxes || !r.Handled) {
			candidates, threads = append(candidates, r), append(threads, r.ownThread)
		}
	}
	if len(candidates) == 0 {
		return nil
	}
	firsts := map[int64]*record{}
	err := db.Each(ctx, tx, func(row db.Row) error {
		var first record
		var card extractor.Card
		err := row.Scan(&first.id, &first.mailbox, &first.fingerprint, db.JSON(&card))
		first.aligned, firsts[first.fingerprint] = card.Auth.Aligned, &first
		return err
	}, `SELECT id, mailbox, fingerprint, card FROM messages WHERE workspace = $1 AND own_thread IN `+numberList+`
		AND NOT sent AND mailbox <> '' AND copy_of = ''`, db.JSON(threads))
	if err != nil {
		return err
	}
	for _, r := range candidates {
		first := firsts[r.fingerprint]
		// An unsigned message must not hide the signed one that it imitates.
		if first == nil || r.aligned && !first.aligned || r.Handled && first.mailbox == r.mailbox {
			firsts[r.fingerprint] = r
			continue
		}
		merge := func(s *State) {
			if !r.Handled && s.HandledBy == History && s.Finished() == "" {
				s.Handled, s.HandledBy = false, "" // it is news in this mailbox
			}
			if r.Answered {
				s.answer()
			}
		}
		if first.isNew {
			merge(&first.State)
		} else if _, err := changeMessage(ctx, tx, first.id, func(t *tracked) { merge(&t.State) }); err != nil {
			return err
		}
		r.copyOf, r.Handled, r.HandledBy = first.id, true, Copy
	}
	return nil
}

// markAnswered marks the messages that the owner's replies answer, whichever of
// the two is in the batch that was just stored.
func markAnswered(ctx context.Context, tx *db.Tx, batch []*record) error {
	var replies, others []int64
	for _, r := range batch {
		if r.answers != 0 {
			replies = append(replies, r.answers)
		} else if !r.sent {
			others = append(others, r.ownThread)
		}
	}
	var ids []string
	if len(replies) > 0 {
		answered, err := db.Values[string](ctx, tx, `SELECT id FROM messages WHERE workspace = $1 AND own_thread IN `+numberList+`
			AND NOT sent AND NOT answered`, db.JSON(replies))
		if ids = answered; err != nil {
			return err
		}
	}
	repliedAt := map[int64]int64{}
	if err := db.Each(ctx, tx, func(row db.Row) error {
		var thread, at int64
		err := row.Scan(&thread, &at)
		repliedAt[thread] = max(repliedAt[thread], at)
		return err
	}, `SELECT answers, received FROM messages WHERE workspace = $1 AND answers <> 0 AND answers IN `+numberList, db.JSON(others)); err != nil {
		return err
	}
	for _, r := range batch {
		// Some senders use a Message-ID again, and an earlier reply does not answer that.
		if !r.sent && repliedAt[r.ownThread] >= r.seconds() {
			ids = append(ids, r.id)
		}
	}
	for _, id := range ids {
		if _, err := changeMessage(ctx, tx, id, (*tracked).answer); err != nil {
			return err
		}
	}
	return nil
}
