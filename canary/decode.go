package canary

import (
	"bytes"
	"iter"
	"strconv"
	"strings"
	"sync"
)

// A radix is an encoding with a whole number of bits to a symbol.
type radix struct {
	bits   uint
	phases int       // symbols until the alignment with bytes repeats
	value  [256]byte // a symbol's value plus one; zero for other bytes
}

func newRadix(bits uint, phases int, alphabets ...string) *radix {
	r := &radix{bits: bits, phases: phases}
	for _, symbols := range alphabets {
		for i := range len(symbols) {
			r.value[symbols[i]] = byte(i + 1)
		}
	}
	return r
}

var radixes = sync.OnceValue(func() []*radix {
	base32 := alphabet[:26] + "234567"
	return []*radix{
		newRadix(4, 2, "0123456789abcdef", "0123456789ABCDEF"),
		newRadix(5, 8, base32, strings.ToLower(base32)),
		newRadix(6, 4, alphabet+"+/", alphabet+"-_"),
	}
})

// decodings yields text and everything that it decodes to. Unlike the standard
// decoders it needs no start, end or padding: it passes over foreign bytes and
// tries every alignment. A yielded slice is valid until the next one.
func decodings(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !yield(text) {
			return
		}
		if unescaped := unescape(text); len(unescaped) != len(text) {
			if !yield(unescaped) {
				return
			}
			text = append(text[:len(text):len(text)], unescaped...)
		}
		symbols := make([]byte, 0, len(text))
		decoded := make([]byte, 0, len(text))
		for _, r := range radixes() {
			symbols = symbols[:0]
			for _, c := range text {
				if v := r.value[c]; v != 0 {
					symbols = append(symbols, v-1)
				}
			}
			for phase := 0; phase < r.phases && len(symbols)-phase >= piece; phase++ {
				if !yield(r.pack(decoded[:0], symbols[phase:])) {
					return
				}
			}
		}
	}
}

func (r *radix) pack(dst, symbols []byte) []byte {
	var pending, bits uint
	for _, v := range symbols {
		pending = pending<<r.bits | uint(v)
		if bits += r.bits; bits >= 8 {
			bits -= 8
			dst = append(dst, byte(pending>>bits))
		}
	}
	return dst
}

// unescapings yields text and its readings with percent-encoding undone. Only
// some characters may be encoded, so no needle can stand for this layer.
func unescapings(text []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if !yield(text) || bytes.IndexByte(text, '%') < 0 {
			return
		}
		var joined []byte
		for part := range bytes.SplitSeq(text, []byte("%")) {
			joined = append(fold(joined, part), '%')
		}
		joined = joined[:len(joined)-1]
		_ = yield(unescape(joined)) && yield(unescape(reversed(joined)))
	}
}

// unescape undoes the escapes of URLs, JSON, printf and HTML for ASCII.
func unescape(text []byte) []byte {
	out := make([]byte, 0, len(text))
	for i := 0; i < len(text); {
		c, n := text[i], 1
		if c == '%' || c == '\\' || c == '&' || c == '0' {
			c, n = escapeAt(text[i:])
		}
		out = append(out, c)
		i += n
	}
	return out
}

// escapeAt returns the byte that text begins with, and the length of its spelling.
func escapeAt(text []byte) (byte, int) {
	for _, e := range [...]struct {
		start        string
		digits, base int
	}{
		{"%", 2, 16}, {`\x`, 2, 16}, {"0x", 2, 16}, {`\u00`, 2, 16}, {`\`, 3, 8},
		{"&#x", 2, 16}, {"&#", 3, 10}, {"&#", 2, 10},
	} {
		end := len(e.start) + e.digits
		if end > len(text) || string(text[:len(e.start)]) != e.start || !isHex(text[end-1]) || !isHex(text[end-2]) {
			continue
		}
		if v, err := strconv.ParseUint(string(text[len(e.start):end]), e.base, 8); err == nil {
			return byte(v), end
		}
	}
	if len(text) > 1 && text[0] == '\\' && strings.IndexByte("nrt", text[1]) >= 0 {
		return ' ', 2
	}
	return text[0], 1
}

func isHex(c byte) bool { return '0' <= c && c <= '9' || 'a' <= c|0x20 && c|0x20 <= 'f' }
