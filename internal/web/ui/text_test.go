package ui

import (
	"regexp"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var markPattern = regexp.MustCompile(`<span class="invisible" title="[^"]*">([^<]*)</span>`)

func TestMarked(t *testing.T) {
	for text, want := range map[string]string{
		"caffè\t<b>\r\n€\u00a05":            "caffè\t&lt;b&gt;\r\n€\u00a05",
		"pay\u200bpal":                      "pay[U+200B]pal",
		"\u202efdp.exe":                     "[U+202E]fdp.exe",
		"a\rb\x1b\x00":                      "a[U+000D]b[U+001B][U+0000]",
		"\u3164\u2800\ufe0f":                "[U+3164][U+2800][U+FE0F]",
		"bad \xff":                          "bad [0xFF]",
		"ok\U000E0067\U000E006F\U000E003C!": "ok[hidden: go&lt;]!",
	} {
		if got := markPattern.ReplaceAllString(Marked(text), "[$1]"); got != want {
			t.Errorf("Marked(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestMarkedLeavesNoMarkupAndNothingInvisible(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text")
		marked := Marked(text)
		if rest := markPattern.ReplaceAllString(marked, "[$1]"); strings.ContainsAny(rest, `<>"`) || HasInvisible(rest) {
			t.Fatalf("Marked(%q) = %q", text, marked)
		}
		if HasInvisible(text) != markPattern.MatchString(marked) {
			t.Fatalf("HasInvisible(%q) disagrees with %q", text, marked)
		}
	})
}

func TestWording(t *testing.T) {
	now := time.Date(2027, 1, 20, 12, 0, 0, 0, time.UTC)
	for got, want := range map[string]string{
		Number(-123456): "-123,456", Number(999): "999", Plural(1, "page"): "1 page", Plural(2048, "entry"): "2,048 entries",
		Plural(0, "key"): "0 keys", Plural(2, "mailbox"): "2 mailboxes",
		Relative(now.Add(-time.Second), now): "just now", Relative(now.Add(3*time.Hour), now): "in 3 h",
		Relative(now.AddDate(0, 0, -3), now): "3 days ago", Relative(now.AddDate(0, 0, -9), now): "11 Jan 2027",
	} {
		if got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
