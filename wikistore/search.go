package wikistore

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"chiusa/internal/db"
	"chiusa/internal/provenance"
	"chiusa/wikistore/page"
	"chiusa/wikistore/search"
)

// The number of results that a search returns unless asked, and at most.
const (
	DefaultResults = 10
	MaxResults     = 100
)

// LimitedResults returns how many results a search that asks for limit gives at most.
func LimitedResults(limit int) int { return min(cmp.Or(max(limit, 0), DefaultResults), MaxResults) }

// pageIndex is the current files of both branches, indexed in memory. It is
// made on first use and brought up to the journal before each query, so writes
// pay nothing for it.
type pageIndex struct {
	mu sync.Mutex
	*search.Index
	through map[Branch]int64
}

// WarmIndex does now the indexing that the next search would wait for.
func (s *Store) WarmIndex(ctx context.Context) error {
	return s.withIndex(ctx, func(*search.Index) {})
}

// withIndex reads committed rows only, never a caller's transaction, which
// might yet be rolled back.
func (s *Store) withIndex(ctx context.Context, use func(*search.Index)) error {
	x := &s.index
	x.mu.Lock()
	defer x.mu.Unlock()
	if x.Index == nil {
		x.Index, x.through = search.NewIndex(), map[Branch]int64{}
	}
	for _, branch := range branches {
		head, err := tipAt(ctx, s.scope, branch, current)
		if err == nil && head.seq > x.through[branch] {
			err = x.catchUp(ctx, s.scope, head)
		}
		if err != nil {
			return err
		}
	}
	use(x.Index)
	return nil
}

// catchUp may be cut short and run again: each step can be repeated.
func (x *pageIndex) catchUp(ctx context.Context, q db.Querier, head tip) error {
	after := x.through[head.branch]
	// "+ 0" picks the index: by commit for the few that are new, or else by being current.
	which, order := `r.seq > $3 AND r.seq <= $4 AND r.until + 0 > $4`, `r.seq`
	if after == 0 {
		which, order = `r.seq + 0 > $3 AND r.seq + 0 <= $4 AND r.until > $4`, `r.until, r.fold`
	} else {
		deleted, err := db.Values[string](ctx, q, `SELECT path FROM wiki_revisions
			WHERE workspace = $1 AND branch = $2 AND seq > $3 AND seq <= $4 AND blob_hash = ''`, head.branch, after, head.seq)
		if err != nil {
			return err
		}
		for _, file := range deleted {
			x.Remove((&row{branch: head.branch, file: file}).documentID())
		}
	}
	var body []byte
	err := db.Each(ctx, q, func(from db.Row) error {
		var (
			r      = row{branch: head.branch}
			step   splice
			isLast bool
		)
		err := from.Scan(&r.file, &r.level, &isLast, &step.head, &step.tail, &step.text)
		if body = step.apply(body); err == nil && isLast {
			r.body = string(body)
			x.put(&r)
		}
		return err
	}, `SELECT r.path, r.level, s.seq = r.seq, s.keep_head, s.keep_tail, s.text FROM wiki_revisions r CROSS JOIN wiki_revisions s
		WHERE r.workspace = $1 AND r.branch = $2 AND `+which+`
		AND s.workspace = $1 AND s.branch = $2 AND s.path = r.path AND s.seq BETWEEN r.whole AND r.seq
		ORDER BY `+order+`, r.path, s.seq`, head.branch, after, head.seq)
	if err == nil {
		x.through[head.branch] = head.seq
	}
	return err
}

func (r *row) documentID() string { return string(r.branch) + ":" + r.file }

func (x *pageIndex) put(r *row) {
	if page.IsMarkdown(r.path()) {
		x.Put(search.Document{ID: r.documentID(), Path: r.path(), Untrusted: r.level == provenance.Untrusted, Proposed: r.branch == Quarantine}, r.body)
	}
}

func (v View) withIndex(ctx context.Context, use func(*search.Index, search.Visible)) error {
	layers, err := v.overlay(ctx, "", afterAll)
	if err != nil {
		return err
	}
	visible := func(document *search.Document) bool {
		if l, covered := layers[document.Path]; covered {
			return !l.deletes && document.ID == l.documentID()
		}
		return !document.Proposed && (!document.Untrusted || v.lowest == provenance.Untrusted)
	}
	return v.store.withIndex(ctx, func(x *search.Index) { use(x, visible) })
}

// Hit is a page that a search found.
type Hit struct {
	Revision
	Snippet string `json:"snippet"`
}

// Search returns the pages that best match the words of text. Pages outside
// the view have no part in the ranking.
func (v View) Search(ctx context.Context, text string, limit int) ([]Hit, error) {
	query := search.ParseQuery(text)
	var paths []string
	err := v.withIndex(ctx, func(x *search.Index, visible search.Visible) {
		paths = x.Search(query, visible, LimitedResults(limit))
	})
	hits := []Hit{}
	for _, path := range paths {
		// The index only points: what is shown is read and checked like any page.
		found, err := v.Read(ctx, path)
		if errors.Is(err, ErrNotFound) || errors.Is(err, ErrWithheld) {
			continue
		}
		if err != nil {
			return nil, err
		}
		hits = append(hits, Hit{found.Revision, query.Snippet(found.Body)})
	}
	return hits, err
}

// Backlinks returns the paths of the pages that link to the page at path.
func (v View) Backlinks(ctx context.Context, path string) (from []string, err error) {
	at, err := v.locate(ctx, path)
	if err != nil {
		return nil, err
	}
	if at.shown == nil && at.namesake != nil {
		at.path = at.namesake.path()
	}
	err = v.withIndex(ctx, func(x *search.Index, visible search.Visible) { from = x.Backlinks(at.path, visible) })
	return from, err
}

// Links maps each of a page's link targets (see page.Links) to the path that it
// leads to, which is empty if there is no such page.
func (v View) Links(ctx context.Context, from Page) (map[string]string, error) {
	targets, paths := page.Links(from.Body), map[string]string{}
	if len(targets) == 0 {
		return paths, nil
	}
	return paths, v.withIndex(ctx, func(x *search.Index, visible search.Visible) {
		for _, target := range targets {
			paths[target] = x.Resolve(from.Path, target, visible)
		}
	})
}
