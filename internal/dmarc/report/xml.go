package report

import (
	"bytes"
	"fmt"
	"html"
	"slices"
	"strings"
)

// This file is a forgiving XML reader. Nothing here reads a DTD, so no entity
// can expand or name a file.

type tagKind uint8

const (
	endOfInput tagKind = iota
	startTag
	endTag
	emptyTag
)

type tag struct {
	kind       tagKind
	name       []byte // with its prefix
	attributes []byte
	from, to   int // of the whole tag
}

// A node is an element. Nodes live in the reader's arena, and only until the
// next call of tree.
type node struct {
	name    []byte // without its prefix
	content []byte // up to the first child that has an end tag
	offset  int
	mixed   bool // has text among its children
	first   *node
	next    *node
}

// child returns the first child of that name. Like text, it accepts a nil node.
func (n *node) child(name string) *node {
	if n == nil {
		return nil
	}
	return n.first.sibling(name)
}

// sibling returns the first node of that name from n onwards.
func (n *node) sibling(name string) *node {
	for n != nil && string(n.name) != name {
		n = n.next
	}
	return n
}

// raw returns the node's character data, with references and CDATA resolved.
func (n *node) raw() string {
	if n == nil {
		return ""
	}
	rest := string(n.content)
	if !strings.ContainsAny(rest, "<&") {
		return rest
	}
	var out strings.Builder
	for rest != "" {
		switch {
		case strings.HasPrefix(rest, "<!--"):
			_, rest, _ = strings.Cut(rest, "-->")
		case strings.HasPrefix(rest, "<![CDATA["):
			var data string
			data, rest, _ = strings.Cut(rest[len("<![CDATA["):], "]]>")
			out.WriteString(data)
		default:
			if size := referenceLen(rest); size > 0 {
				out.WriteString(html.UnescapeString(rest[:size]))
				rest = rest[size:]
			} else {
				out.WriteByte(rest[0])
				rest = rest[1:]
			}
		}
	}
	return out.String()
}

func (n *node) text() string { return Clean(n.raw()) }

// word returns text that is compared without regard to case.
func (n *node) word() string { return Clean(strings.ToLower(n.raw())) }

// referenceLen returns the length of the XML reference that starts s, or 0.
func referenceLen(s string) int {
	if s[0] != '&' {
		return 0
	}
	name, _, found := strings.Cut(s[1:min(len(s), 12)], ";")
	numeric := len(name) > 1 && name[0] == '#' && strings.Trim(name[1:], "x0123456789abcdefABCDEF") == ""
	if found && (numeric || name == "lt" || name == "gt" || name == "amp" || name == "quot" || name == "apos") {
		return len(name) + 2
	}
	return 0
}

type reader struct {
	data    []byte
	pos     int
	sawText bool // whether next passed over anything but white space
	repairs []Repair

	counted, newlines int // an offset, and the newlines before it

	arena []node
	used  int
	open  [][]byte // names of the enclosing elements
}

func (r *reader) repaired(what Repair) {
	if !slices.Contains(r.repairs, what) {
		r.repairs = append(r.repairs, what)
	}
}

// line counts from the offset last asked about, so that a file of many reports
// is not counted through once for each.
func (r *reader) line(offset int) int {
	between := bytes.Count(r.data[min(offset, r.counted):max(offset, r.counted)], []byte("\n"))
	if offset < r.counted {
		between = -between
	}
	r.counted, r.newlines = offset, r.newlines+between
	return r.newlines + 1
}

// next returns the next tag. A '<' that begins none is text.
func (r *reader) next() tag {
	r.sawText = false
	for {
		r.skipText()
		if r.pos >= len(r.data) {
			return tag{from: len(r.data), to: len(r.data)}
		}
		if r.skipSpecial() {
			continue
		}
		if t, ok := r.tagAt(r.pos); ok {
			r.pos = t.to
			return t
		}
		r.repaired(RepairedMarkup)
		r.sawText = true
		r.pos++
	}
}

func (r *reader) skipText() {
	data, i := r.data, r.pos
	for i < len(data) && isSpace(data[i]) {
		i++
	}
	for start := i; i < len(data) && data[i] != '<'; i++ {
		if i == start {
			r.sawText = true
		}
		if c := data[i]; c == '&' && referenceLen(string(data[i:min(len(data), i+12)])) == 0 {
			r.repaired(RepairedMarkup)
		} else if c < ' ' && !isSpace(c) {
			r.repaired(RepairedBytes)
		}
	}
	r.pos = i
}

