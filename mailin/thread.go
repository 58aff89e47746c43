package mailin

import (
	"cmp"
	"context"
	"fmt"
	"slices"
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

// link says that the message which would begin one thread belongs to another.
// The first message of a thread links it to itself.
type link struct{ own, thread int64 }

func readLinks(ctx context.Context, tx *db.Tx, condition string, threads []int64) ([]link, error) {
	return db.All(ctx, tx, func(row db.Row) (l link, err error) {
		err = row.Scan(&l.own, &l.thread)
		return l, err
	}, `SELECT own_thread, thread FROM messages WHERE workspace = $1 AND `+condition+` IN `+numberList, db.JSON(threads))
}

// joinThreads settles the thread of each new message. Many replies name only
// their parent, and a first sync meets replies before what they answer, so
// threads that were stored apart may turn out to be one.
func joinThreads(ctx context.Context, tx *db.Tx, batch []*record) error {
	var named, movable []int64
	for _, r := range batch {
		if r.thread != r.ownThread {
			named = append(named, r.thread)
		}
	}
	if len(named) == 0 {
		return nil
	}
	links, err := readLinks(ctx, tx, `thread <> own_thread AND own_thread`, named)
	if err != nil {
		return err
	}
	for _, r := range batch {
		links = append(links, link{r.ownThread, r.thread})
	}
	for _, l := range links {
		if l.own != l.thread {
			movable = append(movable, l.own)
		}
	}
	members, err := readLinks(ctx, tx, `thread`, movable)
	if err != nil {
		return err
	}
	find := resolve(links, members)
	for _, r := range batch {
		r.thread = find(r.thread)
	}
	moved := map[int64]bool{}
	for _, l := range members {
		if to := find(l.thread); to != l.thread && !moved[l.thread] {
			moved[l.thread] = true
			if err := tx.Exec(ctx, `UPDATE messages SET thread = $3 WHERE workspace = $1 AND thread = $2`, l.thread, to); err != nil {
				return err
			}
		}
	}
	return nil
}

// resolve returns where each thread ends up by the links. Anyone can claim a
// Message-ID, so a thread that has its first message stays where it is, the
// first claim stands, and none may close a circle.
func resolve(links, members []link) (find func(int64) int64) {
	hasFirst, partOf := map[int64]bool{}, map[int64]int64{}
	for _, l := range slices.Concat(links, members) {
		if l.own == l.thread {
			hasFirst[l.thread] = true
		}
	}
	find = func(thread int64) int64 {
		root := thread
		for partOf[root] != 0 {
			root = partOf[root]
		}
		for thread != root { // so that a long chain of replies is walked once
			next := partOf[thread]
			partOf[thread] = root
			thread = next
		}
		return root
	}
	for _, l := range links {
		if to := find(l.thread); to != l.own && !hasFirst[l.own] && partOf[l.own] == 0 {
			partOf[l.own] = to
		}
	}
	return find
}
