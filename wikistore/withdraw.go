package wikistore

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/internal/provenance"
)

func setOf[T comparable](items []T) map[T]bool {
	set := make(map[T]bool, len(items))
	for _, item := range items {
		set[item] = true
	}
	return set
}

// Withdrawal is what taking revisions back does to one page.
type Withdrawal struct {
	Path string `json:"path"`
	// Was is the revision that leaves main. Restored is the one whose text
	// returns, and empty if the page disappears.
	Was      string `json:"was"`
	Restored string `json:"restored,omitempty"`
	// Proposal holds Was's text. A dry run makes none.
	Proposal Proposal `json:"proposal,omitzero"`
}

type withdrawal struct{ was, restored *row }

func (w withdrawal) describe() Withdrawal {
	described := Withdrawal{Path: w.was.file, Was: w.was.revision().Ref()}
	if w.restored != nil {
		described.Restored = w.restored.revision().Ref()
	}
	return described
}

// PlanWithdrawal returns what Withdraw would do.
func (s *Store) PlanWithdrawal(ctx context.Context, q db.Querier, refs []string) ([]Withdrawal, error) {
	plan, _, err := s.planWithdrawal(ctx, q, refs)
	described := make([]Withdrawal, len(plan))
	for i, w := range plan {
		described[i] = w.describe()
	}
	return described, err
}

// planWithdrawal returns the pages that change, and the revisions to mark.
func (s *Store) planWithdrawal(ctx context.Context, q db.Querier, refs []string) (plan []withdrawal, marked []*row, err error) {
	affected, histories := setOf(refs), map[string][]*row{}
	for _, ref := range refs {
		path, _ := SplitRef(ref)
		histories[path] = nil
	}
	paths := slices.Sorted(maps.Keys(histories))
	for _, path := range paths {
		history, err := db.All(ctx, q, scanRow, selectRows+`AND r.branch = $2 AND r.path = $3 ORDER BY r.seq`, Main, path)
		if err != nil {
			return nil, nil, err
		}
		for _, r := range history {
			if affected[r.revision().Ref()] && !r.withdrawn {
				r.withdrawn, marked = true, append(marked, r)
			}
		}
		histories[path] = history
	}
	for _, path := range paths {
		history := histories[path]
		if len(history) == 0 || !affected[history[len(history)-1].revision().Ref()] {
			continue // only proposed, or written over since
		}
		w := withdrawal{was: history[len(history)-1]}
		if w.restored, err = s.lastSound(ctx, q, histories, history); err != nil {
			return nil, nil, err
		}
		if w.was.blob != "" || w.restored != nil {
			plan = append(plan, w)
		}
	}
	return plan, marked, nil
}

// lastSound returns the last revision that is not withdrawn, or nil if that is
// a deletion. It follows a rename back, unless the rename is undone too.
func (s *Store) lastSound(ctx context.Context, q db.Querier, histories map[string][]*row, history []*row) (*row, error) {
	for _, r := range slices.Backward(history) {
		switch {
		case !r.withdrawn && r.blob == "":
			return nil, nil
		case !r.withdrawn:
			return r, nil
		case r.born != r.seq:
			continue
		}
		if err := s.check(ctx, q, r); err != nil {
			return nil, err
		}
		path, _ := SplitRef(r.From)
		former := histories[path]
		if at := slices.IndexFunc(former, func(old *row) bool { return old.seq == r.seq }); r.Act == ActRename && at > 0 &&
			former[at].blob == "" && !former[at].withdrawn {
			return s.lastSound(ctx, q, histories, former[:at])
		}
	}
	return nil, nil
}

// Withdraw takes revisions back: pass it all that a Descent found. A page
// whose current revision is among them returns to its last that is not, or
// disappears, and its text becomes an untrusted proposal. History is kept.
// Revisions on the quarantine branch are where they belong already.
func (s *Store) Withdraw(ctx context.Context, tx *db.Tx, by string, refs []string) ([]Withdrawal, error) {
	plan, marked, err := s.planWithdrawal(ctx, tx, refs)
	if err != nil {
		return nil, err
	}
	for _, r := range marked {
		err := tx.Exec(ctx, `UPDATE wiki_revisions SET withdrawn = true WHERE workspace = $1 AND branch = $2 AND path = $3 AND seq = $4`, Main, r.file, r.seq)
		if err != nil {
			return nil, err
		}
	}
	done := make([]Withdrawal, len(plan))
	if len(plan) == 0 {
		return done, nil
	}
	d := deed{act: ActWithdraw, subject: "Withdraw " + countPages(len(plan), plan[0].was.file), record: ledger.Record{Kind: ledger.Authorize, Actor: by}}
	var proposals []proposed
	for _, w := range plan {
		back, held, err := s.takeBack(ctx, tx, by, w)
		if err != nil {
			return nil, err
		}
		d.changes, proposals = append(d.changes, back, held), append(proposals, proposed{&held.row, Open, "", true})
	}
	saved, err := s.commitProposals(ctx, tx, d, proposals...)
	for i, proposal := range saved {
		done[i] = plan[i].describe()
		done[i].Proposal = proposal
	}
	return done, err
}

// takeBack returns the change to main and the proposal that would redo it.
func (s *Store) takeBack(ctx context.Context, tx *db.Tx, by string, w withdrawal) (back, held *change, err error) {
	if err := s.load(ctx, tx, w.was); err != nil {
		return nil, nil, err
	}
	stamp := w.was.carried()
	stamp.Level, stamp.Capabilities, stamp.PromotedBy = provenance.Untrusted, 0, ""
	held = put(Quarantine, db.NewID("p")+"/"+w.was.file, w.was.text(), stamp, nil)
	held.Terms = Terms{Reason: Revoked, Deletes: w.was.Deleted}
	if w.restored == nil {
		return remove(w.was, Provenance{Author: by}), held, nil
	}
	if err := s.load(ctx, tx, w.restored); err != nil {
		return nil, nil, err
	}
	back = put(Main, w.was.file, w.restored.text(), w.restored.carried(), w.was)
	back.From, held.Terms.Base = w.restored.revision().Ref(), w.restored.revision().Ref()
	if w.was.Deleted {
		back.replaces = nil
	}
	return back, held, nil
}

func countPages(n int, only string) string {
	if n == 1 {
		return only
	}
	return fmt.Sprintf("%d pages", n)
}
