package db_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
)

const counter db.Setting[int] = "counter"

func TestWritersOfTwoProcessesTakeTurns(t *testing.T) {
	ctx, config := t.Context(), dbtest.Config(t)
	var writers sync.WaitGroup
	var scope db.Scope
	for range 2 {
		scope = dbtest.OpenDB(t, config, db.Main).Workspace("a")
		for range 20 {
			scope := scope
			writers.Go(func() {
				err := scope.Write(ctx, func(tx *db.Tx) error {
					n, err := counter.Get(ctx, tx)
					return errors.Join(err, counter.Put(ctx, tx, n+1))
				})
				if err != nil {
					t.Error(err)
				}
			})
		}
	}
	writers.Wait()
	if n, err := counter.Get(ctx, scope); n != 40 || err != nil {
		t.Errorf("40 increments gave %d, %v", n, err)
	}
}

func TestFailedWriteStoresNothing(t *testing.T) {
	ctx, scope, failure := t.Context(), dbtest.Open(t, db.Main), errors.New("no")
	err := scope.Write(ctx, func(tx *db.Tx) error {
		tx.OnCommit(func() { t.Error("OnCommit ran") })
		return errors.Join(counter.Put(ctx, tx, 1), failure)
	})
	if n, _ := counter.Get(ctx, scope); n != 0 || !errors.Is(err, failure) {
		t.Errorf("counter = %d, error = %v", n, err)
	}
}

func TestScopeIsBoundToItsWorkspace(t *testing.T) {
	ctx, database := t.Context(), dbtest.OpenDB(t, dbtest.Config(t), db.Main)
	a, b := database.Workspace("a"), database.Workspace("b")
	if err := a.Write(ctx, func(tx *db.Tx) error { return counter.Put(ctx, tx, 7) }); err != nil {
		t.Fatal(err)
	}
	if n, err := counter.Get(ctx, b); n != 0 || err != nil {
		t.Errorf("b reads %d, %v", n, err)
	}
	if _, err := db.Values[string](ctx, b, `SELECT name FROM settings WHERE name <> $10`); err == nil || !strings.Contains(err.Error(), "workspace") {
		t.Errorf("a query that names no workspace gave %v", err)
	}
	if _, err := b.Unseal(a.Seal([]byte("password"))); !errors.Is(err, db.ErrWrongSecretKey) {
		t.Errorf("b opened a's secret: %v", err)
	}
}

func TestListsAndTimesOnBothEngines(t *testing.T) {
	ctx, scope := t.Context(), dbtest.Open(t, db.Main)
	for _, list := range [][]string{{"a", `"b`}, {}, nil} {
		got, err := db.Values[string](ctx, scope, `SELECT value FROM json_each($2) WHERE $1 <> ''`, db.JSON(list))
		if err != nil || !slices.Equal(got, list) {
			t.Errorf("json_each(%q) = %q, %v", list, got, err)
		}
	}
	for _, want := range []time.Time{{}, time.UnixMilli(1_800_000_000_123)} {
		got, err := db.One(ctx, scope, func(row db.Row) (at time.Time, err error) {
			err = row.Scan(db.Time(&at))
			return at, err
		}, `SELECT CAST($2 AS BIGINT) WHERE $1 <> ''`, want)
		if err != nil || !got.Equal(want) {
			t.Errorf("%v came back as %v, %v", want, got, err)
		}
	}
}

func TestLeaseHasOneHolder(t *testing.T) {
	ctx, config := t.Context(), dbtest.Config(t)
	one, two := dbtest.OpenDB(t, config, db.Main), dbtest.OpenDB(t, config, db.Main)
	nothing := func(context.Context) error { return nil }
	err := one.Workspace("a").TryHold(ctx, "sync", func(ctx context.Context) error {
		for _, rival := range []*db.DB{one, two} {
			if err := rival.Workspace("a").TryHold(ctx, "sync", nothing); !errors.Is(err, db.ErrHeld) {
				t.Errorf("a second holder got %v", err)
			}
		}
		return two.Workspace("b").TryHold(ctx, "sync", nothing)
	})
	if err := errors.Join(err, two.Workspace("a").Hold(ctx, "sync", nothing)); err != nil {
		t.Error(err)
	}
}

func TestNewerFormatIsRefused(t *testing.T) {
	ctx, config := t.Context(), dbtest.Config(t)
	err := dbtest.OpenDB(t, config, db.Main).Global().Write(ctx, func(tx *db.Tx) error {
		return tx.Exec(ctx, `INSERT INTO migrations_main (version_id, is_applied) VALUES (9999, true)`)
	})
	if err != nil {
		t.Fatal(err)
	}
	config.Schema = db.Main
	if _, err := db.Open(ctx, config); err == nil || !strings.Contains(err.Error(), "upgrade chiusa") {
		t.Errorf("Open = %v", err)
	}
}

func TestSecretKeyIsMadeOnceAndPrivate(t *testing.T) {
	path := filepath.Join(t.TempDir(), "secret.key")
	first, err1 := db.LoadSecretKey(path)
	second, err2 := db.LoadSecretKey(path)
	info, err3 := os.Stat(path)
	if err := errors.Join(err1, err2, err3); err != nil {
		t.Fatal(err)
	}
	if !slices.Equal(first, second) || info.Mode().Perm() != 0o600 {
		t.Errorf("same key: %v, mode: %v", slices.Equal(first, second), info.Mode())
	}
}
