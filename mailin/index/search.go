package index

import (
	"context"
	"database/sql"
	"math"
	"slices"
	"sync"

	"chiusa/internal/db"
)

// Position orders documents: by time, and then by number.
type Position struct{ Time, Number int64 }

// End returns the position after all documents.
func End() Position { return Position{MaxTime, math.MaxUint32} }

// key orders positions as numbers do. A workspace has under 2³² documents.
func (p Position) key() int64 {
	return (min(max(p.Time, 0), MaxTime)<<32 | min(max(p.Number, 0), math.MaxUint32)) ^ math.MinInt64
}

// Matches is a heap of the keys of the documents found, so that taking the
// newest few of many costs no sort.
type Matches []int64

// Finder searches one workspace. It remembers the times of the documents, which
// never change. The zero Finder is ready, and safe for concurrent use.
type Finder struct {
	mu    sync.Mutex
	times []byte // from document 1 on
}

// Find returns the documents that hold all the words, are no older than since
// and come before the given position. q must be a snapshot or a transaction
// that has added nothing.
func (f *Finder) Find(ctx context.Context, q db.Querier, words []Word, since int64, before Position) (Matches, error) {
	var numbers []int64
	for i, word := range words {
		found, err := lookUp(ctx, q, word)
		if i > 0 {
			found = intersect(numbers, found)
		}
		if numbers = found; err != nil || len(numbers) == 0 {
			return nil, err
		}
	}
	if len(numbers) == 0 {
		return nil, nil
	}
	known, err := f.spanTo(ctx, q, numbers[len(numbers)-1])
	if err != nil {
		return nil, err
	}
	matches, end := Matches(numbers[:0]), before.key()
	for _, number := range numbers {
		if at := (Position{known.time(number), number}); at.Time >= since && at.key() < end {
			matches = append(matches, at.key())
		}
	}
	for i := len(matches)/2 - 1; i >= 0; i-- {
		matches.sink(i)
	}
	return matches, nil
}

func (f *Finder) spanTo(ctx context.Context, q db.Querier, last int64) (span, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if next := int64(len(f.times)/4) + 1; next <= last {
		more, err := readSpan(ctx, q, next, last)
		if err != nil {
			return span{}, err
		}
		f.times = append(f.times, more.times[4*(next-more.first):]...)
	}
	return span{1, f.times}, nil
}

// lookUp reads the one block of each segment that could list the word. CROSS
// JOIN keeps SQLite from scanning the blocks instead.
func lookUp(ctx context.Context, q db.Querier, word Word) (numbers []int64, err error) {
	err = db.Each(ctx, q, func(row db.Row) error {
		var block sql.RawBytes
		err := row.Scan(&block)
		for len(block) > 0 && firstWord(block) < word {
			_, _, block = nextList(block)
		}
		if len(block) > 0 && firstWord(block) == word {
			_, steps, _ := nextList(block)
			numbers = appendNumbers(slices.Grow(numbers, len(steps)), steps)
		}
		return err
	}, `SELECT b.lists FROM mail_segments s CROSS JOIN mail_blocks b
		WHERE s.workspace = $1 AND b.workspace = $1 AND b.segment = s.first_doc AND b.block = CAST($2 AS BIGINT) >> s.shift
		ORDER BY s.first_doc`, int64(word))
	return numbers, err
}

// intersect keeps in a, which is sorted like b, what b has too.
func intersect(a, b []int64) []int64 {
	return slices.DeleteFunc(a, func(number int64) bool {
		for len(b) > 0 && b[0] < number {
			b = b[1:]
		}
		return len(b) == 0 || b[0] != number
	})
}

// Take removes up to count of the newest matches and returns their numbers.
func (m *Matches) Take(count int) []int64 {
	numbers := make([]int64, 0, min(count, len(*m)))
	for heap := *m; len(numbers) < count && len(heap) > 0; *m = heap {
		numbers = append(numbers, heap[0]&math.MaxUint32)
		heap[0] = heap[len(heap)-1]
		heap = heap[:len(heap)-1]
		heap.sink(0)
	}
	return numbers
}

func (m Matches) sink(parent int) {
	for child := 2*parent + 1; child < len(m); parent, child = child, 2*child+1 {
		if child+1 < len(m) && m[child] < m[child+1] {
			child++
		}
		if m[parent] >= m[child] {
			return
		}
		m[parent], m[child] = m[child], m[parent]
	}
}
