package index

import (
	"math/bits"
	"slices"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Word is the hash of a word without its case and accents. It is stored, so
// the way it is made cannot change without indexing all mail again.
type Word uint64

// With 48 bits, a search of ten million different words meets a false match
// once in thirty million times.
const (
	wordBits      = 48
	wordMask Word = 1<<wordBits - 1
)

// FNV-1a, which can be fed a letter at a time.
const (
	hashStart Word = 14695981039346656037
	hashPrime Word = 1099511628211
)

// Exact returns the Word for a whole value, such as an address. No text
// contains it.
func Exact(value string) Word {
	h := hashStart.with(0)
	for _, r := range value {
		h = h.with(r)
	}
	return h.finish()
}

// In returns w as a word of the named field, apart from the same word elsewhere.
func (w Word) In(field Word) Word { return w ^ field }

func (w Word) with(r rune) Word { return (w ^ Word(r)) * hashPrime }

// finish mixes the last letter into all the bits that are kept.
func (w Word) finish() Word { return (w ^ w>>32) * 0x9e3779b97f4a7c15 >> (64 - wordBits) }

// AppendWords appends the words of text, in order. A word is a run of letters
// and digits, or one character of a script that is written without spaces.
func AppendWords(words []Word, text string) []Word {
	s := splitter{words: words, hash: hashStart}
	for i := 0; i < len(text); {
		switch c := text[i]; {
		case isAlphanumeric(c):
			hash := s.hash
			for ; i < len(text) && isAlphanumeric(text[i]); i++ {
				hash = hash.with(rune(text[i] | 0x20))
			}
			s.hash = hash
		case c < utf8.RuneSelf:
			s.endWord()
			i++
		default:
			r, size := utf8.DecodeRuneInString(text[i:])
			if parts := norm.NFKD.PropertiesString(text[i:]).Decomposition(); parts != nil && !unicode.IsSymbol(r) {
				for _, part := range string(parts) {
					s.add(part)
				}
			} else {
				s.add(r)
			}
			i += size
		}
	}
	s.endWord()
	return s.words
}

func isAlphanumeric(c byte) bool { return c|0x20-'a' < 26 || c-'0' < 10 }

type splitter struct {
	words []Word
	hash  Word
}

func (s *splitter) endWord() {
	if s.hash != hashStart {
		s.words = append(s.words, s.hash.finish())
		s.hash = hashStart
	}
}

func (s *splitter) add(r rune) {
	switch {
	case isAccent(r), unicode.Is(unicode.Cf, r):
	case !unicode.IsLetter(r) && !unicode.IsNumber(r) && !unicode.IsMark(r):
		s.endWord()
	case r >= 0xE00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Hangul,
		unicode.Thai, unicode.Lao, unicode.Khmer, unicode.Myanmar), r == 'ー':
		s.endWord()
		s.hash = s.hash.with(r)
		s.endWord()
	default:
		r = unicode.ToLower(unicode.ToUpper(r))
		plain := plainLetters(r)
		if plain == "" {
			s.hash = s.hash.with(r)
		}
		for _, letter := range plain {
			s.hash = s.hash.with(letter)
		}
	}
}

// isAccent leaves out the marks of Indic scripts, which are their vowels.
func isAccent(r rune) bool {
	return r >= 0x300 && (r < 0x900 || r >= 0x1AB0) && unicode.In(r, unicode.Mn, unicode.Me)
}

// plainLetters spells the letters that Unicode does not take apart as people
// type them on other keyboards.
func plainLetters(r rune) string {
	switch r {
	case 'ß':
		return "ss"
	case 'æ':
		return "ae"
	case 'œ':
		return "oe"
	case 'ø':
		return "o"
	case 'ł':
		return "l"
	case 'đ', 'ð':
		return "d"
	case 'ħ':
		return "h"
	}
	return ""
}

// Distinct returns each of the words once, but for zero. It spoils words.
func Distinct(words []Word) []Word {
	// Words are hashes already, which makes this several times faster than a
	// map or a sort.
	var usual [4096]Word
	seen := usual[:]
	if 2*len(words) > len(seen) {
		seen = make([]Word, 2<<bits.Len(uint(len(words))))
	}
	mask, distinct := Word(len(seen)-1), words[:0]
	for _, word := range words {
		slot := word & mask
		for seen[slot] != 0 && seen[slot] != word {
			slot = (slot + 1) & mask
		}
		if seen[slot] != word {
			seen[slot], distinct = word, append(distinct, word)
		}
	}
	return slices.Clone(distinct)
}

// HasPhrase reports whether phrase occurs in words without a gap.
func HasPhrase(words, phrase []Word) bool {
	for i := 0; i+len(phrase) <= len(words); i++ {
		if slices.Equal(words[i:i+len(phrase)], phrase) {
			return true
		}
	}
	return false
}
