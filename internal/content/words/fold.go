package words

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/unicode/norm"
)

// Letters of other alphabets that a reader takes for Latin ones, and those letters.
const (
	disguises = "аеорсухіјѕһԁԛԝӏкмтнвαορνικτυεχβηζμıɡɑłøđħ"
	disguised = "aeopcyxijshdqwlkmthbaopviktuexbhzmigalodh"
)

// Fold returns text in lower case, without accents or invisible characters,
// and with styled and look-alike letters replaced by the plain Latin ones.
func Fold(text string) string {
	folded := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		if c := text[i]; c < utf8.RuneSelf {
			folded = append(folded, lower(c))
			i++
			continue
		}
		var size int
		folded, size = appendFolded(folded, text[i:])
		i += size
	}
	return string(folded)
}

func lower(c byte) byte {
	if c-'A' < 26 {
		return c | 0x20
	}
	return c
}

// appendFolded appends the folded form of the first character of s, which is
// not ASCII, and returns the character's size.
func appendFolded(dst []byte, s string) ([]byte, int) {
	r, size := utf8.DecodeRuneInString(s)
	switch {
	case r >= 0xE0020 && r <= 0xE007E: // tag characters: invisible, but models read them
		return append(dst, lower(byte(r-0xE0000))), size
	case r == 'º' || r == 'ª' || r == '™' || r == '´': // these would decompose into a word
		return utf8.AppendRune(dst, '°'), size
	}
	decomposed := norm.NFKD.PropertiesString(s).Decomposition()
	if decomposed == nil {
		return appendPlain(dst, r), size
	}
	for len(decomposed) > 0 {
		r, n := utf8.DecodeRune(decomposed)
		dst, decomposed = appendPlain(dst, r), decomposed[n:]
	}
	return dst, size
}

func appendPlain(dst []byte, r rune) []byte {
	if r < utf8.RuneSelf {
		return append(dst, lower(byte(r)))
	}
	if unicode.In(r, unicode.Mn, unicode.Cf) {
		return dst
	}
	r = unicode.ToLower(r)
	if r >= 'đ' && r <= 'ԝ' || r == 'ø' {
		if i := strings.IndexRune(disguises, r); i >= 0 {
			return append(dst, disguised[i/2]) // each disguise takes two bytes
		}
	}
	return utf8.AppendRune(dst, r)
}
