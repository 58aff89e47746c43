package htmltext

import (
	"strings"

	"golang.org/x/net/html/atom"
)

const maxAttributes = 256

type tokenKind uint8

const (
	textToken tokenKind = iota
	commentToken
	startToken
	endToken
)

// A token's strings are pieces of the source, with character references left in.
type token struct {
	kind        tokenKind
	selfClosing bool
	tag         atom.Atom
	name, text  string
	attributes  []attr // valid until the next token
}

type attr struct{ name, value string }

// A tokenizer splits HTML by the WHATWG rules, without copying it.
type tokenizer struct {
	rest       string
	attributes []attr
}

func (z *tokenizer) next() token {
	s := z.rest
	if s[0] == '<' && len(s) > 2 {
		switch {
		case isLetter(s[1]):
			return z.tag(startToken, s[1:])
		case s[1] == '/' && isLetter(s[2]):
			return z.tag(endToken, s[2:])
		case strings.HasPrefix(s, "<!--"):
			return z.comment(s[2:])
		case s[1] == '!' || s[1] == '?' || s[1] == '/':
			text, rest, _ := strings.Cut(s[2:], ">")
			if z.rest = rest; len(text) > 7 && strings.EqualFold(text[:7], "doctype") {
				text = ""
			}
			return token{kind: commentToken, text: text}
		}
	}
	end := strings.IndexByte(s[1:], '<') + 1
	if end == 0 {
		end = len(s)
	}
	z.rest = s[end:]
	return token{kind: textToken, text: s[:end]}
}

// comment reads from the dashes of "<!--", which may also close it, as in "<!-->".
func (z *tokenizer) comment(s string) token {
	for i := 0; ; i++ {
		n := strings.IndexByte(s[i:], '>')
		if n < 0 {
			z.rest = ""
			return token{kind: commentToken, text: s[2:]}
		}
		if i += n; strings.HasSuffix(s[:i], "--") || i >= 5 && strings.HasSuffix(s[:i], "--!") {
			z.rest = s[i+1:]
			return token{kind: commentToken, text: strings.Trim(s[:i], "-!")}
		}
	}
}

func (z *tokenizer) tag(kind tokenKind, s string) token {
	i := 0
	for i < len(s) && !isSpace(s[i]) && s[i] != '/' && s[i] != '>' {
		i++
	}
	t := token{kind: kind, name: s[:i], tag: lookupAtom(s[:i])}
	z.attributes = z.attributes[:0]
	for i < len(s) {
		switch c := s[i]; {
		case c == '>':
			z.rest, t.attributes = s[i+1:], z.attributes
			return t
		case c == '/' || isSpace(c):
			t.selfClosing = c == '/'
			i++
		default:
			t.selfClosing = false
			i = z.attribute(s, i)
		}
	}
	z.rest = "" // a tag that never ends is dropped
	return token{kind: commentToken, text: s}
}

// attribute reads the attribute at s[i] and returns where it ends.
func (z *tokenizer) attribute(s string, i int) int {
	start, upper := i, s[i] < 'a'
	for i++; i < len(s) && s[i] != '=' && !isSpace(s[i]) && s[i] != '/' && s[i] != '>'; i++ {
		upper = upper || s[i]-'A' < 26
	}
	a := attr{name: s[start:i]}
	if i = skipSpace(s, i); i < len(s) && s[i] == '=' {
		start = skipSpace(s, i+1)
		if i = start; i < len(s) && (s[i] == '"' || s[i] == '\'') {
			length := strings.IndexByte(s[i+1:], s[i])
			if length < 0 {
				return len(s)
			}
			a.value, i = s[i+1:i+1+length], i+2+length
		} else {
			for i < len(s) && !isSpace(s[i]) && s[i] != '>' {
				i++
			}
			a.value = s[start:i]
		}
	}
	if upper {
		if known := lookupAtom(a.name); known != 0 {
			a.name = known.String()
		} else {
			a.name = strings.ToLower(a.name)
		}
	}
	// Padding a tag with attributes must not push out the ones that hide it.
	if len(z.attributes) < maxAttributes || len(z.attributes) < 2*maxAttributes && lookupAtom(a.name) != 0 && !hasAttribute(z.attributes[maxAttributes:], a.name) {
		z.attributes = append(z.attributes, a)
	}
	return i
}

func hasAttribute(attributes []attr, name string) bool {
	_, ok := lookup(attributes, name)
	return ok
}

// rawText reads up to the end tag of an element that holds no markup.
func (z *tokenizer) rawText(name string) string {
	s := z.rest
	for i := 0; ; i += 2 {
		n := strings.Index(s[i:], "</")
		if n < 0 {
			z.rest = ""
			return s
		}
		i += n
		if end := i + 2 + len(name); end < len(s) && strings.EqualFold(s[i+2:end], name) && (isSpace(s[end]) || s[end] == '>' || s[end] == '/') {
			z.rest = s[i:]
			return s[:i]
		}
	}
}

func lookupAtom(name string) atom.Atom {
	var lower [16]byte
	if len(name) > len(lower) {
		return 0
	}
	for i := range len(name) {
		if lower[i] = name[i]; name[i]-'A' < 26 {
			lower[i] |= 0x20
		}
	}
	return atom.Lookup(lower[:len(name)])
}

func isLetter(c byte) bool { return (c|0x20)-'a' < 26 }

func isSpace(c byte) bool {
	return c <= ' ' && (c == ' ' || c == '\n' || c == '\r' || c == '\t' || c == '\f')
}

func skipSpace(s string, i int) int {
	for i < len(s) && isSpace(s[i]) {
		i++
	}
	return i
}

func isBlank(s string) bool { return skipSpace(s, 0) == len(s) }
