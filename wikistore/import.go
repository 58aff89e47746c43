package wikistore

import (
	"context"
	"errors"
	"fmt"

	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/internal/provenance"
	"chiusa/wikistore/page"
)

// Import is a person's batch of files.
type Import struct {
	By    string
	Files []page.File
	// Level is that of the pages that change. The caller has checked that the
	// person holds it.
	Level provenance.Level
	// Relabel gives Level also to unchanged pages that an earlier import made.
	Relabel bool
}

// Imported says what an import did.
type Imported struct {
	Added     int `json:"added"`
	Changed   int `json:"changed"`
	Unchanged int `json:"unchanged"`
	// KeptUntrusted counts the added and changed pages that did not take the
	// level, because they are untrusted pages or quotations.
	KeptUntrusted int `json:"kept_untrusted,omitempty"`
	// Revision is the commit's ID, and empty if nothing changed.
	Revision string `json:"revision,omitempty"`
}

// Import stores the files that differ from main, as one commit. It deletes
// nothing. Names that differ only by case stay apart, as they were in the folder.
func (s *Store) Import(ctx context.Context, tx *db.Tx, batch Import) (done Imported, err error) {
	if batch.Level >= provenance.SystemAuthority {
		return done, errDeployOnly
	}
	given := make(map[string]bool, len(batch.Files))
	for _, file := range batch.Files {
		if given[file.Path] {
			return done, fmt.Errorf("%q is given twice", file.Path)
		}
		given[file.Path] = true
	}
	d := deed{act: ActImport, record: ledger.Record{Kind: ledger.Authorize, Actor: batch.By, Label: provenance.Label{Level: batch.Level}}}
	for _, file := range batch.Files {
		old, err := s.counterpart(ctx, tx, file.Path, given)
		if err != nil {
			return done, err
		}
		c := batch.change(file, old)
		switch {
		case c == nil:
			done.Unchanged++
			continue
		case old == nil:
			done.Added++
		default:
			done.Changed++
		}
		if c.Provenance.Level < batch.Level {
			done.KeptUntrusted++
		}
		d.changes = append(d.changes, c)
	}
	if len(d.changes) == 0 {
		return done, nil
	}
	d.subject = "Import " + countPages(len(d.changes), d.changes[0].file)
	err = s.commit(ctx, tx, d)
	done.Revision = d.changes[0].id
	return done, err
}

// counterpart returns the page that a file stands for, loaded unless it is
// withheld, or nil. A trip through macOS may have changed how its accents are encoded.
func (s *Store) counterpart(ctx context.Context, tx *db.Tx, path string, given map[string]bool) (found *row, err error) {
	if clean, err := page.CleanPath(path); err != nil || clean != path {
		return nil, fmt.Errorf("%+q is %w", path, page.ErrBadPath)
	}
	rows, err := currentRows(ctx, tx, path)
	for _, r := range rows {
		if r.file == path || found == nil && !given[r.file] && page.SameSpelling(r.file, path) {
			found = r
		}
	}
	if found == nil {
		return nil, err
	}
	given[found.file] = true
	if err := s.load(ctx, tx, found); err != nil && !errors.Is(err, ErrWithheld) {
		return nil, err
	}
	return found, nil
}

// change returns nil if the file changes nothing.
func (batch Import) change(file page.File, old *row) *change {
	p := Provenance{Level: batch.Level, Author: batch.By}
	if isServerNamed(file.Path) {
		p.Level = provenance.Untrusted // another wiki's quotation
	}
	if old != nil {
		file.Path = old.file
	}
	if old != nil && old.Act != "" {
		p.follow(old.revision())
		if old.level == provenance.Untrusted {
			p.derive(old.revision())
		}
		if old.body == file.Body && (!batch.Relabel || old.Act != ActImport || old.level == p.Level) {
			return nil
		}
	}
	p.Capabilities = grant(p.Level, 0)
	return put(Main, file.Path, file.Text, p, old)
}
