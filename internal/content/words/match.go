package words

import (
	"slices"
	"strings"
)

// Match is a phrase found at Tokens[From:To].
type Match struct {
	*Phrase
	From, To int
}

// All returns the matches of the phrases that bear one of labels, in the order
// of their first words.
func (t *Text) All(labels Labels) []Match {
	var matches []Match
	g := t.grammar
	for i, token := range t.Tokens {
		if g.labels[token.id]&labels == 0 {
			continue
		}
		second, starts := t.idAt(i+1), g.starting[token.id]
		for n := range starts {
			s := &starts[n]
			if !s.second.holds(second) || labels&(1<<s.label) == 0 {
				continue
			}
			if end, ok := t.match(s.phrase.elements, i, i); ok {
				matches = append(matches, Match{s.phrase, i, end})
			}
		}
	}
	return matches
}

// At returns the longest match with label that starts at token i, which may be
// out of range.
func (t *Text) At(i int, label Label) (Match, bool) {
	if uint(i) >= uint(len(t.Tokens)) || t.grammar.labels[t.Tokens[i].id]&(1<<label) == 0 {
		return Match{}, false
	}
	return t.longest(i, label)
}

func (t *Text) longest(i int, label Label) (best Match, found bool) {
	for _, s := range t.grammar.starting[t.Tokens[i].id] {
		if s.label != label {
			continue
		}
		if end, ok := t.match(s.phrase.elements, i, i); ok && end > best.To {
			best, found = Match{s.phrase, i, end}, true
		}
	}
	return best, found
}

func (t *Text) idAt(i int) id {
	if i < len(t.Tokens) {
		return t.Tokens[i].id
	}
	return unknownWord
}

// match tries elements at token i, for a phrase that began at token first.
func (t *Text) match(elements []element, first, i int) (end int, ok bool) {
	if len(elements) == 0 {
		return i, true
	}
	e, rest := &elements[0], elements[1:]
	switch e.operator {
	case word, optionalWord:
		if t.continues(first, i) && e.choices.first.holds(t.Tokens[i].id) {
			for _, run := range e.choices.runs {
				if run[0] == t.Tokens[i].id && t.hasRun(run, i) {
					if end, ok := t.match(rest, first, i+len(run)); ok {
						return end, true
					}
				}
			}
			if slices.Contains(e.choices.single, t.Tokens[i].id) {
				if end, ok := t.match(rest, first, i+1); ok {
					return end, true
				}
			}
		}
		ok = e.operator == optionalWord
	case gap:
		for skipped := i; skipped <= i+e.limit; skipped++ {
			if end, ok := t.match(rest, first, skipped); ok {
				return end, true
			}
			if skipped >= len(t.Tokens) || skipped > first && t.Tokens[skipped].Break >= t.grammar.reach {
				break
			}
		}
	case opening:
		ok = i == len(t.Tokens) || t.Tokens[i].Break != NoBreak || t.follows(&e.choices, i)
	case notAfter:
		ok = true
		for j := i; ok && j > max(i-3, 0) && (j == len(t.Tokens) || t.Tokens[j].Break == NoBreak); j-- {
			ok = !t.follows(&e.choices, j)
		}
	case notBefore:
		ok = !t.continues(first, i) || !slices.Contains(e.choices.single, t.Tokens[i].id) &&
			!slices.ContainsFunc(e.choices.runs, func(run []id) bool { return t.hasRun(run, i) })
	case mark:
		ok = strings.Contains(t.Before(i), e.text)
	}
	if !ok {
		return 0, false
	}
	return t.match(rest, first, i)
}

// continues reports whether token i is a known word that a phrase begun at
// token first can reach.
func (t *Text) continues(first, i int) bool {
	return i < len(t.Tokens) && t.Tokens[i].id != unknownWord && (i == first || t.Tokens[i].Break < t.grammar.reach)
}

func (t *Text) hasRun(run []id, i int) bool {
	if i < 0 || i+len(run) > len(t.Tokens) {
		return false
	}
	for n, w := range run {
		if token := t.Tokens[i+n]; token.id != w || n > 0 && token.Break >= t.grammar.reach {
			return false
		}
	}
	return true
}

// follows reports whether one of c ends just before token i.
func (t *Text) follows(c *choices, i int) bool {
	if i == 0 || t.Tokens[i-1].id == unknownWord {
		return false
	}
	return slices.Contains(c.single, t.Tokens[i-1].id) ||
		slices.ContainsFunc(c.runs, func(run []id) bool { return t.hasRun(run, i-len(run)) })
}
