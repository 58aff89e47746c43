package mailin

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
	"chiusa/mailin/index"
)

func TestSearch(t *testing.T) {
	s := newStore(t)
	for _, raw := range [][]byte{
		letter(3, "cafe", "Ci vediamo al Caffè Müller, in der Straße. Invoice INV-2024/17 is due."),
		letter(1, "due", "The due invoice is attached. NEAR the door, OR not.", "From: José Núñez <jose@billing.acme.example>"),
		letter(2, "tokyo", "東京都の請求書です", "From: \"jose@billing.acme.example\" <mallory@example.net>"),
	} {
		must(s.Add(t.Context(), raw))
	}
	for _, tt := range []struct {
		filter Filter
		want   string
	}{
		{Filter{}, "cafe tokyo due"},
		{Filter{Query: "INVOICE", Limit: 1}, "cafe due"},
		{Filter{Query: "caffe MULLER strasse"}, "cafe"},
		{Filter{Query: "caffe\u0300"}, "cafe"},
		{Filter{Query: "due invoice"}, "cafe due"},
		{Filter{Query: `"due invoice"`}, "due"},
		{Filter{Query: `“due invoice”`}, "due"},
		{Filter{Query: `"due invoice`}, "cafe due"},
		{Filter{Query: `"cafe bea"`}, ""}, // the subject and the sender are not one phrase
		{Filter{Query: "inv-2024/17"}, "cafe"},
		{Filter{Query: "inv-17"}, ""},
		{Filter{Query: "NEAR OR not"}, "due"},
		{Filter{Query: "invoice* -door ^the"}, "due"},
		{Filter{Query: "'; DROP TABLE messages; --"}, ""},
		{Filter{Query: "%\x00\xff"}, ""},
		{Filter{Query: "請求書"}, "tokyo"},
		{Filter{Query: "書請"}, ""},
		{Filter{From: "JOSE@billing.acme.example"}, "due"},
		{Filter{From: "José <jose@billing.acme.example>"}, "due"},
		{Filter{From: "@acme.example"}, "due"},
		{Filter{From: "nunez"}, "due"},
		{Filter{From: "invoice"}, ""},
		{Filter{From: "bea", Query: "invoice"}, "cafe"},
		{Filter{Since: firstDay.Add(2 * time.Hour)}, "cafe tokyo"},
		{Filter{Since: firstDay.Add(2 * time.Hour), Query: "invoice"}, "cafe"},
		{Filter{Until: firstDay.Add(3 * time.Hour)}, "tokyo due"},
		{Filter{Until: firstDay.Add(3 * time.Hour), Query: "invoices", Limit: 1}, "due"},
		{Filter{Thread: "nonsense"}, ""},
		{Filter{Mailbox: "\x00"}, ""},
		{Filter{Kind: "personal", Query: "invoice"}, "cafe due"},
		{Filter{Kind: "bounce"}, ""},
	} {
		wantSubjects(t, s, tt.filter, strings.Fields(tt.want)...)
	}
	for _, f := range []Filter{{Cursor: "page2"}, {Cursor: "c_1_1x"}, {Limit: -1}, {Query: strings.Repeat("a ", MaxQuery)}} {
		if _, err := s.List(t.Context(), f); !errors.Is(err, ErrBadFilter) {
			t.Errorf("List(%.40v) = %v, want ErrBadFilter", f, err)
		}
	}
}

func TestSearchByRecipientAndByWhatTheCardShows(t *testing.T) {
	s := newStore(t)
	must(s.Add(t.Context(), letter(1, "bill", "Please pay invoice 2041 of € 1.284,50 by 4 January 2027 to IBAN IT60 X054 2811 1010 0000 0123 456.", "Cc: Zoë Ledger <books@firm.example>")))
	must(s.Add(t.Context(), letter(2, "other", "Ask Zoe Ledger, books@firm.example.", "From: books@firm.example")))
	for _, f := range []Filter{
		{To: "Books@firm.example"}, {To: "@firm.example"}, {To: "zoe"},
		{Query: "1284.50"}, {Query: "1.284,50"}, {Query: "IT60X0542811101000000123456"}, {Query: "IT60 X054 2811"},
	} {
		wantSubjects(t, s, f, "bill")
	}
	wantSubjects(t, s, Filter{From: "books@firm.example"}, "other")
	wantSubjects(t, s, Filter{To: "--"})
}

func TestAnOutdatedIndexIsMadeAgain(t *testing.T) {
	s := newStore(t)
	var messages []Message
	for i := range 20 { // enough for a merge
		messages = append(messages, must(s.Add(t.Context(), letter(i, fmt.Sprint("n", i), fmt.Sprint("hello boxes w", i%10)))))
	}
	if err := s.db.Write(t.Context(), func(tx *db.Tx) error {
		return errors.Join(tx.Exec(t.Context(), `DELETE FROM mail_blocks WHERE workspace = $1`),
			tx.Exec(t.Context(), `UPDATE mail_segments SET outdated = TRUE WHERE workspace = $1`),
			index.Remove(t.Context(), tx, []int64{messages[13].seq}))
	}); err != nil {
		t.Fatal(err)
	}
	upgraded := storeIn(t, s.db)
	for i := 20; i < 30; i++ { // merged with outdated segments
		must(upgraded.Add(t.Context(), letter(i, fmt.Sprint("n", i), fmt.Sprint("hello boxes w", i%10))))
	}
	wantSubjects(t, upgraded, Filter{Query: "box w3"}, "n23", "n3")
	if again := must(upgraded.Get(t.Context(), messages[3].ID)); again.seq != messages[3].seq {
		t.Error("a message got a new number, so jobs would take it for new")
	}
}

