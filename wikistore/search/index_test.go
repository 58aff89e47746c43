package search

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"
)

func trusted(d *Document) bool { return !d.Untrusted }

func put(x *Index, path, text string) {
	x.Put(Document{ID: path, Path: path, Untrusted: strings.HasPrefix(path, "hidden")}, text)
}

func TestSearch(t *testing.T) {
	x := NewIndex()
	put(x, "a.md", "Invoices from the CAFÉ, 請求書")
	put(x, "invoice.md", "how we pay")
	for i := range 200 {
		put(x, "edited.md", fmt.Sprint("version", i))
	}
	for query, want := range map[string][]string{
		"invoice": {"invoice.md", "a.md"}, "cafe\u0301 AND (invoice*": {"a.md", "invoice.md"}, "cafe invoice": {"a.md"}, "請求": {"a.md"},
		"version199": {"edited.md"}, "version3": {}, "": {}, "md": {},
	} {
		if got := x.Search(ParseQuery(query), trusted, 10); !slices.Equal(got, want) {
			t.Errorf("Search(%q) = %q, want %q", query, got, want)
		}
	}
	if len(x.documents) > 100 {
		t.Errorf("3 pages take %d documents", len(x.documents))
	}
}

func TestHiddenDocumentsDoNotMoveTheRanking(t *testing.T) {
	for _, flood := range []string{"red", "blue"} {
		x := NewIndex()
		put(x, "1.md", "red red blue")
		put(x, "2.md", "red blue blue")
		for i := range 20 {
			put(x, fmt.Sprintf("hidden/%d.md", i), flood)
		}
		if got := x.Search(ParseQuery("red blue"), trusted, 10); !slices.Equal(got, []string{"1.md", "2.md"}) {
			t.Errorf("with hidden pages full of %q the order is %v", flood, got)
		}
	}
}

func FuzzSnippet(f *testing.F) {
	f.Add("due date", strings.Repeat("è due ", 99)+"the due\ndate is 請求書"+strings.Repeat("è", 200))
	f.Fuzz(func(t *testing.T, query, text string) {
		if got := ParseQuery(query).Snippet(text); !utf8.ValidString(got) || len(got) > snippetBytes+2*len("…") || strings.Contains(got, "\n") {
			t.Errorf("Snippet = %q", got)
		}
	})
}
