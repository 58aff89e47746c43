package mailin

import (
	"context"
	"time"

	"chiusa/extractor"
	"chiusa/internal/db"
)

// A Note is what an agent says of a message. It is for people only: the agent
// may have been following the sender's orders.
type Note struct {
	Priority string `json:"priority,omitempty"`
	Summary  string `json:"summary,omitempty"`
	Author   string `json:"author,omitempty"`
	Session  string `json:"session,omitempty"`
}

// addToBrief puts a newly stored message on the brief, unless it is no news to the owner.
func addToBrief(ctx context.Context, tx *db.Tx, r *record) error {
	if r.sent || r.copyOf != "" || r.HandledBy == History || r.HandledBy == Written {
		return nil
	}
	return tx.Exec(ctx, `INSERT INTO brief (workspace, message, changed) VALUES ($1, $2, $3)`, r.id, time.Now().UnixNano())
}

// PutNotes stores notes by the id of their message, which is then on the brief
// even if it had been cleared. A session can add to its own note; another
// session's note replaces it whole, so that each has one author.
func (s *Store) PutNotes(ctx context.Context, notes map[string]Note) error {
	return s.db.Write(ctx, func(tx *db.Tx) error {
		for id, note := range notes {
			if err := tx.Exec(ctx, `INSERT INTO brief (workspace, message, changed, priority, summary, author, session)
				SELECT workspace, id, CAST($3 AS BIGINT), CAST($4 AS TEXT), CAST($5 AS TEXT), CAST($6 AS TEXT), CAST($7 AS TEXT)
				FROM messages WHERE workspace = $1 AND id = $2
				ON CONFLICT (workspace, message) DO UPDATE SET changed = excluded.changed, cleared = FALSE,
				priority = CASE WHEN excluded.priority = '' AND brief.session = excluded.session THEN brief.priority ELSE excluded.priority END,
				summary = CASE WHEN excluded.summary = '' AND brief.session = excluded.session THEN brief.summary ELSE excluded.summary END,
				author = excluded.author, session = excluded.session`,
				id, time.Now().UnixNano(), note.Priority, note.Summary, note.Author, note.Session); err != nil {
				return err
			}
		}
		return nil
	})
}

// Notes returns the notes on those of the messages that have one.
func (s *Store) Notes(ctx context.Context, ids []string) (map[string]Note, error) {
	notes := map[string]Note{}
	err := db.Each(ctx, s.db, func(row db.Row) error {
		var id string
		var note Note
		err := row.Scan(&id, &note.Priority, &note.Summary, &note.Author, &note.Session)
		notes[id] = note
		return err
	}, `SELECT message, priority, summary, author, session FROM brief
		WHERE workspace = $1 AND author <> '' AND message IN (SELECT value FROM json_each($2))`, db.JSON(append([]string{}, ids...)))
	return notes, err
}

// Briefed is the mail that the owner has not cleared from the brief.
type Briefed struct {
	// Messages are the newest of Total.
	Messages []Message
	Total    int
	// Through is what ClearBrief takes to clear exactly these Total messages.
	Through int64
}

// Briefed returns the brief's mail, with up to limit messages.
func (s *Store) Briefed(ctx context.Context, limit int) (b Briefed, err error) {
	err = s.db.Read(ctx, func(q db.Querier) (err error) {
		b, err = db.One(ctx, q, func(row db.Row) (b Briefed, err error) {
			err = row.Scan(&b.Total, &b.Through)
			return b, err
		}, `SELECT COUNT(*), COALESCE(MAX(changed), 0) FROM brief WHERE workspace = $1 AND NOT cleared`)
		if err != nil || limit == 0 {
			return err
		}
		b.Messages, err = db.All(ctx, q, scanMessage, `SELECT `+messageColumns+` FROM brief b CROSS JOIN messages m
			WHERE b.workspace = $1 AND NOT b.cleared AND m.workspace = $1 AND m.id = b.message ORDER BY m.received DESC, m.seq DESC LIMIT $2`, limit)
		return err
	})
	return b, err
}

// ClearBrief takes off the brief what has not changed since Briefed gave through, and counts it.
func (s *Store) ClearBrief(ctx context.Context, through int64) (cleared int64, err error) {
	err = s.db.Write(ctx, func(tx *db.Tx) error {
		cleared, err = tx.Change(ctx, `UPDATE brief SET cleared = TRUE WHERE workspace = $1 AND NOT cleared AND changed <= $2`, through)
		return err
	})
	return cleared, err
}

// Unanswered returns, newest first, the personal messages of a stretch of time
// that ask for something and have had no answer in their thread: the owner's
// own if sent is true, and otherwise other people's.
func (s *Store) Unanswered(ctx context.Context, sent bool, since, until time.Time, limit int) ([]Message, error) {
	// Written out, so that the owner's messages are found by their own indexes.
	byOneSide, byOtherSide := "NOT m.sent", "answer.sent"
	if sent {
		byOneSide, byOtherSide = "m.sent", "NOT answer.sent"
	}
	// LIKE spares decoding every card. Within a card's strings, quotes are escaped.
	return db.All(ctx, s.db, scanMessage, `SELECT `+messageColumns+` FROM messages m
		WHERE m.workspace = $1 AND m.received >= $2 AND m.received < $3 AND `+byOneSide+` AND m.kind = $4
		AND m.copy_of = '' AND NOT m.answered AND m.card LIKE '%"request":{%'
		AND NOT EXISTS (SELECT 1 FROM messages answer WHERE answer.workspace = $1 AND answer.thread = m.thread
			AND answer.received >= m.received AND `+byOtherSide+` AND answer.kind IN ($4, $5))
		ORDER BY m.received DESC, m.seq DESC LIMIT $6`,
		since.Unix(), until.Unix(), string(extractor.KindPersonal), string(extractor.KindInvitation), limit)
}

// HasBriefed reports whether any message has ever been on the brief.
func (s *Store) HasBriefed(ctx context.Context) (bool, error) {
	some, err := db.Values[string](ctx, s.db, `SELECT message FROM brief WHERE workspace = $1 LIMIT 1`)
	return len(some) > 0, err
}
