package outbox

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"
)

// longestNumber is more than any account number has.
const longestNumber = 64

// A term is a word or a number, with the spelling by which it is compared.
type term struct {
	start, end int
	key        string
}

// terms yields the words of text and its numbers, both by their groups and
// whole, so that "1.234,50" meets "1234.50" and a spaced IBAN an unspaced one.
func terms(text string) iter.Seq[term] {
	return func(yield func(term) bool) {
		var number term // the groups seen so far, joined
		for w := range words(text) {
			hasDigit := strings.ContainsFunc(w.key, unicode.IsDigit)
			if length := utf8.RuneCountInString(w.key); length >= 3 || length == 2 && (hasDigit || isIdeographic(w.key)) {
				if !yield(w) {
					return
				}
			}
			switch {
			case !hasDigit:
				number = term{}
			case number.key != "" && len(number.key) < longestNumber && joinsGroups(text[number.end:w.start]):
				number.end, number.key = w.end, number.key+w.key
				if !yield(number) {
					return
				}
			default:
				number = w
			}
		}
	}
}

func joinsGroups(gap string) bool {
	return utf8.RuneCountInString(gap) == 1 && strings.ContainsAny(gap, " .,-/'\u00a0\u202f")
}

func isIdeographic(word string) bool {
	r, _ := utf8.DecodeRuneInString(word)
	return isUnspaced(r)
}

// isUnspaced reports whether r is of a script that puts no spaces between words.
func isUnspaced(r rune) bool {
	return r > unicode.MaxLatin1 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// words yields runs of letters and digits in lower case; an invisible character
// does not split one. Unspaced scripts are yielded as overlapping pairs.
func words(text string) iter.Seq[term] {
	return func(yield func(term) bool) {
		start, end, previous := -1, 0, -1
		flush := func() bool {
			if start < 0 {
				return true
			}
			word := term{start, end, strings.Map(foldRune, text[start:end])}
			start = -1
			return yield(word)
		}
		for i, r := range text {
			next := i + utf8.RuneLen(r)
			switch {
			case isInvisible(r):
				continue
			case isUnspaced(r):
				if !flush() || previous >= 0 && !yield(term{previous, next, strings.Map(foldRune, text[previous:next])}) {
					return
				}
				previous = i
				continue
			case unicode.IsLetter(r) || unicode.IsDigit(r) || r > unicode.MaxLatin1 && unicode.IsMark(r):
				if start < 0 {
					start = i
				}
				end = next
			case !flush():
				return
			}
			previous = -1
		}
		flush()
	}
}

func foldRune(r rune) rune {
	if isInvisible(r) {
		return -1
	}
	return unicode.ToLower(r)
}

func isInvisible(r rune) bool {
	return r > unicode.MaxASCII && unicode.In(r, unicode.Cf, unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// links yields what a mail client would make tappable: URLs, bare host names
// and mail addresses.
func links(text string) iter.Seq[term] {
	isEdge := func(r rune) bool { return unicode.IsSpace(r) || strings.ContainsRune(`<>"`, r) }
	isTrimmed := func(r rune) bool { return r != '/' && (unicode.IsPunct(r) || unicode.IsSymbol(r)) }
	return func(yield func(term) bool) {
		at := 0
		for field := range strings.FieldsFuncSeq(text, isEdge) {
			at += strings.Index(text[at:], field)
			link := strings.TrimLeftFunc(field, isTrimmed)
			start := at + len(field) - len(link)
			at += len(field)
			link = strings.TrimRightFunc(link, isTrimmed)
			if isLink(link) && !yield(term{start, start + len(link), strings.TrimSuffix(link, "/")}) {
				return
			}
		}
	}
}

func isLink(s string) bool {
	if strings.Contains(s, "://") {
		return true
	}
	host := s
	if end := strings.IndexAny(s, "/?#"); end >= 0 {
		host = s[:end]
	}
	dot := strings.LastIndexByte(host, '.')
	if dot < 1 {
		return false
	}
	suffix, _, _ := strings.Cut(host[dot+1:], ":")
	if strings.Count(host, ".") == 3 && host != s {
		return true // an IPv4 address with a path
	}
	return strings.HasPrefix(suffix, "xn--") ||
		utf8.RuneCountInString(suffix) >= 2 && !strings.ContainsFunc(suffix, func(r rune) bool { return !unicode.IsLetter(r) })
}
