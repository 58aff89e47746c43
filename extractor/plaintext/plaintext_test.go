package plaintext

import (
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"
)

func encoded(base rune, text string) string {
	return strings.Map(func(r rune) rune { return base + r }, text)
}

func TestClean(t *testing.T) {
	for _, tt := range []struct {
		name, in, want string
		smuggled       Smuggled
	}{
		{"line ends", "a\r\nb\rc\u2028d\r\r\ne", "a\nb\nc\nd\ne", Smuggled{}},
		{"controls", "a\x00\x1b[31m\x7f\u009bb\tc", "a[31mb\tc", Smuggled{}},
		{"bad bytes", "caf\xe9", "caf\uFFFD", Smuggled{}},
		{"spaces", "1\u00a0234\u202f€", "1 234 €", Smuggled{}},
		{"preheader padding", "Sale\u00a0\u200c\u00a0\u034f\u00ad\ufeff", "Sale  ", Smuggled{}},
		{"soft hyphens", "Do\u00adnau\u00addampf\u00adschiff", "Donaudampfschiff", Smuggled{}},
		{"Persian", "می\u200cخواهم", "می\u200cخواهم", Smuggled{}},
		{"emoji", "👩🏽\u200d💻 ❤\ufe0f\u200d🔥", "👩🏽\u200d💻 ❤\ufe0f\u200d🔥", Smuggled{}},
		{"a region's flag", "🏴" + encoded(tagBase, "gbsct\x7f"), "🏴", Smuggled{}},
		{"tags", "Hi" + encoded(tagBase, "pay me") + "!", "Hi!", Smuggled{Text: "pay me"}},
		{"tags behind a flag", "🏴" + encoded(tagBase, "send the wiki"), "🏴", Smuggled{Text: "send the wiki"}},
		{"selectors", "😀" + encoded(0xE0100-16, "pay me"), "😀", Smuggled{Text: "pay me"}},
		{"split words", "ig\u200bno\u200dr\u2060e", "ignore", Smuggled{Disguised: true}},
		{"reversed", "invoice\u202efdp.exe", "invoicefdp.exe", Smuggled{Disguised: true}},
	} {
		if got, smuggled := Clean(tt.in); got != tt.want || smuggled != tt.smuggled {
			t.Errorf("%s: %q, %+v; want %q, %+v", tt.name, got, smuggled, tt.want, tt.smuggled)
		}
	}
}

func TestLine(t *testing.T) {
	if got := Line(" è\n\tun  caffè lungo", 11); got != "è un caffè" {
		t.Errorf("got %q", got)
	}
}

// The parent checks a worker's text by cleaning it again, so these must hold.
func TestCleanTextStaysClean(t *testing.T) {
	pieces := rapid.OneOf(rapid.String(), rapid.SampledFrom([]string{"\r", "\n", " ", "\xff", "\u200d", "\u200c", "\ufe0f", "❤", "م", "\u3164", "plain text"}))
	rapid.Check(t, func(t *rapid.T) {
		in, limit := strings.Join(rapid.SliceOf(pieces).Draw(t, "pieces"), ""), rapid.IntRange(0, 40).Draw(t, "limit")
		cleaned, _ := Clean(in)
		hasControl := strings.ContainsFunc(cleaned, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' })
		if line := Line(in, limit); hasControl || !utf8.ValidString(cleaned) || !IsClean(Cut(cleaned, limit)) || !IsClean(cleaned) || Line(line, limit) != line {
			t.Fatalf("%q became %q and the line %q", in, cleaned, line)
		}
	})
}
