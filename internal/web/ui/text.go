package ui

import (
	"fmt"
	"html"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/a-h/templ"
)

// Text renders text that somebody else wrote. Every character that a reader
// could not see is replaced by a visible mark, and the text's direction cannot
// spill into what surrounds it.
func Text(s string) templ.Component {
	return templ.Raw("<bdi>" + Marked(s) + "</bdi>")
}

// Marked returns s as escaped HTML, with a mark for each invisible character.
func Marked(s string) string {
	var out strings.Builder
	plain := 0 // where the text not yet written starts
	for i := 0; i < len(s); {
		r, size := utf8.DecodeRuneInString(s[i:])
		var mark string
		switch {
		case r == utf8.RuneError && size == 1:
			mark = fmt.Sprintf("0x%02X", s[i])
		case r == '\r' && strings.HasPrefix(s[i:], "\r\n"):
		case isTag(r):
			// Models read tag characters as the ASCII that they mirror, so spell a run out.
			var hidden []rune
			for size = 0; isTag(r); r, _ = utf8.DecodeRuneInString(s[i+size:]) {
				hidden = append(hidden, r-tagBase)
				size += utf8.RuneLen(r)
			}
			mark = "hidden: " + string(hidden)
		case invisible(r):
			mark = fmt.Sprintf("U+%04X", r)
		}
		if mark != "" {
			out.WriteString(html.EscapeString(s[plain:i]))
			out.WriteString(`<span class="invisible" title="Invisible in ordinary display">` + html.EscapeString(mark) + `</span>`)
			plain = i + size
		}
		i += size
	}
	out.WriteString(html.EscapeString(s[plain:]))
	return out.String()
}

// HasInvisible reports whether Text would mark anything in s.
func HasInvisible(s string) bool {
	return !utf8.ValidString(s) || strings.ContainsFunc(strings.ReplaceAll(s, "\r\n", "\n"), invisible)
}

const tagBase = 0xE0000

func isTag(r rune) bool { return r >= tagBase+' ' && r <= tagBase+'~' }

func invisible(r rune) bool {
	switch {
	case r == '\n', r == '\t', r == '\u00a0', r == '\u202f', r == '\u3000':
		return false // ordinary spacing in some language
	case r < utf8.RuneSelf:
		return r < ' ' || r == 0x7f
	}
	const brailleBlank = 0x2800
	return r == brailleBlank || unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Z,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point, unicode.Noncharacter_Code_Point)
}
