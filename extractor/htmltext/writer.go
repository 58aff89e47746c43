package htmltext

import "strings"

const noBreakSpace = "\u00a0"

// A writer lays text out in lines. It holds back spaces and line breaks until
// more text comes, so they never pile up and the text never ends with them.
type writer struct {
	out    []byte
	breaks int
	gap    byte
}

func (w *writer) String() string { return string(w.out) }

func (w *writer) space(gap byte) {
	if w.gap != '\t' {
		w.gap = gap
	}
}

func (w *writer) lines(n int) { w.breaks = max(w.breaks, n) }

func (w *writer) lineBreak() { w.breaks = min(w.breaks+1, 2) }

func (w *writer) write(s string, preformatted bool, quotes uint8) {
	for i := 0; i < len(s); {
		switch {
		case s[i] == '\n' && preformatted:
			w.lineBreak()
			i++
		case isSpace(s[i]):
			w.space(' ')
			i++
		case strings.HasPrefix(s[i:], noBreakSpace):
			w.space(' ')
			i += len(noBreakSpace)
		default:
			// Take words with the single spaces between them in one piece.
			end := i + 1
			for end < len(s) && (startsWord(s[end]) || s[end] == ' ' && end+1 < len(s) && startsWord(s[end+1])) {
				end++
			}
			w.settle(quotes)
			w.out, i = append(w.out, s[i:end]...), end
		}
	}
}

func startsWord(c byte) bool { return c > ' ' && c != noBreakSpace[0] }

// settle writes what was held back.
func (w *writer) settle(quotes uint8) {
	switch {
	case w.breaks > 0 || len(w.out) == 0:
		if len(w.out) > 0 {
			w.out = append(w.out, "\n\n"[:w.breaks]...)
		}
		for range quotes {
			w.out = append(w.out, "> "...)
		}
	case w.gap != 0:
		w.out = append(w.out, w.gap)
	}
	w.breaks, w.gap = 0, 0
}
