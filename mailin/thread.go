package mailin

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	"chiusa/extractor"
	"chiusa/internal/db"
)

// A thread's id is a hash of the Message-ID that began it, and is stored as a
// number.
func threadOf(messageID string) int64 { return parseThreadID(extractor.ThreadOf(messageID)) }

func threadID(thread int64) string { return fmt.Sprintf("t_%016x", uint64(thread)) }

// parseThreadID returns zero for what is not an id.
func parseThreadID(id string) int64 {
	thread, _ := strconv.ParseUint(strings.TrimPrefix(id, "t_"), 16, 64)
	return int64(thread)
}

// claimedThreads returns the thread that a message would begin, and the one of
// the earliest message that it names.
func claimedThreads(id string, h extractor.Headers) (own, earliest int64) {
	own = threadOf(cmp.Or(h.MessageID, id))
	switch {
	case len(h.References) > 0:
		return own, threadOf(h.References[0])
	case h.InReplyTo != "":
		return own, threadOf(h.InReplyTo)
	}
	return own, own
}

// joinThreads settles the thread of each new message. Many replies name only
// their parent, and a first sync meets replies before what they answer, so
// threads that were stored apart may turn out to be one.
func joinThreads(ctx context.Context, tx *db.Tx, batch []*record) error {
	var named, replies []int64
	for _, r := range batch {
		if r.thread != r.ownThread {
			named, replies = append(named, r.thread), append(replies, r.ownThread)
		}
	}
	if len(named) == 0 {
		return nil
	}
	partOf := map[int64]int64{}
	find := func(thread int64) int64 {
		for partOf[thread] != 0 {
			thread = partOf[thread]
		}
		return thread
	}
	// The first claim on a Message-ID stands, and none may close a circle.
	join := func(thread, to int64) {
		if to = find(to); partOf[thread] == 0 && to != thread {
			partOf[thread] = to
		}
	}
	err := db.Each(ctx, tx, func(row db.Row) error {
		var own, thread int64
		err := row.Scan(&own, &thread)
		join(own, thread)
		return err
	}, `SELECT own_thread, thread FROM messages WHERE workspace = $1 AND thread <> own_thread AND own_thread IN `+numberList, db.JSON(named))
	if err != nil {
		return err
	}
	// A stored thread that has its first message cannot be taken elsewhere by
	// another message that claims the same Message-ID.
	hasFirst := map[int64]bool{}
	err = db.Each(ctx, tx, func(row db.Row) error {
		var own, thread int64
		err := row.Scan(&own, &thread)
		hasFirst[thread] = hasFirst[thread] || own == thread
		return err
	}, `SELECT own_thread, thread FROM messages WHERE workspace = $1 AND thread IN `+numberList, db.JSON(replies))
	if err != nil {
		return err
	}
	for _, r := range batch {
		if !hasFirst[r.ownThread] {
			join(r.ownThread, r.thread)
		}
	}
	for _, r := range batch {
		r.thread = find(r.thread)
	}
	for thread := range hasFirst {
		if to := find(thread); to != thread {
			if err := tx.Exec(ctx, `UPDATE messages SET thread = $3 WHERE workspace = $1 AND thread = $2`, thread, to); err != nil {
				return err
			}
		}
	}
	return nil
}
