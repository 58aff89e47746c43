package ledger

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
	"chiusa/internal/provenance"
)

func write(t testing.TB, scope db.Scope, do func(*db.Tx) error) {
	t.Helper()
	if err := scope.Write(t.Context(), do); err != nil {
		t.Error(err)
	}
}

func add(t testing.TB, l *Ledger, scope db.Scope, record Record) {
	t.Helper()
	write(t, scope, func(tx *db.Tx) error {
		_, err := l.Append(t.Context(), tx, record)
		return err
	})
}

// sample has entries 1 to 3, a rotation as entry 4, and 5 to 7 under the new key.
func sample(t testing.TB) (*Ledger, db.Scope, []Key) {
	l, scope := New(), dbtest.Open(t, db.Main)
	for i := 1; i <= 7; i++ {
		if i == 4 {
			write(t, scope, func(tx *db.Tx) error {
				_, err := l.RotateKey(t.Context(), tx, "user:ada")
				return err
			})
			continue
		}
		add(t, l, scope, Record{
			Kind: Retrieve, Actor: "agent:triage", Session: fmt.Sprint("s_", i%2), Action: "mail_get",
			Label: provenance.Outside("mail:m_1"), Items: []Item{{"m_1", Digest("text")}},
		})
	}
	keys, err := l.Keys(t.Context(), scope)
	if err != nil || len(keys) != 2 {
		t.Fatalf("Keys = %v, %v", keys, err)
	}
	return l, scope, keys
}

func export(t testing.TB, l *Ledger, scope db.Scope) string {
	var out bytes.Buffer
	if err := l.Export(t.Context(), scope, &out); err != nil {
		t.Fatal(err)
	}
	return out.String()
}

func wantFault(t *testing.T, err error, want string) {
	t.Helper()
	if fault := new(Fault); !errors.As(err, &fault) || !strings.Contains(err.Error(), want) {
		t.Errorf("got %v, want a fault with %q", err, want)
	}
}

func TestListFilters(t *testing.T) {
	_, scope, _ := sample(t)
	for _, tt := range []struct {
		filter Filter
		want   []int64
	}{
		{Filter{Limit: 2}, []int64{7, 6}},
		{Filter{Before: 3}, []int64{2, 1}},
		{Filter{Session: "s_0"}, []int64{6, 2}},
		{Filter{Kind: Authorize, Actor: "user:ada", Action: "ledger.rotate_key"}, []int64{4}},
		{Filter{Kind: Retrieve, Before: 6, Limit: 2}, []int64{5, 3}},
		{Filter{Actor: "user:ada"}, []int64{4}},
		{Filter{Session: "s_0", Kind: Authorize}, nil},
		{Filter{Object: "none"}, nil},
	} {
		entries, err := New().List(t.Context(), scope, tt.filter)
		var got []int64
		for _, entry := range entries {
			got = append(got, entry.Seq)
		}
		if err != nil || !slices.Equal(got, tt.want) {
			t.Errorf("List(%+v) = %v, %v; want %v", tt.filter, got, err, tt.want)
		}
	}
}

func TestVerifyNamesChangedRows(t *testing.T) {
	const entries = ` ledger_entries `
	for _, tt := range []struct{ change, want string }{
		{`DELETE FROM` + entries + `WHERE workspace = $1 AND seq = 2`, "entry 2 was removed"},
		{`DELETE FROM` + entries + `WHERE workspace = $1 AND seq = 4`, "entry 4 was removed"},
		{`DELETE FROM` + entries + `WHERE workspace = $1 AND seq > 5`, "entry 6 and any after it were cut off"},
		{`UPDATE` + entries + `SET seq = 99 WHERE workspace = $1 AND seq = 2`, "entry 2 is out of order"},
		{`UPDATE` + entries + `SET actor = 'user:eve' WHERE workspace = $1 AND seq = 3`, "entry 3 was edited"},
		{`UPDATE` + entries + `SET payload = signature WHERE workspace = $1 AND seq = 5`, "entry 5 was edited"},
		{`UPDATE ledger_heads SET seq = 6 WHERE workspace = $1`, "head was edited"},
		{`DELETE FROM ledger_heads WHERE workspace = $1`, "head was removed"},
	} {
		l, scope, _ := sample(t)
		if chain, err := l.Verify(t.Context(), scope); err != nil || chain.Head.Seq != 7 {
			t.Fatalf("before the change: %v", err)
		}
		write(t, scope, func(tx *db.Tx) error { return tx.Exec(t.Context(), tt.change) })
		_, err := l.Verify(t.Context(), scope)
		wantFault(t, err, tt.want)
	}
}

func TestAppendDoesNotHealATruncation(t *testing.T) {
	l, scope, _ := sample(t)
	write(t, scope, func(tx *db.Tx) error {
		return tx.Exec(t.Context(), `DELETE FROM ledger_entries WHERE workspace = $1 AND seq = 7`)
	})
	add(t, l, scope, Record{Kind: Write})
	_, err := l.Verify(t.Context(), scope)
	wantFault(t, err, "entry 7 was removed")
}

