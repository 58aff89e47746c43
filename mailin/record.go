package mailin

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/emersion/go-imap/v2"

	"chiusa/extractor"
	"chiusa/internal/db"
	"chiusa/mailin/account"
	"chiusa/mailin/index"
)

const (
	// partSize is the most of a message's bytes that one row holds.
	partSize = 1 << 20
	// headSize is how much is kept of a message that is too large.
	headSize = 64 << 10
)

// record is a message on its way into the store.
type record struct {
	// What its source knows.
	raw      []byte
	size     int64 // more than len(raw) if the message was too large
	received time.Time
	arrival  Arrival
	sent     bool
	mailbox  string
	place    account.Place
	use      account.Use
	flags    []imap.Flag
	State
	// liveIfFresh makes it Live if its Date header is recent.
	liveIfFresh bool
	// authServID is for extractor.Message.
	authServID string

	// What describe adds.
	id                   string
	digest               [sha256.Size]byte
	sender               string
	recipients           []extractor.Address // of sent mail only
	thread, ownThread    int64
	answers, fingerprint int64
	aligned              bool
	kind                 extractor.Kind
	version              int
	unreadable           bool
	card                 string
	body                 []byte
	words                []index.Word

	// What insert adds.
	isNew  bool
	copyOf string
}

func (r *record) message() extractor.Message {
	return extractor.Message{Raw: r.raw, Received: r.received, AuthServID: r.authServID, Partial: r.partial()}
}

func (r *record) partial() bool { return r.size > int64(len(r.raw)) }

// digestOf identifies a message by its bytes, or by its first bytes and its size.
func digestOf(raw []byte, size int64) [sha256.Size]byte {
	if size > int64(len(raw)) {
		raw = fmt.Appendf(slices.Clip(raw), "\x00%d bytes in all", size)
	}
	return sha256.Sum256(raw)
}

// scratch is memory that one goroutine uses for message after message.
type scratch struct {
	words  []index.Word
	plain  bytes.Buffer
	packed []byte
}

// describe does all the work on a message that needs no lock.
func (r *record) describe(result *extractor.Result, scratch *scratch) error {
	card := &result.Card
	r.digest = digestOf(r.raw, r.size)
	r.fingerprint, r.aligned = fingerprint(result, scratch), card.Auth.Aligned
	// A result's strings share one block with its text, which the sender's would keep in memory.
	r.id, r.sender, r.kind, r.version = messageID(r.digest[:]), strings.Clone(card.From.Address), card.Kind, card.Version
	r.unreadable = card.Unreadable != ""
	if card.Auth.DKIM == extractor.DKIMTempError && time.Since(r.received) < dkimRetryFor {
		r.version = 0
	}
	if r.arrival != Live && card.Date.Unix() > 0 && card.Date.Before(r.received) {
		r.received = card.Date
	}
	if r.sent {
		r.recipients, r.answers = slices.Concat(result.Headers.To, result.Headers.Cc), answeredBy(result)
	}
	r.ownThread, r.thread = claimedThreads(r.id, result.Headers)
	scratch.words = appendIndexWords(scratch.words[:0], result)
	r.words = index.Distinct(scratch.words)

	card.Thread = ""
	encodedCard, err := json.Marshal(card)
	if err != nil {
		return err
	}
	r.card = string(encodedCard)
	r.body, err = packBody(result, r.raw[:min(len(r.raw), partSize)], scratch)
	if len(r.raw) <= partSize {
		r.raw = nil
	}
	return err
}

func (r *record) seconds() int64 { return min(max(r.received.Unix(), 1), index.MaxTime) }

// insert stores the messages that are neither stored already nor forgotten.
func insert(ctx context.Context, tx *db.Tx, batch []*record) error {
	ids := make([]string, len(batch))
	for i, r := range batch {
		ids[i] = r.id
	}
	known, err := db.Values[string](ctx, tx, `SELECT id FROM messages WHERE workspace = $1 AND id IN (SELECT value FROM json_each($2))
		UNION ALL SELECT id FROM mail_forgotten WHERE workspace = $1 AND id IN (SELECT value FROM json_each($2))`, db.JSON(ids))
	if err != nil {
		return err
	}
	seen := make(map[string]bool, len(batch))
	for _, id := range known {
		seen[id] = true
	}
	var fresh []*record
	for _, r := range batch {
		r.isNew = !seen[r.id]
		if r.isNew {
			seen[r.id], fresh = true, append(fresh, r)
		}
	}
	if len(fresh) > 0 {
		if err := insertNew(ctx, tx, fresh); err != nil {
			return err
		}
	}
	for _, r := range batch {
		if err := noteSighting(ctx, tx, r); err != nil {
			return err
		}
	}
	return markAnswered(ctx, tx, slices.DeleteFunc(slices.Clone(batch), func(r *record) bool { return !r.isNew && r.answers == 0 }))
}

