// Package search ranks pages by their words and finds them by name and by link.
//
// A database's full-text index scores with statistics of everything in it, so
// the order of a clean session's results would depend on pages that it must
// not see. Here every query says which documents exist, and the rest take no
// part in any count.
package search

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"chiusa/wikistore/page"
)

// BM25's usual constants, and how many times a word of the path counts.
const (
	saturation = 1.2
	lengthBias = 0.75
	pathWeight = 3
)

// Names and links are indexed as terms that no word can be.
const (
	namePrefix = "/"
	linkPrefix = "["
)

// Document is a page, known to the caller as ID.
type Document struct {
	ID        string
	Path      string
	Untrusted bool
	Proposed  bool
	Links     []string
	length    int
	removed   bool
}

// Visible says whether a document exists for a query.
type Visible func(*Document) bool

type posting struct{ document, count int32 }

// Index is not safe for concurrent change.
type Index struct {
	documents []Document
	byID      map[string]int32
	postings  map[string]*[]posting
}

// NewIndex returns an empty index.
func NewIndex() *Index { return &Index{byID: map[string]int32{}, postings: map[string]*[]posting{}} }

// Put adds a document, or replaces the one of its ID.
func (x *Index) Put(document Document, text string) {
	x.Remove(document.ID)
	number := int32(len(x.documents))
	add := func(term string, count int32) {
		list := x.postings[term]
		if list == nil {
			list = new([]posting)
			x.postings[strings.Clone(term)] = list
		}
		if last := len(*list) - 1; last >= 0 && (*list)[last].document == number {
			(*list)[last].count += count
		} else {
			*list = append(*list, posting{number, count})
		}
	}
	for _, term := range words(document.Path[:len(document.Path)-len(page.Extension)]) {
		add(term, pathWeight)
		document.length++
	}
	for _, term := range words(text) {
		add(term, 1)
		document.length++
	}
	add(namePrefix+page.Name(document.Path), 1)
	document.Links = page.Links(text)
	for _, target := range document.Links {
		add(linkPrefix+page.Name(target), 1)
	}
	x.documents, x.byID[document.ID] = append(x.documents, document), number
}

// Remove removes the document of that ID, if there is one.
func (x *Index) Remove(id string) {
	number, found := x.byID[id]
	if !found {
		return
	}
	x.documents[number] = Document{removed: true}
	delete(x.byID, id)
	if len(x.documents) > 2*len(x.byID)+64 {
		x.compact()
	}
}

// compact frees what removed documents still hold.
func (x *Index) compact() {
	renumbered := make([]int32, len(x.documents))
	kept := make([]Document, 0, len(x.byID))
	for old, document := range x.documents {
		if renumbered[old] = -1; !document.removed {
			renumbered[old], x.byID[document.ID] = int32(len(kept)), int32(len(kept))
			kept = append(kept, document)
		}
	}
	x.documents = kept
	for term, list := range x.postings {
		for i := range *list {
			(*list)[i].document = renumbered[(*list)[i].document]
		}
		if *list = slices.DeleteFunc(*list, func(p posting) bool { return p.document < 0 }); len(*list) == 0 {
			delete(x.postings, term)
		}
	}
}

func (x *Index) matching(term string, visible Visible) (found []posting) {
	if list := x.postings[term]; list != nil {
		for _, p := range *list {
			if document := &x.documents[p.document]; !document.removed && visible(document) {
				found = append(found, p)
			}
		}
	}
	return found
}

// Search returns the paths of the documents that have the most of the query's
// terms, best first.
func (x *Index) Search(query Query, visible Visible, limit int) []string {
	var documents, length float64
	for i := range x.documents {
		if document := &x.documents[i]; !document.removed && visible(document) {
			documents, length = documents+1, length+float64(document.length)
		}
	}
	type hit struct {
		path  string
		terms int
		score float64
	}
	hits, mostTerms := make([]hit, len(x.documents)), 1
	for _, term := range query {
		found := x.matching(term, visible)
		rarity := math.Log(1 + (documents-float64(len(found))+0.5)/(float64(len(found))+0.5))
		for _, p := range found {
			document, h, count := &x.documents[p.document], &hits[p.document], float64(p.count)
			h.score += rarity * count / (count + saturation*(1-lengthBias+lengthBias*float64(document.length)*documents/length))
			h.path, h.terms = document.Path, h.terms+1
			mostTerms = max(mostTerms, h.terms)
		}
	}
	// Documents with only some of the terms are offered if none has them all.
	hits = slices.DeleteFunc(hits, func(h hit) bool { return h.terms == 0 || mostTerms == len(query) && h.terms < mostTerms })
	slices.SortFunc(hits, func(a, b hit) int {
		if a.score != b.score {
			return cmp.Compare(b.score, a.score)
		}
		return strings.Compare(a.path, b.path)
	})
	paths := make([]string, min(len(hits), limit))
	for i := range paths {
		paths[i] = hits[i].path
	}
	return paths
}

// Resolve returns the path that a link on the page from leads to, or "".
func (x *Index) Resolve(from, target string, visible Visible) string {
	return page.Resolve(from, target, x.named(page.Name(target), visible))
}

func (x *Index) named(name string, visible Visible) (paths []string) {
	for _, p := range x.matching(namePrefix+name, visible) {
		paths = append(paths, x.documents[p.document].Path)
	}
	return paths
}

// Backlinks returns the paths of the documents that link to path, in order.
func (x *Index) Backlinks(path string, visible Visible) []string {
	name := page.Name(path)
	namesakes, from := x.named(name, visible), []string{}
	for _, p := range x.matching(linkPrefix+name, visible) {
		document := &x.documents[p.document]
		if slices.ContainsFunc(document.Links, func(target string) bool {
			return page.Name(target) == name && page.Resolve(document.Path, target, namesakes) == path
		}) {
			from = append(from, document.Path)
		}
	}
	slices.Sort(from)
	return from
}
