package textdiff

import (
	"slices"

	"github.com/aymanbagabas/go-udiff/lcs"
)

// The library stops looking for common lines after about this many edits, and
// calls the rest one change.
const searchDepth = 100

// changes returns the edits from a to b. A long diff is first cut at the lines
// that each text has exactly once, so that a big edit neither shows nor takes
// the blame for the lines that it left alone.
func changes(a, b []string) []lcs.Diff {
	direct, edits := lcs.DiffLines(a, b), 0
	for _, change := range direct {
		edits += change.End - change.Start + change.ReplEnd - change.ReplStart
	}
	if edits < searchDepth {
		return direct
	}
	var (
		all  []lcs.Diff
		from pair
	)
	for _, to := range append(anchors(a, b), pair{len(a), len(b)}) {
		if before, after := a[from.a:to.a], b[from.b:to.b]; !slices.Equal(before, after) {
			for _, d := range lcs.DiffLines(before, after) {
				all = append(all, lcs.Diff{Start: from.a + d.Start, End: from.a + d.End, ReplStart: from.b + d.ReplStart, ReplEnd: from.b + d.ReplEnd})
			}
		}
		from = pair{to.a + 1, to.b + 1}
	}
	return all
}

// pair is one line's place in each text.
type pair struct{ a, b int }

// anchors returns the longest run of lines that are in each text once and in
// the same order, by patience sorting.
func anchors(a, b []string) []pair {
	const repeated = -1
	places := func(lines []string) map[string]int {
		at := make(map[string]int, len(lines))
		for i, line := range lines {
			if _, seen := at[line]; seen {
				i = repeated
			}
			at[line] = i
		}
		return at
	}
	type card struct {
		pair
		below *card
	}
	inA, inB := places(a), places(b)
	var piles []*card
	for i, line := range a {
		j, found := inB[line]
		if !found || j == repeated || inA[line] == repeated {
			continue
		}
		next := &card{pair: pair{i, j}}
		pile, _ := slices.BinarySearchFunc(piles, j, func(top *card, j int) int { return top.b - j })
		if pile > 0 {
			next.below = piles[pile-1]
		}
		if pile == len(piles) {
			piles = append(piles, nil)
		}
		piles[pile] = next
	}
	run := make([]pair, len(piles))
	if len(piles) > 0 {
		for i, c := len(piles)-1, piles[len(piles)-1]; c != nil; i, c = i-1, c.below {
			run[i] = c.pair
		}
	}
	return run
}