func addToIndex(ctx context.Context, tx *db.Tx, batch []*record) (first int64, err error) {
	documents := make([]index.Document, len(batch))
	for i, r := range batch {
		documents[i] = index.Document{Time: r.seconds(), Words: r.words}
	}
	return index.Add(ctx, tx, documents)
}

func insertNew(ctx context.Context, tx *db.Tx, batch []*record) error {
	if err := joinThreads(ctx, tx, batch); err != nil {
		return err
	}
	mailboxes, err := readMailboxes(ctx, tx)
	if err == nil {
		err = markCopies(ctx, tx, batch, len(mailboxes) > 1)
	}
	if err != nil {
		return err
	}
	own := addressesOf(mailboxes)
	first, err := addToIndex(ctx, tx, batch)
	if err != nil {
		return err
	}
	oldest := extractor.Version
	for i, r := range batch {
		seq := first + int64(i)
		oldest = min(oldest, r.version)
		if err := tx.Exec(ctx, `INSERT INTO messages (workspace, seq, id, digest, size, received, arrival, sent, self_sent, copy_of,
			thread, own_thread, answers, fingerprint, mailbox, folder, validity, uid, kind, version, card, `+stateColumns+`)
			VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21,
			$22, $23, $24, $25, $26, $27, $28, $29)`, append([]any{
			seq, r.id, r.digest[:], r.size, r.seconds(), string(r.arrival), r.sent, slices.Contains(own, r.sender), r.copyOf,
			r.thread, r.ownThread, r.answers, r.fingerprint, r.mailbox, r.place.Folder, int64(r.place.Validity), int64(r.place.UID),
			string(r.kind), int64(r.version), r.card,
		}, r.values()...)...); err != nil {
			return err
		}
		if err := insertBody(ctx, tx, seq, r); err != nil {
			return err
		}
		if err := addToBrief(ctx, tx, r); err != nil {
			return err
		}
	}
	return tx.Exec(ctx, `INSERT INTO mail_totals (workspace, messages, oldest_version) VALUES ($1, $2, $3)
		ON CONFLICT (workspace) DO UPDATE SET messages = mail_totals.messages + $2,
		oldest_version = CASE WHEN $3 < mail_totals.oldest_version THEN $3 ELSE mail_totals.oldest_version END`, len(batch), oldest)
}

func insertBody(ctx context.Context, tx *db.Tx, seq int64, r *record) error {
	err := tx.Exec(ctx, `INSERT INTO message_bodies (workspace, seq, body) VALUES ($1, $2, $3)`, seq, r.body)
	for start := partSize; err == nil && start < len(r.raw); start += partSize {
		err = tx.Exec(ctx, `INSERT INTO message_parts (workspace, id, part, raw) VALUES ($1, $2, $3, $4)`,
			r.id, start/partSize, r.raw[start:min(len(r.raw), start+partSize)])
	}
	return err
}

// seenAgain records that a stored message was fetched from another place. Of its
// places the one in an inbox is kept, as that is where it is labelled and archived.
// connected says that its mailbox so far still is.
func (t *tracked) seenAgain(r *record, connected bool) {
	if !r.Handled && t.HandledBy == History && t.mailbox != r.mailbox && t.Finished() == "" {
		t.Handled, t.HandledBy = false, "" // it is news in this mailbox
	}
	inInbox := connected && t.place.Folder == "INBOX" && t.place.UID != 0
	if !inInbox || t.mailbox == r.mailbox && r.use == account.Inbox {
		if !r.sent || t.place.UID == 0 || !connected {
			t.mailbox, t.place = r.mailbox, r.place
			t.follow(r.flags, r.use)
		}
		inInbox = r.use == account.Inbox
	}
	if r.Answered {
		t.answer()
	}
	if t.sent = t.sent || r.sent; r.sent && !inInbox {
		t.handle(Written)
	}
}

// noteSighting records what follows from where a message was seen, new or not.
func noteSighting(ctx context.Context, tx *db.Tx, r *record) error {
	if r.mailbox == "" {
		return nil
	}
	if !r.isNew {
		connected, err := db.Values[string](ctx, tx, `SELECT name FROM mailboxes WHERE workspace = $1`)
		if err != nil {
			return err
		}
		stored, err := changeMessage(ctx, tx, r.id, func(t *tracked) { t.seenAgain(r, slices.Contains(connected, t.mailbox)) })
		if err != nil || !stored {
			return err
		}
	}
	for _, to := range r.recipients {
		if to.Address == "" {
			continue
		}
		if err := tx.Exec(ctx, `INSERT INTO correspondents (workspace, address, name) VALUES ($1, $2, $3)
			ON CONFLICT (workspace, address) DO UPDATE SET name = $3 WHERE correspondents.name = ''`, to.Address, to.Name); err != nil {
			return err
		}
	}
	return nil
}
