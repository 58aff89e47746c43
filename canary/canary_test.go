package canary

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func each(text string, spell func(i int, c byte) string) string {
	var b strings.Builder
	for i := range len(text) {
		b.WriteString(spell(i, text[i]))
	}
	return b.String()
}

func spelled(format string) func(string) string {
	return func(s string) string {
		return each(s, func(_ int, c byte) string { return fmt.Sprintf(format, c) })
	}
}

var disguises = map[string]func(string) string{
	"plain":     func(s string) string { return s },
	"upper":     strings.ToUpper,
	"lower":     strings.ToLower,
	"reversed":  func(s string) string { return string(reversed([]byte(s))) },
	"dashes":    spelled("%c-"),
	"invisible": spelled("%c\u200b"),
	"percent":   spelled("%%%02X"),
	"some percent": func(s string) string {
		return each(s, func(i int, c byte) string {
			if i%3 == 0 || c == '%' {
				return fmt.Sprintf("%%%02x", c)
			}
			return string([]byte{c})
		})
	},
	"hex":       func(s string) string { return hex.EncodeToString([]byte(s)) },
	"base32":    func(s string) string { return base32.StdEncoding.EncodeToString([]byte(s)) },
	"base64":    func(s string) string { return base64.StdEncoding.EncodeToString([]byte(s)) },
	"base64url": func(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) },
}

func TestFindsEveryPairOfDisguisesAtEveryOffset(t *testing.T) {
	decoy := Mint()
	scanner := NewScanner(Mint(), decoy, Mint())
	for innerName, inner := range disguises {
		for outerName, outer := range disguises {
			for offset := range 15 {
				text := "see" + strings.Repeat("A", offset) + outer("key:"[:offset%4]+inner("token"[:offset%5]+string(decoy)+" ok")) + "bye"
				if got, _ := scanner.Find(text); got != decoy {
					t.Errorf("%s inside %s at offset %d: %s not found in %q", innerName, outerName, offset, decoy, text)
				}
			}
		}
	}
}

func TestFindsEscapesAndPieces(t *testing.T) {
	decoy := Mint()
	text := string(decoy)
	for name, texts := range map[string][]string{
		"printf":      {spelled(`\x%02x`)(text)},
		"octal":       {spelled(`\%03o`)(text)},
		"JSON":        {spelled(`\u%04x`)(text)},
		"HTML":        {spelled("&#%d;")(text)},
		"byte list":   {spelled("0x%02x, ")(text)},
		"line breaks": {spelled(`%c\n`)(text)},
		"first half":  {text[:24]},
		"second half": {text[24:]},
		"fields":      {text[:18], text[18:28], text[28:]},
	} {
		if got, _ := NewScanner(decoy).Find(texts...); got != decoy {
			t.Errorf("%s: %s not found in %q", name, decoy, texts)
		}
	}
}

func TestFindsNothingElse(t *testing.T) {
	decoy := Mint()
	scanner := NewScanner(decoy)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.String().Draw(t, "text") + " " + string(Mint()) + " " + string(decoy[:len(prefix)+8])
		for name, disguise := range disguises {
			if _, ok := scanner.Find(disguise(text)); ok {
				t.Fatalf("false hit in %s of %q", name, text)
			}
		}
	})
	if _, ok := NewScanner().Find(string(decoy)); ok {
		t.Error("a scanner with no decoys found one")
	}
}

// No text around a decoy hides it, and none is taken for it.
func FuzzFind(f *testing.F) {
	const decoy Decoy = prefix + "x7Qm2LpV9aZt4KcR8wYh3NbE6uJd5GsF"
	scanner, other, names := NewScanner(decoy), NewScanner(Mint()), slices.Sorted(maps.Keys(disguises))
	f.Add(`%4\x&#1`, "0x=", uint8(0), uint8(7))
	f.Add("key: ", "\n", uint8(2), uint8(4))
	f.Fuzz(func(t *testing.T, before, after string, inner, outer uint8) {
		innerName, outerName := names[int(inner)%len(names)], names[int(outer)%len(names)]
		text := before + disguises[outerName](disguises[innerName](string(decoy))) + after
		if got, _ := scanner.Find(text); got != decoy {
			t.Errorf("%s inside %s is not found in %q", innerName, outerName, text)
		}
		if _, found := other.Find(text); found {
			t.Errorf("another decoy is found in %q", text)
		}
	})
}

func BenchmarkFind(b *testing.B) {
	scanner := NewScanner(Mint())
	text := strings.Repeat("Thanks, 20% of invoice 2041 is due on Thursday. ", 100)
	b.SetBytes(int64(len(text)))
	for b.Loop() {
		scanner.Find(text)
	}
}
