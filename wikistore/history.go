package wikistore

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"chiusa/internal/db"
	"chiusa/wikistore/page"
	"chiusa/wikistore/textdiff"
)

// Everything in this file shows text written under taint: it is for people.

// LogFilter selects revisions.
type LogFilter struct {
	// Branch is Main if empty.
	Branch Branch
	// Path, if set, keeps to one page, which need no longer exist.
	Path string
	// Proposal, if set, keeps to one proposal, on the quarantine branch.
	Proposal string
	// Before is the Provenance.Ledger of the last revision of the previous
	// stretch. A commit of more pages than Limit is cut short.
	Before int64
	Limit  int
}

// selection returns the filter as SQL, in which $3 is Before and $5 the subject.
func (f LogFilter) selection() (branch Branch, conditionAndOrder, subject string) {
	// "+ 0" keeps the planner from reading every commit to save a sort.
	ofProposals := func(column string) string {
		return `r.path IN (SELECT id || '/' || path FROM wiki_proposals WHERE workspace = $1 AND ` + column + ` = $5)
			AND r.seq + 0 < $3 ORDER BY r.seq + 0`
	}
	switch branch = cmp.Or(f.Branch, Main); {
	case f.Proposal != "":
		return Quarantine, ofProposals("id"), f.Proposal
	case f.Path == "":
		return branch, `$5 = '' AND r.seq < $3 ORDER BY r.seq`, ""
	case branch == Quarantine:
		return branch, ofProposals("path"), f.Path
	}
	return branch, `r.path = $5 AND r.seq < $3 ORDER BY r.seq`, f.Path
}

// Log returns revisions, latest first.
func (s *Store) Log(ctx context.Context, q db.Querier, f LogFilter) ([]Revision, error) {
	if f.Before <= 0 {
		f.Before = current
	}
	if f.Path != "" {
		var err error
		if f.Path, err = s.historyPath(ctx, q, f.Path); err != nil {
			return nil, err
		}
	}
	limit := Limited(f.Limit)
	branch, condition, subject := f.selection()
	rows, err := db.All(ctx, q, scanRow, selectRows+`AND r.branch = $2 AND `+condition+` DESC LIMIT $4`, branch, f.Before, limit+1, subject)
	if err != nil {
		return nil, err
	}
	// The next stretch starts with a whole commit, so this one should end with one.
	if len(rows) > limit {
		split := slices.IndexFunc(rows, func(r *row) bool { return r.seq == rows[limit].seq })
		if split > 0 {
			limit = split
		}
		rows = rows[:limit]
	}
	return s.revisions(ctx, q, rows)
}

// historyPath forgives a path's case, unless that very spelling once had a page.
func (s *Store) historyPath(ctx context.Context, q db.Querier, given string) (string, error) {
	at, err := s.Everything(q).locate(ctx, given)
	if err != nil || at.meant() == at.path {
		return at.path, err
	}
	known, err := db.Value[bool](ctx, q, `SELECT EXISTS (SELECT 1 FROM wiki_revisions WHERE workspace = $1 AND branch = $2 AND path = $3)
		OR EXISTS (SELECT 1 FROM wiki_proposals WHERE workspace = $1 AND path = $3)`, Main, at.path)
	if known {
		return at.path, err
	}
	return at.meant(), err
}

// Shown is a revision and what it changed.
type Shown struct {
	Page
	// File is the page as git holds it, provenance included.
	File string        `json:"file"`
	Diff textdiff.Diff `json:"diff"`
}

// Show returns path@revision, from either branch, or main's current page at a path.
func (s *Store) Show(ctx context.Context, q db.Querier, ref string) (Shown, error) {
	r, err := s.resolve(ctx, q, ref)
	if err != nil {
		return Shown{}, err
	}
	before := ""
	if r.born != r.seq {
		old, err := db.One(ctx, q, scanRow, selectRows+`AND r.branch = $2 AND r.path = $3 AND r.seq < $4 ORDER BY r.seq DESC LIMIT 1`, r.branch, r.file, r.seq)
		if err == nil {
			err = s.load(ctx, q, old)
		}
		if err != nil && !errors.Is(err, ErrWithheld) {
			return Shown{}, err
		}
		before = old.body
	}
	shown := Shown{Page: r.page(), Diff: textdiff.Compare(before, r.body)}
	if !r.Deleted {
		shown.File = string(r.blobObject().Data)
	}
	return shown, nil
}

// Load is Show without the comparison, which can cost far more than the page.
func (s *Store) Load(ctx context.Context, q db.Querier, ref string) (Page, error) {
	r, err := s.resolve(ctx, q, ref)
	if err != nil {
		return Page{}, err
	}
	return r.page(), nil
}

// Describe returns exactly path@revision without its text. One that fails its
// check is only marked.
func (s *Store) Describe(ctx context.Context, q db.Querier, ref string) (Revision, error) {
	r, err := rowByRef(ctx, q, ref)
	if err != nil {
		return Revision{}, err
	}
	return s.describe(ctx, q, r)
}

