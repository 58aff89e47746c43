package index

import (
	"math/bits"
	"slices"

	"chiusa/internal/terms"
)

// Word is the hash of a term. It is stored, so the way it is made cannot change
// without a migration that marks all segments as outdated.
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

// AppendWords appends the words of text, in order.
func AppendWords(words []Word, text string) []Word {
	for term := range terms.All(text) {
		hash := hashStart
		for _, c := range term.Text {
			hash = hash.with(rune(c))
		}
		words = append(words, hash.finish())
	}
	return words
}

// Distinct returns each of the words once, but for zero. It spoils words, up to their capacity.
func Distinct(words []Word) []Word {
	// Words are hashes already, which makes this several times faster than a
	// map or a sort.
	size, count := 2<<bits.Len(uint(len(words))), len(words)
	words = append(words, make([]Word, size)...) // a caller that reuses words reuses the table
	words, seen := words[:count], words[count:]
	mask, distinct := Word(size-1), words[:0]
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
