package facts

import (
	"slices"
	"strings"
	"time"
	"unicode"

	"chiusa/internal/content/words"
)

// ChangesDetails reports whether text asks for, or announces, a change of
// payment details. Unlike Find, it reads the whole text.
func ChangesDetails(text string) bool {
	r := read(text, time.Time{})
	if !r.has(change) {
		return false
	}
	accounts := r.accounts(r.amounts())
	return slices.ContainsFunc(r.cues, func(m words.Match) bool { return m.Label == change && r.isChange(m, accounts) })
}

// isChange tells a change of details from a warning against one, and a new
// bank account from any new account. Where the text gives an account, it is a change.
func (r *reader) isChange(m words.Match, accounts []Account) bool {
	if m.Value == "weak" {
		return len(accounts) > 0
	}
	near := r.around(m.From)
	return !r.hasIn(near, warning) || overlapsAny(accounts, r.span(near))
}

// wish is one thing asked for.
type wish struct {
	kind   RequestKind
	tokens tokenRange
}

// wish returns the most consequential thing that the text asks for.
func (r *reader) wish(bulk bool, accounts []Account) (best wish, found bool) {
	kinds := RequestKinds()
	consider := func(kind RequestKind, t tokenRange) {
		if bulk && (kind == Answer || kind == Other) {
			return
		}
		if !found || slices.Index(kinds, kind) < slices.Index(kinds, best.kind) {
			best, found = wish{kind, t}, true
		}
	}
	for _, m := range r.cues {
		t := tokenRange{m.From, m.To}
		switch {
		case m.Label == change && r.isChange(m, accounts):
			consider(ChangeDetails, t)
		case m.Label != request && m.Label != ask || r.isFormula(t):
		case m.Label == request:
			consider(RequestKind(m.Value), t)
		default:
			if kind, t := r.asked(m); !r.isFormula(t) {
				consider(kind, t)
			}
		}
	}
	if !found && !bulk {
		if t, ok := r.question(); ok {
			consider(Answer, t)
		}
	}
	return best, found
}

// isFormula reports whether t is mere politeness ("please find attached") or
// stands in a footer.
func (r *reader) isFormula(t tokenRange) bool {
	near := r.around(t.from)
	for _, m := range r.cuesIn(near) {
		if m.Label == boilerplate || m.Label == courtesy && m.From < t.to && m.To > t.from {
			return true
		}
	}
	return false
}

// asked names what a "please" asks for, by the first known verb after it or,
// if it ends its sentence, before it.
func (r *reader) asked(m words.Match) (RequestKind, tokenRange) {
	const reach = 6
	near := r.around(m.From)
	search := tokenRange{m.To, min(m.To+reach, near.to)}
	if m.To == near.to {
		search = tokenRange{near.from, m.From}
	}
	for i := search.from; i < search.to; i++ {
		if v, ok := r.At(i, verb); ok {
			return RequestKind(v.Value), tokenRange{min(m.From, v.From), max(m.To, v.To)}
		}
	}
	return Other, tokenRange{m.From, m.To}
}

// question returns the first sentence that asks something.
func (r *reader) question() (tokenRange, bool) {
	for at := 0; ; {
		i := strings.IndexByte(r.Source[at:], '?')
		if i < 0 {
			return tokenRange{}, false
		}
		at += i + 1
		next := r.tokenAt(at)
		// A ? inside an address is followed by more of it.
		if next == 0 || next < len(r.Tokens) && !strings.ContainsFunc(r.Source[at:max(at, r.start(next))], unicode.IsSpace) {
			continue
		}
		t := tokenRange{r.around(next - 1).from, next}
		if t.to-t.from > 1 && !r.isFormula(t) {
			return t, true
		}
		if next == len(r.Tokens) {
			return tokenRange{}, false
		}
		at = max(at, r.start(next))
	}
}