func TestCursorIsStableWhileMailArrives(t *testing.T) {
	for _, query := range []string{"", "hello"} {
		s := newStore(t)
		for i := range 5 {
			must(s.Add(t.Context(), letter(1, fmt.Sprint("same second ", i), "hello")))
		}
		first := must(s.List(t.Context(), Filter{Query: query, Limit: 2}))
		must(s.Add(t.Context(), letter(9, "newer", "hello")))
		wantSubjects(t, s, Filter{Query: query, Limit: 2, Cursor: first.Next}, "same second 2", "same second 1", "same second 0")
	}
}

func TestHandled(t *testing.T) {
	s := newStore(t)
	done := must(s.Add(t.Context(), letter(1, "done", "hello")))
	must(s.Add(t.Context(), letter(2, "open", "hello")))
	if err := s.MarkHandled(t.Context(), done.ID, true); err != nil {
		t.Fatal(err)
	}
	if again := must(s.Add(t.Context(), letter(1, "done", "hello"))); !again.Handled || must(s.Count(t.Context())) != 2 {
		t.Error("adding a message again changed the store")
	}
	wantSubjects(t, s, Filter{Unhandled: true}, "open")
	wantSubjects(t, s, Filter{Unhandled: true, Query: "hello"}, "open")
	for _, id := range []string{"m_00000000000000000000", "", "m_\x00"} {
		if err := s.MarkHandled(t.Context(), id, true); !errors.Is(err, ErrNoMessage) {
			t.Errorf("MarkHandled(%q) = %v", id, err)
		}
	}
}

func TestWorkspacesAreApart(t *testing.T) {
	database := dbtest.OpenDB(t, dbtest.Config(t), db.Mail)
	ours, theirs := storeIn(t, database.Workspace("ours")), storeIn(t, database.Workspace("theirs"))
	secret := must(theirs.Add(t.Context(), letter(1, "theirs", "merger")))
	must(ours.Add(t.Context(), letter(2, "ours", "lunch")))
	wantSubjects(t, ours, Filter{}, "ours")
	wantSubjects(t, ours, Filter{Query: "merger"})
	if _, err := ours.Text(t.Context(), secret.ID); !errors.Is(err, ErrNoMessage) {
		t.Errorf("Text of another workspace's message: %v", err)
	}
	if text := must(theirs.Text(t.Context(), secret.ID)); strings.TrimSpace(text.Text) != "merger" || text.Card.Thread != secret.Thread || text.Headers.MessageID != "1@example.com" {
		t.Errorf("Text = %+v", text)
	}
}

func sqlitePlan(t *testing.T, s *Store, query string, args ...any) string {
	if s.db.Dialect() != db.SQLite {
		t.Skip("PostgreSQL plans by its statistics")
	}
	return strings.Join(must(db.All(t.Context(), s.db, func(row db.Row) (step string, err error) {
		err = row.Scan(new(int), new(int), new(int), &step)
		return step, err
	}, "EXPLAIN QUERY PLAN "+query, args...)), "; ")
}

func TestListingsUseTheirIndexes(t *testing.T) {
	s := newStore(t)
	for filter, want := range map[Filter]string{
		{}:                                   "messages_by_time",
		{Unhandled: true}:                    "messages_unhandled",
		{Unread: true}:                       "messages_unread",
		{Flagged: true}:                      "messages_flagged",
		{Direction: Outgoing}:                "messages_sent_by_time",
		{Thread: "t_1", Direction: Outgoing}: "(thread=?",
		{Thread: "t_1", Unread: true}:        "messages_by_thread",
		{Label: "todo"}:                      "messages_labelled",
		{Thread: "t_1"}:                      "messages_by_thread",
		{Thread: "t_1", Unhandled: true}:     "messages_by_thread",
	} {
		query, args := newestQuery(filter, index.End(), DefaultLimit)
		if plan := sqlitePlan(t, s, query, args...); !strings.Contains(plan, want) || strings.Contains(plan, "TEMP B-TREE") {
			t.Errorf("%+v: %s; want %s", filter, plan, want)
		}
	}
}

// FuzzQuery: whatever is typed as a query would find a message that says just that.
func FuzzQuery(f *testing.F) {
	f.Add(`Caffè "due invoice" INV-2024/17 “請求書` + "\xff")
	f.Fuzz(func(t *testing.T, query string) {
		text := index.AppendWords(nil, query)
		words, phrases := parseQuery(query)
		if !slices.Equal(words, text) {
			t.Errorf("%q has the words %v as a query, and %v as a text", query, words, text)
		}
		for _, phrase := range phrases {
			if !index.HasPhrase(text, phrase) {
				t.Errorf("%q lacks its own phrase %v", query, phrase)
			}
		}
	})
}