func TestVerifyExport(t *testing.T) {
	l, scope, keys := sample(t)
	text := export(t, l, scope)
	windows := strings.ReplaceAll(text, "\n", "\r\n")
	utf16, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(windows)
	for _, key := range keys {
		for _, saved := range []string{text, strings.TrimSpace(text), "\ufeff" + windows + "\r\n", utf16} {
			if chain, err := VerifyExport(strings.NewReader(saved), key); err != nil || chain.Head.Seq != 7 {
				t.Errorf("with key %s: %v", key.ID, err)
			}
		}
	}
	_, _, others := sample(t)
	if _, err := VerifyExport(strings.NewReader(text), others[1]); err == nil {
		t.Error("another workspace's key verified the export")
	}
	lines := strings.SplitAfter(text, "\n")
	pick := func(order ...int) (picked string) {
		for _, i := range order {
			picked += lines[i]
		}
		return picked
	}
	for _, tt := range []struct{ text, want string }{
		{strings.Replace(text, `"s_0"`, `"s_9"`, 1), "entry 2 was edited"},
		{strings.Replace(text, `"seq":2`, `"seq":6`, 1), "entry 2 was edited"},
		{pick(0, 1) + strings.Replace(lines[2], "}\n", `,"entry":{}}`+"\n", 1), "entry 2 was edited"},
		{strings.Replace(text, `"default"`, `"other"`, 1), `entry 1 is of the workspace "default"`},
		{pick(0, 1, 3, 4, 5, 6, 7, 8), "entry 2 was removed"},
		{pick(0, 1, 3, 2, 4, 5, 6, 7, 8), "entry 2 is out of order"},
		{pick(0, 1, 2, 2, 3), "entry 2 is out of order"},
		{pick(0, 1, 2, 3, 4, 5), "entry 6 and any after it were cut off"},
		{pick(0, 1, 2, 3, 4, 5, 8), "entry 6 and any after it were cut off"},
		{pick(0, 1, 2) + lines[3][:150], "entry 3 was edited or truncated"},
		{text + lines[7], "goes on after its signed head"},
	} {
		_, err := VerifyExport(strings.NewReader(tt.text), keys[1])
		wantFault(t, err, tt.want)
	}
}

func TestTwoNodesKeepOneChain(t *testing.T) {
	config := dbtest.Config(t)
	var nodes sync.WaitGroup
	for range 2 {
		l, scope := New(), dbtest.OpenDB(t, config, db.Main).Workspace("default")
		nodes.Go(func() {
			for i := range 20 {
				add(t, l, scope, Record{Kind: Write})
				// A rotation that is rolled back must leave no trace in the cache.
				undo := errors.New("undo")
				_ = scope.Write(t.Context(), func(tx *db.Tx) error {
					if _, err := l.RotateKey(t.Context(), tx, "user:ada"); err != nil || i == 10 {
						return err
					}
					return undo
				})
			}
		})
	}
	nodes.Wait()
	chain, err := New().Verify(t.Context(), dbtest.OpenDB(t, config, db.Main).Workspace("default"))
	if err != nil || chain.Head.Seq != 42 || len(chain.Keys) != 3 {
		t.Fatalf("Verify = %+v, %v", chain, err)
	}
}

func TestParseKey(t *testing.T) {
	_, _, keys := sample(t)
	answer, _ := json.Marshal(keys[1])
	bare, _ := json.Marshal(keys[1].Public)
	for _, text := range []string{string(answer), string(bare), keys[1].SSH + "\r\n", "a " + keys[0].SSH + "\nb " + keys[1].SSH} {
		if key, err := ParseKey(text); err != nil || key.ID != keys[1].ID {
			t.Errorf("ParseKey(%q) = %v, %v", text, key.ID, err)
		}
	}
	if _, err := ParseKey("ssh-rsa AAAA"); err == nil {
		t.Error("text without a key was accepted")
	}
}

func FuzzParseKey(f *testing.F) {
	f.Add("ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAI" + strings.Repeat("A", 43) + " " + strings.Repeat("B", 43) + "=")
	f.Fuzz(func(t *testing.T, text string) {
		if key, err := ParseKey(text); err == nil {
			if again, err := ParseKey(key.SSH); err != nil || again.ID != key.ID {
				t.Errorf("%s is read back as %s, %v", key.SSH, again.SSH, err)
			}
		}
	})
}

func FuzzVerifyExport(f *testing.F) {
	l, scope, keys := sample(f)
	f.Add(export(f, l, scope))
	f.Fuzz(func(t *testing.T, text string) {
		if chain, err := VerifyExport(strings.NewReader(text), keys[1]); err == nil && chain.Head.Seq != 7 {
			t.Errorf("accepted a chain that ends at %d", chain.Head.Seq)
		}
	})
}
