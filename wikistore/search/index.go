// Package search ranks pages by their words and finds them by name and by link.
//
// A database's or a library's full-text index scores with statistics of
// everything in it, so the order of a clean session's results would depend on
// pages that it must not see. Here every query says which documents exist, and
// the rest take no part in any count.
//
// Segments are stored. A change to their layout, or to what a word, a name or a
// link is, needs a migration that empties the index.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"chiusa/wikistore/page"
)

// BM25's usual constants.
const (
	saturation = 1.2
	lengthBias = 0.75
)

// Visible says whether a document exists for a query.
type Visible func(Entry) bool

// Index is some segments as one reader may know them. No answer depends on how
// the documents are spread over the segments.
type Index struct {
	Segments []*Segment
	Visible  Visible
}

// Found is the answer to a query.
type Found struct {
	// Paths are those of the best documents, best first.
	Paths []string
	// Partial says that no document has every term, so these have only some.
	Partial bool
}

// match is a document with some of a query's terms.
type match struct {
	segment *Segment
	number  int
	key     Key
	terms   int
	score   float64
}

// Search returns up to limit documents, ranked by BM25.
func (x Index) Search(query Query, limit int) (Found, error) {
	matches, err := x.score(query)
	if err != nil {
		return Found{}, err
	}
	lacksTerms := func(m match) bool { return m.terms < len(query) }
	found := Found{Partial: !slices.ContainsFunc(matches, func(m match) bool { return !lacksTerms(m) })}
	if !found.Partial {
		matches = slices.DeleteFunc(matches, lacksTerms)
	}
	scores := map[string]float64{}
	for _, m := range best(matches, limit) {
		document, err := m.segment.document(m.number)
		if err != nil {
			return Found{}, err
		}
		found.Paths, scores[document.Path] = append(found.Paths, document.Path), m.score
	}
	slices.SortFunc(found.Paths, func(a, b string) int { return cmp.Or(cmp.Compare(scores[b], scores[a]), strings.Compare(a, b)) })
	return found, nil
}

func (x Index) score(query Query) (matches []match, err error) {
	var documents, size float64
	lists, having := make([][][]posting, len(x.Segments)), make([]float64, len(query))
	for i, segment := range x.Segments {
		for _, entry := range segment.Roster.present() {
			if x.Visible(entry) {
				documents, size = documents+1, size+float64(entry.Bytes)
			}
		}
		lists[i] = make([][]posting, len(query))
		for t, term := range query {
			if lists[i][t], err = segment.postings(term, x.Visible); err != nil {
				return nil, err
			}
			having[t] += float64(len(lists[i][t]))
		}
	}
	for i, segment := range x.Segments {
		places := make([]int32, segment.Roster.len()) // in matches, from 1
		for t, list := range lists[i] {
			rarity := math.Log(1 + (documents-having[t]+0.5)/(having[t]+0.5))
			for _, p := range list {
				entry := segment.Roster.at(int(p.document))
				if places[p.document] == 0 {
					matches = append(matches, match{segment: segment, number: int(p.document), key: entry.Key})
					places[p.document] = int32(len(matches))
				}
				count, relativeSize := float64(p.count), float64(entry.Bytes)*documents/size
				m := &matches[places[p.document]-1]
				m.score += rarity * count / (count + saturation*(1-lengthBias+lengthBias*relativeSize))
				m.terms++
			}
		}
	}
	return matches, nil
}

// best returns the top matches. The key settles a tie, since the path would
// have to be read for each.
func best(matches []match, limit int) (top []match) {
	order := func(a, b match) int { return cmp.Or(cmp.Compare(b.score, a.score), cmp.Compare(a.key, b.key)) }
	for _, m := range matches {
		if len(top) < limit || limit > 0 && order(m, top[limit-1]) < 0 {
			at, _ := slices.BinarySearchFunc(top, m, order)
			top = slices.Insert(top, at, m)
			top = top[:min(len(top), limit)]
		}
	}
	return top
}

// having returns the documents that have a term.
func (x Index) having(term string) (documents []Document, err error) {
	for _, segment := range x.Segments {
		list, err := segment.postings(term, x.Visible)
		if err != nil {
			return nil, err
		}
		for _, p := range list {
			document, err := segment.document(int(p.document))
			if err != nil {
				return nil, err
			}
			documents = append(documents, document)
		}
	}
	return documents, nil
}

// Namesakes returns the paths of the pages that any of the link targets could mean.
func (x Index) Namesakes(targets ...string) (paths []string, err error) {
	asked := map[string]bool{}
	for _, target := range targets {
		name := page.Name(target)
		if asked[name] {
			continue
		}
		asked[name] = true
		documents, err := x.having(namePrefix + name)
		if err != nil {
			return nil, err
		}
		for _, document := range documents {
			paths = append(paths, document.Path)
		}
	}
	return paths, nil
}

// Backlinks returns, in order, the paths of the documents whose links lead to
// path, or would if there were such a page.
func (x Index) Backlinks(path string) ([]string, error) {
	namesakes, err := x.Namesakes(path)
	if err != nil {
		return nil, err
	}
	name, resolver := page.Name(path), page.NewResolver(append(namesakes, path))
	linking, err := x.having(linkPrefix + name)
	from := []string{}
	for _, document := range linking {
		leadsThere := func(target string) bool {
			return page.Name(target) == name && resolver.Resolve(document.Path, target) == path
		}
		if slices.ContainsFunc(document.Links, leadsThere) {
			from = append(from, document.Path)
		}
	}
	slices.Sort(from)
	return from, err
}