// resolve loads what a person means by a path, with or without @revision.
func (s *Store) resolve(ctx context.Context, q db.Querier, ref string) (*row, error) {
	r, err := s.find(ctx, q, ref)
	if err != nil {
		return nil, err
	}
	return r, s.load(ctx, q, r)
}

func (s *Store) find(ctx context.Context, q db.Querier, ref string) (*row, error) {
	path, id := SplitRef(ref)
	if id == "" {
		return s.Everything(q).find(ctx, path)
	}
	path, err := s.historyPath(ctx, q, path)
	if err != nil {
		return nil, err
	}
	return rowByRef(ctx, q, path+"@"+id)
}

// BlameLine is a line of a page and the revision that brought it, which says
// who wrote it, from which sources, and who promoted it.
type BlameLine struct {
	Text     string    `json:"text"`
	Revision *Revision `json:"revision"`
}

// Blame attributes each line of a page, or of path@revision, following renames
// and withdrawals.
func (s *Store) Blame(ctx context.Context, q db.Querier, ref string) ([]BlameLine, error) {
	last, err := s.resolve(ctx, q, ref)
	if err != nil {
		return nil, err
	}
	runs, err := s.lineage(ctx, q, last)
	if err != nil {
		return nil, err
	}
	type version struct {
		run *row
		seq int64
	}
	var blame textdiff.Blame[version]
	for _, run := range slices.Backward(runs) {
		err := eachBody(ctx, q, run.branch, run.file, run.born, run.seq, func(seq int64, body []byte) { blame.Next(version{run, seq}, string(body)) })
		if err != nil {
			return nil, err
		}
	}
	texts, owners := textdiff.Bare(last.body), blame.Owners()
	if len(texts) != len(owners) {
		return nil, fmt.Errorf("the history of %q does not lead to it: %w", last.path(), ErrJournal)
	}
	lines, known := make([]BlameLine, len(texts)), map[version]*Revision{}
	for i, owner := range owners {
		if known[owner] == nil {
			r, err := rowAt(ctx, q, owner.run.branch, owner.run.file, owner.seq)
			if err != nil {
				return nil, err
			}
			checked, err := s.describe(ctx, q, r)
			if err != nil {
				return nil, err
			}
			known[owner] = &checked
		}
		lines[i] = BlameLine{texts[i], known[owner]}
	}
	return lines, nil
}

// lineage returns the last revision of each run of edits behind r, latest first.
func (s *Store) lineage(ctx context.Context, q db.Querier, r *row) (runs []*row, err error) {
	for {
		runs = append(runs, r)
		first, err := rowAt(ctx, q, r.branch, r.file, r.born)
		if err == nil {
			err = s.check(ctx, q, first)
		}
		if err != nil || first.From == "" {
			return runs, err
		}
		if r, err = rowByRef(ctx, q, first.From); err != nil {
			return nil, err
		}
	}
}

// Folder is what lies directly in a folder of main.
type Folder struct {
	Folders []string   `json:"folders"` // whole paths
	Pages   []Revision `json:"pages"`
	// Next is the "after" of the next stretch, and empty at the end.
	Next string `json:"next,omitempty"`
}

// Browse lists a folder without reading through the folders in it.
func (s *Store) Browse(ctx context.Context, q db.Querier, folder, after string, limit int) (Folder, error) {
	prefix, err := FolderPrefix(folder)
	if err != nil {
		return Folder{}, err
	}
	listing, depth := Folder{Folders: []string{}}, strings.Count(prefix, "/")
	var pages []*row
	// Each query takes one name: a page in all its spellings, or a folder, which is then skipped.
	for from := max(prefix, strings.ReplaceAll(strings.ToValidUTF8(after, ""), "\x00", "")); ; {
		path, err := db.Value[string](ctx, q, `SELECT path FROM wiki_revisions
			WHERE workspace = $1 AND branch = $2 AND until = $3 AND fold > $4 AND fold < $5 ORDER BY fold LIMIT 1`, Main, current, from, prefix+afterAll)
		if errors.Is(err, db.ErrNotFound) {
			break
		}
		if err != nil {
			return Folder{}, err
		}
		if len(pages)+len(listing.Folders) >= Limited(limit) {
			listing.Next = from
			break
		}
		if names := strings.Split(path, "/"); len(names) > depth+1 {
			inner := strings.Join(names[:depth+1], "/")
			listing.Folders, from = append(listing.Folders, inner), page.Fold(inner)+"/"+afterAll
			continue
		}
		spellings, err := currentRows(ctx, q, path)
		if err != nil {
			return Folder{}, err
		}
		pages, from = append(pages, spellings...), page.Fold(path)
	}
	listing.Pages, err = s.revisions(ctx, q, pages)
	return listing, err
}
