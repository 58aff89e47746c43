package session

import (
	"fmt"
	"slices"
	"testing"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
	"chiusa/internal/provenance"
)

// inTx gives the test helpers that fail it on any error.
func inTx(t *testing.T, test func(open func(root string) string, show func(string, provenance.Label), load func(string, ...string) State, tx *db.Tx)) {
	ctx := t.Context()
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	var entry int64
	check(dbtest.Open(t, db.Main).Write(ctx, func(tx *db.Tx) error {
		test(func(root string) string {
			id, err := Open(ctx, tx, "k_1", root)
			check(err)
			return id
		}, func(id string, label provenance.Label) {
			entry++
			check(Record(ctx, tx, id, entry, Source(label)))
		}, func(id string, others ...string) State {
			state, err := Load(ctx, tx, id, others...)
			check(err)
			return state
		}, tx)
		return nil
	}))
}

var stranger = provenance.Outside("mail:m_1")

func TestTaintWithinAKey(t *testing.T) {
	inTx(t, func(open func(string) string, show func(string, provenance.Label), load func(string, ...string) State, _ *db.Tx) {
		root := open("")
		reader, other := open(root), open(root)
		if label := load(reader).Label(); label.Level != provenance.Observed || label.Tainted() {
			t.Errorf("a new session writes as %+v", label)
		}
		show(reader, stranger)
		if !load(reader).Tainted() || load(other).Tainted() {
			t.Error("taint must stay with the session that read")
		}
		if !load(root).Tainted() || !load(other, reader).Tainted() {
			t.Error("a call that could be the reader's must be judged as tainted")
		}
		show(root, stranger)
		if !load(other).Tainted() || !load(open(root)).Tainted() {
			t.Error("a read with no session must taint them all")
		}
	})
}

func TestTrustedMailTaintsAndKeepsItsAuthority(t *testing.T) {
	inTx(t, func(open func(string) string, show func(string, provenance.Label), load func(string, ...string) State, _ *db.Tx) {
		id := open("")
		show(id, provenance.Label{Level: provenance.OrgVerified, Capabilities: provenance.CapabilitiesOf(provenance.PayInvoice), Sources: []provenance.Source{"mail:m_2"}})
		if state := load(id); !state.Tainted() || !state.Outside.Backs(provenance.PayInvoice) || state.Label().Level != provenance.Observed {
			t.Errorf("after trusted mail: %+v", state)
		}
		show(id, stranger)
		if state := load(id); state.Outside.Backs(provenance.PayInvoice) || state.Label().Level != provenance.Untrusted {
			t.Errorf("after a stranger's mail: %+v", state)
		}
	})
}

func TestLongSessionNamesItsLatestSources(t *testing.T) {
	inTx(t, func(open func(string) string, show func(string, provenance.Label), load func(string, ...string) State, _ *db.Tx) {
		id := open("")
		for i := range Recent + 10 {
			show(id, provenance.Outside(provenance.Mail.Source(fmt.Sprint(i))))
		}
		show(id, provenance.Outside("mail:0"))
		if state := load(id); len(state.Outside.Sources) != Recent || state.MoreSources != 10 || state.Outside.Sources[0] != "mail:0" {
			t.Errorf("%d sources from %s, and %d more", len(state.Outside.Sources), state.Outside.Sources[0], state.MoreSources)
		}
	})
}

func TestSessionKeepsTheTaintOfARootThatWasReset(t *testing.T) {
	inTx(t, func(open func(string) string, show func(string, provenance.Label), load func(string, ...string) State, tx *db.Tx) {
		old, fresh := open(""), open("")
		survivor := open(old)
		show(old, stranger)
		if err := Adopt(t.Context(), tx, Session{ID: survivor, Root: old}, fresh, 9); err != nil {
			t.Fatal(err)
		}
		if !slices.Contains(load(survivor).Outside.Sources, "mail:m_1") || !load(fresh).Tainted() || load(open(fresh)).Tainted() {
			t.Error("the survivor must stay tainted and count towards the key, and new sessions start clean")
		}
		if links, err := Readers(t.Context(), tx, ContextRef(old)); err != nil || len(links) != 1 || links[0].Ledger != 0 || links[0].Latest != 9 {
			t.Errorf("its link to the old root must cover all the time until now: %+v, %v", links, err)
		}
	})
}
