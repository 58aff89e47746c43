package pdf

import (
	"bytes"
	"strconv"
)

const maxNesting = 64

// An object is nil, a bool, a float64, a string, or one of the types below.
type object any

type (
	name      string
	keyword   string // an operator, or a closing bracket
	reference int
	array     []object
	dict      map[name]object
	stream    struct {
		dict
		data               []byte // still encrypted and compressed
		number, generation int
	}
)

// A lexer reads the objects of a file, a content stream or a character map.
type lexer struct {
	data []byte
	pos  int
	// references is set in a file's body, the only place that has "12 0 R".
	references bool
	budget     *budget
}

func isSpace(c byte) bool {
	return c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '\f' || c == 0
}

func isDigit(c byte) bool { return c-'0' < 10 }

func isRegular(c byte) bool {
	switch c {
	case '(', ')', '<', '>', '[', ']', '{', '}', '/', '%':
		return false
	}
	return !isSpace(c)
}

// more skips space and comments, and reports whether there is anything left to read.
func (l *lexer) more() bool {
	for comment := false; l.pos < len(l.data); l.pos++ {
		c := l.data[l.pos]
		if comment = c == '%' || comment && c != '\n' && c != '\r'; !comment && !isSpace(c) {
			return l.budget.err == nil
		}
	}
	return false
}

func (l *lexer) word() []byte {
	start := l.pos
	for l.pos < len(l.data) && isRegular(l.data[l.pos]) {
		l.pos++
	}
	return l.data[start:l.pos]
}

func (l *lexer) skip(prefix string) bool {
	found := bytes.HasPrefix(l.data[l.pos:], []byte(prefix))
	if found {
		l.pos += len(prefix)
	}
	return found
}

func (l *lexer) next(depth int) object {
	if l.budget.spend(1); depth > maxNesting {
		l.budget.fail(ErrTooComplex)
	}
	switch {
	case !l.more():
		return nil
	case l.skip("/"):
		return name(unescapeName(l.word()))
	case l.skip("("):
		return l.literal()
	case l.skip("["):
		return l.items("]", depth)
	case l.skip("<<"):
		items, d := l.items(">>", depth), dict{}
		for ; len(items) >= 2; items = items[2:] {
			if key, ok := items[0].(name); ok {
				d[key] = items[1]
			}
		}
		return d
	case l.skip("<"):
		digits, _, _ := bytes.Cut(l.data[l.pos:], []byte(">"))
		l.pos = min(l.pos+len(digits)+1, len(l.data))
		return string(decodeHex(digits))
	case l.skip(">>"):
		return keyword(">>")
	case !isRegular(l.data[l.pos]):
		l.pos++
		return keyword(l.data[l.pos-1 : l.pos])
	}
	word := l.word()
	if c := word[0]; isDigit(c) || c == '-' || c == '+' || c == '.' {
		number, _ := strconv.ParseFloat(string(word[:min(len(word), 32)]), 64)
		if l.references && l.skipReference() {
			return reference(number)
		}
		return number
	}
	switch string(word) {
	case "null":
		return nil
	case "true", "false":
		return word[0] == 't'
	}
	return keyword(word)
}

// skipReference skips the " 0 R" that makes the number just read a reference.
func (l *lexer) skipReference() bool {
	start := l.pos
	if l.more() && isDigit(l.data[l.pos]) && len(l.word()) > 0 && l.more() && string(l.word()) == "R" {
		return true
	}
	l.pos = start
	return false
}

func (l *lexer) items(end keyword, depth int) array {
	var items array
	for l.more() {
		item := l.next(depth + 1)
		if word, ok := item.(keyword); ok && (word == end || word == "endobj") {
			break
		}
		l.budget.spend(8) // unlike an operator, it takes memory
		items = append(items, item)
	}
	return items
}

func (l *lexer) literal() string {
	var out []byte
	for depth := 1; l.pos < len(l.data); {
		c := l.data[l.pos]
		switch l.pos++; c {
		case '(':
			depth++
		case ')':
			if depth--; depth == 0 {
				return string(out)
			}
		case '\\':
			if l.skip("\r\n") || l.skip("\n") || l.skip("\r") || l.pos == len(l.data) {
				continue
			}
			c = l.escaped()
		}
		out = append(out, c)
	}
	return string(out)
}

func (l *lexer) escaped() byte {
	c := l.data[l.pos]
	l.pos++
	if i := bytes.IndexByte([]byte("nrtbf"), c); i >= 0 {
		return "\n\r\t\b\f"[i]
	}
	if c-'0' >= 8 {
		return c
	}
	c -= '0'
	for end := min(l.pos+2, len(l.data)); l.pos < end && l.data[l.pos]-'0' < 8; l.pos++ {
		c = c<<3 | (l.data[l.pos] - '0')
	}
	return c
}

func unescapeName(word []byte) string {
	var out []byte
	for {
		before, after, found := bytes.Cut(word, []byte("#"))
		if out = append(out, before...); !found || len(after) < 2 {
			return string(out)
		}
		out, word = append(out, decodeHex(after[:2])...), after[2:]
	}
}

// decodeHex skips what is not a digit, and pads an odd count with zero.
func decodeHex(digits []byte) []byte {
	out := make([]byte, 0, len(digits)/2+1)
	high := true
	for _, c := range digits {
		value := c - '0'
		if value > 9 {
			if value = (c | 0x20) - 'a' + 10; value < 10 || value > 15 {
				continue
			}
		}
		if high {
			out = append(out, value<<4)
		} else {
			out[len(out)-1] |= value
		}
		high = !high
	}
	return out
}
