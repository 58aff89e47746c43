package review

import (
	"errors"
	"slices"
	"testing"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
)

func put(t *testing.T, scope db.Scope, item Item) (queued Item) {
	t.Helper()
	err := scope.Write(t.Context(), func(tx *db.Tx) (err error) {
		queued, _, err = Put(t.Context(), tx, item)
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return queued
}

func TestQueueIsGroupedWithTheRiskiestFirst(t *testing.T) {
	scope := dbtest.Open(t, db.Main)
	for _, item := range []Item{
		{Ref: "ada's note", Correspondent: "ada", Thread: "a", Risk: Notable, Reason: "write"},
		{Ref: "bob's other thread", Correspondent: "bob", Thread: "b", Risk: Serious, Reason: "send"},
		{Ref: "bob's note", Correspondent: "bob", Thread: "c", Risk: Routine, Reason: "write"},
		{Ref: "bob's payment", Correspondent: "bob", Thread: "c", Risk: Critical, Reason: "send"},
	} {
		put(t, scope, item)
	}
	for filter, want := range map[Filter][]string{
		{}:                    {"bob's payment", "bob's note", "bob's other thread", "ada's note"},
		{Offset: 1, Limit: 2}: {"bob's note", "bob's other thread"},
		{Reason: "write"}:     {"ada's note", "bob's note"},
		{Offset: 9}:           nil,
	} {
		listing, err := Waiting(t.Context(), scope, filter)
		var got []string
		for _, item := range listing.Items {
			got = append(got, item.Ref)
		}
		if err != nil || !slices.Equal(got, want) || listing.Reasons["send"] != 2 {
			t.Errorf("%+v: %q, %v, %v", filter, got, listing.Reasons, err)
		}
	}
}

func TestSameContentIsOneItemAndNewContentANewID(t *testing.T) {
	ctx, scope := t.Context(), dbtest.Open(t, db.Main)
	first := put(t, scope, Item{Kind: Proposal, Ref: "p", Digest: "1", Title: "bad \x00\xff text"})
	again := put(t, scope, Item{Kind: Proposal, Ref: "p", Digest: "1"})
	changed := put(t, scope, Item{Kind: Proposal, Ref: "p", Digest: "2"})
	found, err := Get(ctx, scope, first.ID)
	backlog, _ := Count(ctx, scope)
	if err != nil || again.ID != first.ID || changed.ID != first.ID+"-2" || found.ID != changed.ID || backlog.Pending != 1 {
		t.Fatalf("ids %s %s %s, found %s, %d pending, %v", first.ID, again.ID, changed.ID, found.ID, backlog.Pending, err)
	}
	err = scope.Write(ctx, func(tx *db.Tx) error {
		if err := Close(ctx, tx, found, Approved, "user:ada", ""); err != nil {
			t.Fatal(err)
		}
		return Close(ctx, tx, found, Rejected, "user:bob", "")
	})
	if !errors.Is(err, ErrDecided) {
		t.Errorf("a second decision gave %v", err)
	}
}

func TestTheCountFollowsEveryMove(t *testing.T) {
	ctx := t.Context()
	err := dbtest.Open(t, db.Main).Write(ctx, func(tx *db.Tx) error {
		want := func(after string, pending int, err error) {
			t.Helper()
			if got, countErr := Count(ctx, tx); err != nil || countErr != nil || got.Pending != pending || got.Oldest.IsZero() != (pending == 0) {
				t.Errorf("after %s (%v): %+v, %v; want %d", after, err, got, countErr, pending)
			}
		}
		want("nothing", 0, nil)
		_, _, err := Put(ctx, tx, Item{Kind: Call, Ref: "a"})
		want("an item", 1, err)
		item, _, err := Put(ctx, tx, Item{Kind: Call, Ref: "a", Digest: "changed"})
		want("its replacement", 1, err)
		want("a rejection", 0, Close(ctx, tx, item, Rejected, "", ""))
		item.State = Rejected
		want("a move between fates", 0, Move(ctx, tx, item, Expired, "", ""))
		item.State = Expired
		want("reopening", 1, Reopen(ctx, tx, item, ""))
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
