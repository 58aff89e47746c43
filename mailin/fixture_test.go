package mailin

import (
	"fmt"
	"log/slog"
	"os"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"chiusa/extractor"
	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
	"chiusa/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main(extractor.Program())
	os.Exit(m.Run())
}

func newStore(t *testing.T) *Store { return storeIn(t, dbtest.Open(t, db.Mail)) }

func storeIn(t *testing.T, scope db.Scope) *Store {
	pool := extractor.NewPool(extractor.Options{NoSandbox: runtime.GOOS != "linux"})
	t.Cleanup(pool.Close)
	return New(scope, pool, Options{Log: slog.New(slog.DiscardHandler), Pause: time.Millisecond, Poll: 50 * time.Millisecond})
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

var firstDay = time.Date(2024, 3, 1, 9, 0, 0, 0, time.UTC)

// letter returns a message written some hours after firstDay. Headers given
// replace the usual ones.
func letter(hour int, subject, body string, headers ...string) []byte {
	for _, usual := range []string{
		"From: Bea Rossi <bea@example.com>", "To: ada@example.org", "Subject: " + subject,
		"Date: " + firstDay.Add(time.Duration(hour)*time.Hour).Format(time.RFC1123Z),
		fmt.Sprintf("Message-ID: <%d@example.com>", hour), "Content-Type: text/plain; charset=utf-8",
	} {
		name, _, _ := strings.Cut(usual, " ")
		if !slices.ContainsFunc(headers, func(h string) bool { return strings.HasPrefix(h, name) }) {
			headers = append(headers, usual)
		}
	}
	return []byte(strings.ReplaceAll(strings.Join(headers, "\n")+"\n\n"+body+"\n", "\n", "\r\n"))
}

// subjects lists every page.
func subjects(t *testing.T, s *Store, f Filter) (all []string) {
	t.Helper()
	for {
		page, err := s.List(t.Context(), f)
		if err != nil {
			t.Fatalf("List(%+v): %v", f, err)
		}
		for _, m := range page.Messages {
			all = append(all, m.Card.Subject)
		}
		if f.Cursor = page.Next; page.Next == "" {
			return all
		}
	}
}

func wantSubjects(t *testing.T, s *Store, f Filter, want ...string) {
	t.Helper()
	if got := subjects(t, s, f); !slices.Equal(got, want) {
		t.Errorf("List(%+v) = %q, want %q", f, got, want)
	}
}
