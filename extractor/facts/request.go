package facts

import (
	"slices"
	"sort"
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
// bank account from any new account. A warning that goes on to give an account
// is a change.
func (r *reader) isChange(m words.Match, accounts []Account) bool {
	if m.Value == "weak" && len(accounts) == 0 {
		return false
	}
	near := r.around(m.From)
	return !r.hasIn(near, warning) || overlapsAny(accounts, r.span(tokenRange{near.from, min(near.to+farthest/2, len(r.Tokens))}))
}

// wish is one thing asked for.
type wish struct {
	kind   RequestKind
	tokens tokenRange
	// vague marks an ask that nothing put a name to.
	vague bool
}

func (w wish) outranks(other wish) bool {
	if other.kind == "" || w.vague != other.vague {
		return other.kind == "" || other.vague
	}
	return slices.Index(RequestKinds(), w.kind) < slices.Index(RequestKinds(), other.kind)
}

// wish returns the most consequential thing that the text asks for. Its kind is
// empty if there is none.
func (v values) wish(bulk bool, subject values) (best wish) {
	consider := func(w wish) {
		if w.outranks(best) && (!bulk || w.kind != Answer && w.kind != Other) {
			best = w
		}
	}
	for _, m := range v.cues {
		w := wish{kind: RequestKind(m.Value), tokens: tokenRange{m.From, m.To}}
		switch {
		case m.Label == change && v.isChange(m, v.accounts):
			consider(wish{kind: ChangeDetails, tokens: w.tokens})
		case m.Label != request && m.Label != ask || v.isFormula(w.tokens):
		case m.Label == ask:
			if w = v.asked(m); (!w.vague || m.Value != "weak") && !v.isFormula(w.tokens) {
				consider(v.narrowed(w, subject))
			}
		default:
			consider(v.narrowed(w, subject))
		}
	}
	if !bulk {
		for t := range v.questions {
			consider(v.narrowed(wish{kind: Answer, tokens: t}, subject))
		}
	}
	return best
}

// isFormula reports whether t is mere politeness ("please find attached") or
// stands in a footer.
func (r *reader) isFormula(t tokenRange) bool {
	for _, m := range r.cuesIn(r.around(t.from)) {
		if m.Label == boilerplate || m.Label == courtesy && m.From < t.to && m.To > t.from {
			return true
		}
	}
	return false
}

// asked names what a "please" asks for, by the first known verb from it on or,
// if it ends its sentence, before it.
func (r *reader) asked(m words.Match) wish {
	reach := 6
	if m.Value == "weak" {
		reach = 2
	}
	near := r.around(m.From)
	for _, search := range []tokenRange{{m.From, min(m.To+reach, near.to)}, {near.from, m.From}} {
		for i := search.from; i < search.to; i++ {
			if v, ok := r.At(i, verb); ok {
				return wish{kind: RequestKind(v.Value), tokens: tokenRange{min(m.From, v.From), max(m.To, v.To)}}
			}
		}
		if m.Value == "weak" || m.To < near.to && r.Tokens[m.To].Break == words.NoBreak {
			break
		}
	}
	return wish{kind: Other, tokens: tokenRange{m.From, m.To}, vague: true}
}

// narrowed gives a question or a vague ask the kind that its sentence is about:
// "Would Friday at 10 suit?" wants more than an answer.
func (v values) narrowed(w wish, subject values) wish {
	if w.kind != Answer && !w.vague {
		return w
	}
	near := v.around(w.tokens.from)
	var about []RequestKind
	for i := near.from; i < near.to; i++ {
		if m, ok := v.At(i, hint); ok {
			about = append(about, RequestKind(m.Value))
		}
	}
	// The times on offer may be in the sentence before.
	context := v.span(tokenRange{v.around(max(near.from-1, 0)).from, near.to})
	dated := overlapsAny(v.dates, context)
	meeting := v.has(eventWord) || subject.has(eventWord) || subject.has(moved)
	switch {
	case w.vague && slices.Contains(about, Pay) && (overlapsAny(v.amounts, context) || len(v.accounts) > 0):
		w.kind = Pay
	case slices.Contains(about, Schedule):
		w.kind = Schedule
	case slices.Contains(about, Confirm):
		w.kind = Confirm
	case w.vague && slices.Contains(about, Send):
		w.kind = Send
	case !w.vague && dated && (meeting || v.timedIn(context)) && !slices.Contains(about, Answer):
		w.kind = Schedule
	default:
		return w
	}
	w.vague = false
	return w
}

// timedIn reports whether the first date within s has a time and is no deadline.
func (v values) timedIn(s Span) bool {
	i := sort.Search(len(v.dates), func(i int) bool { return v.dates[i].End > s.Start })
	return i < len(v.dates) && v.dates[i].Start < s.End && v.dates[i].Time != "" && !v.dates[i].Deadline
}

// questions yields the first few sentences that ask something.
func (r *reader) questions(yield func(tokenRange) bool) {
	const most = 8
	for at, n := 0, 0; n < most; {
		i := strings.IndexByte(r.Source[at:], '?')
		if i < 0 {
			return
		}
		at += i + 1
		next := r.tokenAt(at)
		// A ? inside an address is followed by more of it.
		if next > 0 && (next == len(r.Tokens) || strings.ContainsFunc(r.Source[at:max(at, r.start(next))], unicode.IsSpace)) {
			if t := (tokenRange{r.around(next - 1).from, next}); t.to-t.from > 1 && !r.isFormula(t) {
				if n++; !yield(t) {
					return
				}
			}
		}
		if next == len(r.Tokens) {
			return
		}
		at = max(at, r.start(next))
	}
}
