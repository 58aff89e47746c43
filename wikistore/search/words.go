package search

import (
	"iter"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

const (
	maxWordBytes  = 64
	maxQueryWords = 32
	snippetBytes  = 200
)

// words yields where each word of text starts, and the term it is indexed by.
// Scripts that use no spaces are indexed by character.
func words(text string) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		start := -1
		for at, r := range text {
			alone := r >= 0x2e80 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana)
			inWord := unicode.IsLetter(r) || unicode.IsDigit(r) || r >= utf8.RuneSelf && unicode.IsMark(r)
			if start >= 0 && (alone || !inWord) {
				if !yield(start, term(text[start:at])) {
					return
				}
				start = -1
			}
			if alone && !yield(at, string(r)) {
				return
			}
			if start < 0 && inWord && !alone {
				start = at
			}
		}
		if start >= 0 {
			yield(start, term(text[start:]))
		}
	}
}

// term ignores case, accents and a plural s.
func term(word string) string {
	if utf8.RuneCountInString(word) != len(word) {
		word = strings.Map(func(r rune) rune {
			if r >= 0x300 && r <= 0x36f {
				return -1
			}
			return r
		}, norm.NFKD.String(word))
	}
	word = strings.ToLower(word)
	if len(word) > 3 && !strings.HasSuffix(word, "ss") {
		word = strings.TrimSuffix(word, "s")
	}
	return word[:min(len(word), maxWordBytes)]
}

// Query is the terms to look for.
type Query []string

// ParseQuery takes the words of text. There are no operators, so any text will do.
func ParseQuery(text string) (query Query) {
	for _, term := range words(text) {
		if len(query) == maxQueryWords {
			break
		}
		if !slices.Contains(query, term) {
			query = append(query, term)
		}
	}
	return query
}

// Snippet returns the short stretch of text that has most of the terms, on one line.
func (q Query) Snippet(text string) string {
	const lead = snippetBytes / 4
	latest := slices.Repeat([]int{-snippetBytes}, len(q))
	start, most := 0, 0
	for at, term := range words(text) {
		which := slices.Index(q, term)
		if which < 0 {
			continue
		}
		latest[which] = at
		first, count := at, 0
		for _, seen := range latest {
			if at-seen < snippetBytes/2 {
				first, count = min(first, seen), count+1
			}
		}
		if count > most {
			start, most = max(0, first-lead), count
			if space := strings.IndexAny(text[start:first], " \n"); start > 0 && space >= 0 {
				start += space
			}
		}
		if most == len(q) {
			break
		}
	}
	end := min(len(text), start+snippetBytes)
	snippet := strings.Join(strings.Fields(strings.ToValidUTF8(text[start:end], "")), " ")
	if start > 0 {
		snippet = "…" + snippet
	}
	if end < len(text) {
		snippet += "…"
	}
	return snippet
}
