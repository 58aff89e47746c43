// Package index finds documents by their words, newest first.
//
// It is an inverted index in two plain tables, so SQLite and PostgreSQL give
// the same answers, a workspace's words stay its own, and a batch of mail costs
// a few hundred rows. Documents are numbered as they are added. A segment
// covers a run of numbers: it holds their times, and blocks that list the
// documents of each word. Small segments are merged as they pile up.
//
// It keeps no positions. A caller confirms a phrase on the document's text.
package index

import (
	"cmp"
	"context"
	"encoding/binary"
	"math"
	"math/bits"
	"slices"

	"chiusa/internal/db"
)

const (
	blockBytes = 2 << 10
	mergeCount = 8
	// A merge happens in memory and under the write lock, so it is kept small.
	maxMergeBytes = 6 << 20
)

// Document is one thing to be found.
type Document struct {
	Time  int64  // Unix seconds, from 1 to MaxTime
	Words []Word // distinct
}

// MaxTime is the last second that a Document can have.
const MaxTime = math.MaxUint32

// segment covers the documents from first on, one for each four bytes of times.
// The time of a removed document is zero.
type segment struct {
	first int64
	times []byte
	lists []list // by word, and then by document
}

// list names documents that hold a word, as varints: each is the step from the
// number before.
type list struct {
	word  Word
	steps []byte
}

// Add indexes the documents under consecutive numbers, never used before, and
// returns the first.
func Add(ctx context.Context, tx *db.Tx, documents []Document) (first int64, err error) {
	first, err = db.Value[int64](ctx, tx, `SELECT COALESCE(MAX(last_doc), 0) + 1 FROM mail_segments WHERE workspace = $1`)
	if err != nil || len(documents) == 0 {
		return first, err
	}
	if err := invert(first, documents).write(ctx, tx); err != nil {
		return 0, err
	}
	return first, mergeNewest(ctx, tx)
}

func invert(first int64, documents []Document) segment {
	s := segment{first: first}
	places := make(map[Word]int32, 32*len(documents))
	var lasts []int64
	for i, document := range documents {
		number := first + int64(i)
		s.times = binary.LittleEndian.AppendUint32(s.times, uint32(document.Time))
		for _, word := range document.Words {
			place, ok := places[word]
			if !ok {
				place = int32(len(lasts))
				places[word] = place
				s.lists, lasts = append(s.lists, list{word: word}), append(lasts, 0)
			}
			s.lists[place].steps = binary.AppendUvarint(s.lists[place].steps, uint64(number-lasts[place]))
			lasts[place] = number
		}
	}
	slices.SortFunc(s.lists, func(a, b list) int { return cmp.Compare(a.word, b.word) })
	return s
}

// blockKey is the part of a word that SQL can shift to a block's number.
func blockKey(word Word) int64 { return int64(word >> 32) }

// write stores the segment, joining the lists of each word and leaving out
// removed documents.
func (s segment) write(ctx context.Context, tx *db.Tx) error {
	size := len(s.times)
	for _, l := range s.lists {
		size += 9 + len(l.steps)
	}
	shift := 32 - bits.Len(uint(size/blockBytes))
	var block, steps []byte
	var numbers []int64
	written := len(s.times)
	for i, l := range s.lists {
		numbers = appendNumbers(numbers, l.steps)
		last := i == len(s.lists)-1
		if !last && s.lists[i+1].word == l.word {
			continue
		}
		previous := int64(0)
		for _, number := range numbers {
			if s.time(number) != 0 {
				steps = binary.AppendUvarint(steps, uint64(number-previous))
				previous = number
			}
		}
		if len(steps) > 0 {
			block = binary.LittleEndian.AppendUint64(block, uint64(l.word))
			block = append(binary.AppendUvarint(block, uint64(len(steps))), steps...)
		}
		numbers, steps = numbers[:0], steps[:0]
		if key := blockKey(l.word) >> shift; len(block) > 0 && (last || blockKey(s.lists[i+1].word)>>shift != key) {
			if err := tx.Exec(ctx, `INSERT INTO mail_blocks (workspace, segment, block, lists) VALUES ($1, $2, $3, $4)`,
				s.first, key, block); err != nil {
				return err
			}
			written, block = written+len(block), block[:0]
		}
	}
	return tx.Exec(ctx, `INSERT INTO mail_segments (workspace, first_doc, last_doc, shift, size, times)
		VALUES ($1, $2, $3, $4, $5, $6)`, s.first, s.last(), shift, written, s.times)
}

