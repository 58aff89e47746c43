package wikistore

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"chiusa/internal/db"
	"chiusa/internal/provenance"
)

// writerPrefix makes a session's id the origin of an edge.
const writerPrefix = "writer:"

// origins returns what a descent finds the change by. Those that its session is
// known to have read are left out: they may be 128, and the session finds it.
func (c *change) origins(known []string) []string {
	if c.branch == Quarantine && c.Deleted {
		return nil // it holds nothing
	}
	p := c.Provenance
	origins := slices.Clone(p.Parents)
	if c.Carried {
		// A promotion names its author's session, but is not that session's act.
		// Its sources are its parent's.
		return origins
	}
	for _, source := range p.Sources {
		origins = append(origins, string(source))
	}
	if p.Session == "" {
		return origins
	}
	origins = slices.DeleteFunc(origins, func(origin string) bool { return slices.Contains(known, origin) })
	return append(origins, writerPrefix+p.Session)
}

func (c *change) saveEdges(ctx context.Context, tx *db.Tx, known []string) error {
	for _, origin := range c.origins(known) {
		err := tx.Exec(ctx, `INSERT INTO wiki_edges (workspace, origin, seq, branch, path) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING`,
			origin, c.seq, c.branch, c.file)
		if err != nil {
			return err
		}
	}
	return nil
}

// Roots is where a search for descendants starts.
type Roots struct {
	Sources []provenance.Source
	// Revisions, each path@revision, are among the descendants themselves.
	Revisions []string
	// Sessions maps a session to a ledger number: all that it wrote after that.
	Sessions map[string]int64
}

// Descent gathers the revisions, of both branches, that come from some roots. It
// reads each once, and no other.
//
// It does not know what sessions have read (see Origin.Read), so the caller adds
// as roots the sessions that read a root or a revision found.
type Descent struct {
	store *Store
	q     db.Querier
	found map[string]*row
	// since has, for each origin, the ledger number after which it was followed.
	since map[string]int64
}

// NewDescent returns one that has found nothing.
func (s *Store) NewDescent(q db.Querier) *Descent {
	return &Descent{store: s, q: q, found: map[string]*row{}, since: map[string]int64{}}
}

// Add finds what the roots select, and all that was built on that, however
// remotely. It returns those that it had not found before, as path@revision.
func (d *Descent) Add(ctx context.Context, roots Roots) (fresh []string, err error) {
	take := func(rows ...*row) {
		for _, r := range rows {
			if ref := r.revision().Ref(); d.found[ref] == nil {
				d.found[ref], fresh = r, append(fresh, ref)
			}
		}
	}
	for _, ref := range roots.Revisions {
		r, err := rowByRef(ctx, d.q, ref)
		if err != nil {
			return nil, err
		}
		take(r)
	}
	starts := map[string]int64{}
	for _, source := range roots.Sources {
		starts[string(source)] = 0
	}
	for session, after := range roots.Sessions {
		starts[writerPrefix+session] = after
	}
	for origin, after := range starts {
		rows, err := d.follow(ctx, origin, after)
		if err != nil {
			return nil, err
		}
		take(rows...)
	}
	for next := 0; next < len(fresh); next++ {
		rows, err := d.follow(ctx, fresh[next], 0)
		if err != nil {
			return nil, err
		}
		take(rows...)
	}
	return fresh, nil
}

// follow returns the revisions with an edge from origin, made after a ledger
// number, that it has not returned for that origin before.
func (d *Descent) follow(ctx context.Context, origin string, after int64) ([]*row, error) {
	through, followed := d.since[origin]
	if !followed {
		through = current
	}
	if after >= through {
		return nil, nil
	}
	d.since[origin] = after
	return db.All(ctx, d.q, scanRow, `SELECT `+rowColumns+` FROM wiki_edges e CROSS JOIN wiki_revisions r
		WHERE e.workspace = $1 AND e.origin = $2 AND e.seq > $3 AND e.seq <= $4
		AND r.workspace = $1 AND r.branch = e.branch AND r.path = e.path AND r.seq = e.seq`, origin, after, through)
}

// Revisions returns all that was found, oldest first.
func (d *Descent) Revisions(ctx context.Context) ([]Revision, error) {
	return d.store.revisions(ctx, d.q, slices.SortedFunc(maps.Values(d.found), func(a, b *row) int {
		return cmp.Or(cmp.Compare(a.seq, b.seq), cmp.Compare(a.branch, b.branch), cmp.Compare(a.file, b.file))
	}))
}