// skipSpecial passes over a comment, CDATA section, declaration or processing
// instruction. One that never ends takes the rest of the input.
func (r *reader) skipSpecial() bool {
	rest := r.data[r.pos:]
	if len(rest) < 2 || rest[1] != '!' && rest[1] != '?' {
		return false
	}
	end := ">"
	switch {
	case bytes.HasPrefix(rest, []byte("<!--")):
		end = "-->"
	case bytes.HasPrefix(rest, []byte("<![CDATA[")):
		end, r.sawText = "]]>", true
	}
	_, after, _ := bytes.Cut(rest, []byte(end))
	r.pos = len(r.data) - len(after)
	return true
}

func (r *reader) tagAt(from int) (tag, bool) {
	data, t := r.data, tag{kind: startTag, from: from}
	i := from + 1
	if i < len(data) && data[i] == '/' {
		t.kind = endTag
		i++
	}
	start := i
	for i < len(data) && isNameByte(data[i]) {
		i++
	}
	if t.name = data[start:i]; i == start || i == len(data) {
		return t, false
	}
	if data[i] == '>' {
		t.to = i + 1
		return t, true
	}
	if !isSpace(data[i]) && data[i] != '/' {
		return t, false
	}
	// No tag holds a '<', so stopping at one keeps the search linear.
	var quote byte
	for start = i; i < len(data) && data[i] != '<'; i++ {
		switch c := data[i]; {
		case c == quote:
			quote = 0
		case quote == 0 && (c == '"' || c == '\''):
			quote = c
		case quote == 0 && c == '>':
			t.attributes, t.to = data[start:i], i+1
			if data[i-1] == '/' && t.kind == startTag {
				t.kind, t.attributes = emptyTag, data[start:i-1]
			}
			return t, true
		}
	}
	return t, false
}

func isSpace(c byte) bool { return c == ' ' || c == '\n' || c == '\t' || c == '\r' }

func isNameByte(c byte) bool {
	return 'a' <= c && c <= 'z' || c == '_' || 'A' <= c && c <= 'Z' || '-' <= c && c <= ':' && c != '/' || c >= 0x80
}

func localName(name []byte) []byte { return name[bytes.IndexByte(name, ':')+1:] }

// tree reads the element that start opens, discarding the previous tree.
func (r *reader) tree(start tag) (*node, error) {
	r.used = 0
	n, _, err := r.element(start)
	return n, err
}

// element reads up to start's end tag. If an enclosing element ends first,
// start was most likely text, such as <postmaster>: closed is then false and
// that end tag is left unread.
func (r *reader) element(start tag) (n *node, closed bool, err error) {
	if r.used == maxElements || len(r.open) == maxDepth {
		return nil, false, fmt.Errorf("%w: line %d: an element holds over %d others or nests over %d deep",
			ErrTooLarge, r.line(start.from), maxElements, maxDepth)
	}
	if r.used%arenaBlock == 0 && r.used > 0 || r.arena == nil {
		r.arena = make([]node, arenaBlock)
	}
	n = &r.arena[r.used%arenaBlock]
	r.used++
	*n = node{name: localName(start.name), offset: start.from}
	if start.kind == emptyTag {
		return n, true, nil
	}

	r.open = append(r.open, start.name)
	defer func() { r.open = r.open[:len(r.open)-1] }()
	link, hasChild := &n.first, false
	for {
		t := r.next()
		n.mixed = n.mixed || r.sawText
		if !hasChild {
			n.content = r.data[start.to:t.from]
		}
		switch {
		case t.kind == endOfInput:
			return nil, false, errTruncated()
		case len(n.content) > maxValue:
			return nil, false, fmt.Errorf("%w: line %d: a value is over %d MiB", ErrTooLarge, r.line(start.from), maxValue>>20)
		case t.kind != endTag:
			child, closed, err := r.element(t)
			if err != nil {
				return nil, false, err
			}
			*link, link, hasChild = child, &child.next, hasChild || closed
		case bytes.Equal(t.name, start.name):
			return n, true, nil
		case !r.encloses(t.name):
			r.repaired(RepairedMarkup)
		case hasChild:
			// Its children may have been meant as its siblings, and guessing would miscount.
			return nil, false, fmt.Errorf("%w: line %d: <%s> is never closed",
				ErrDamaged, r.line(start.from), Clean(string(start.name)))
		default:
			r.repaired(RepairedMarkup)
			r.pos = t.from
			return n, false, nil
		}
	}
}

// arenaBlock nodes hold any ordinary record, so reading one allocates none.
const arenaBlock = 64

func (r *reader) encloses(name []byte) bool {
	return slices.ContainsFunc(r.open, func(open []byte) bool { return bytes.Equal(open, name) })
}

func errTruncated() error {
	return fmt.Errorf("%w: it ends before </feedback>, so records may be missing; fetch it again", ErrDamaged)
}