func (s segment) last() int64 { return s.first + int64(len(s.times)/4) - 1 }

func (s segment) time(number int64) int64 {
	return int64(binary.LittleEndian.Uint32(s.times[4*(number-s.first):]))
}

func appendNumbers(numbers []int64, steps []byte) []int64 {
	for number := int64(0); len(steps) > 0; {
		step, size := binary.Uvarint(steps)
		number += int64(step)
		numbers, steps = append(numbers, number), steps[size:]
	}
	return numbers
}

// nextList cuts the first list off a block.
func nextList(block []byte) (first list, rest []byte) {
	length, size := binary.Uvarint(block[8:])
	end := 8 + size + int(length)
	return list{Word(binary.LittleEndian.Uint64(block)), block[8+size : end]}, block[end:]
}

type extent struct{ first, last, size int64 }

func extents(ctx context.Context, tx *db.Tx) ([]extent, error) {
	return db.All(ctx, tx, func(row db.Row) (e extent, err error) {
		err = row.Scan(&e.first, &e.last, &e.size)
		return e, err
	}, `SELECT first_doc, last_doc, size FROM mail_segments WHERE workspace = $1 ORDER BY first_doc DESC`)
}

// mergeNewest joins the newest segments once there are enough of which none
// outweighs those after it, so that a document is rewritten only a few times.
func mergeNewest(ctx context.Context, tx *db.Tx) error {
	all, err := extents(ctx, tx)
	if err != nil {
		return err
	}
	count, size := 1, all[0].size
	for count < len(all) && all[count].size <= 2*size && size+all[count].size <= maxMergeBytes {
		count, size = count+1, size+all[count].size
	}
	if count < mergeCount {
		return nil
	}
	return rewrite(ctx, tx, all[count-1].first, all[0].last, nil)
}

// Remove takes every trace of the numbered documents out of the index.
func Remove(ctx context.Context, tx *db.Tx, numbers []int64) error {
	all, err := extents(ctx, tx)
	if err != nil {
		return err
	}
	numbers = slices.Sorted(slices.Values(numbers))
	for _, e := range all {
		from, _ := slices.BinarySearch(numbers, e.first)
		if from < len(numbers) {
			if err := rewrite(ctx, tx, e.first, e.last, numbers[from:]); err != nil {
				return err
			}
		}
		numbers = numbers[:from]
	}
	return nil
}

// rewrite replaces the segments that cover first to last with one.
func rewrite(ctx context.Context, tx *db.Tx, first, last int64, without []int64) error {
	s, err := readTimes(ctx, tx, first, last)
	if err != nil {
		return err
	}
	for _, number := range without {
		binary.LittleEndian.PutUint32(s.times[4*(number-first):], 0)
	}
	blocks, err := db.Values[[]byte](ctx, tx, `SELECT lists FROM mail_blocks
		WHERE workspace = $1 AND segment BETWEEN $2 AND $3`, first, last)
	if err != nil {
		return err
	}
	for _, block := range blocks {
		for len(block) > 0 {
			var l list
			l, block = nextList(block)
			s.lists = append(s.lists, l)
		}
	}
	slices.SortFunc(s.lists, func(a, b list) int {
		if a.word != b.word {
			return cmp.Compare(a.word, b.word)
		}
		firstOfA, _ := binary.Uvarint(a.steps)
		firstOfB, _ := binary.Uvarint(b.steps)
		return cmp.Compare(firstOfA, firstOfB)
	})
	for _, statement := range []string{
		`DELETE FROM mail_blocks WHERE workspace = $1 AND segment BETWEEN $2 AND $3`,
		`DELETE FROM mail_segments WHERE workspace = $1 AND first_doc BETWEEN $2 AND $3`,
	} {
		if err := tx.Exec(ctx, statement, first, last); err != nil {
			return err
		}
	}
	return s.write(ctx, tx)
}

// readTimes returns the times of the segments that touch first to last, as one.
func readTimes(ctx context.Context, q db.Querier, first, last int64) (all segment, err error) {
	err = db.Each(ctx, q, func(row db.Row) error {
		var s segment
		err := row.Scan(&s.first, &s.times)
		if all.times == nil {
			all = s
		} else {
			all.times = append(all.times, s.times...)
		}
		return err
	}, `SELECT first_doc, times FROM mail_segments
		WHERE workspace = $1 AND last_doc >= $2 AND first_doc <= $3 ORDER BY first_doc`, first, last)
	return all, err
}
