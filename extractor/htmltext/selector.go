package htmltext

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

const maxSelector = 1000 // bytes

// What a simple selector adds to specificity.
const (
	tagWeight   = 1
	classWeight = 1 << 10
	idWeight    = 1 << 20
)

// A selector is a chain of compounds, the last of which is its subject.
type selector struct {
	compounds   []compound
	specificity int
}

// A compound is the conditions on one element, and how it stands to the
// compound before it: ' ', '>', '+' or '~'.
type compound struct {
	combinator byte
	tests      []test
}

// A test is one simple selector. Its kind is its first character, or 't' for a tag.
type test struct {
	kind        byte
	operator    byte // of an attribute: 0, '=', '~', '^', '$', '*' or '|'
	name, value string
	// arguments are those of :is, :where, :not and :has.
	arguments []selector
	// A pseudo-class that counts siblings holds at step×n + offset.
	step, offset int
}

// key names the rarest thing that an element must have to match.
func (s selector) key() string {
	tests := s.compounds[len(s.compounds)-1].tests
	for _, kind := range []byte{'#', '.', 't'} {
		if i := slices.IndexFunc(tests, func(t test) bool { return t.kind == kind }); i >= 0 {
			return strings.TrimPrefix(string(kind), "t") + tests[i].name
		}
	}
	return ""
}

// parseSelectors leaves out those that depend on the reader (:hover) or on
// generated content (::before), and reports whether it left out none.
func parseSelectors(list string) (selectors []selector, all bool) {
	all = true
	for list != "" {
		var text string
		text, list = cutTopLevel(list, ',')
		if s, ok := parseSelector(strings.TrimSpace(text)); ok {
			selectors = append(selectors, s)
		} else {
			all = false
		}
	}
	return selectors, all
}

func isCombinator(c byte) bool { return c == '>' || c == '+' || c == '~' }

func parseSelector(text string) (s selector, ok bool) {
	if len(text) > maxSelector {
		return s, false
	}
	for ; text != ""; text = strings.TrimLeft(text, spaces) {
		c := compound{combinator: ' '}
		if isCombinator(text[0]) {
			c.combinator, text = text[0], strings.TrimLeft(text[1:], spaces)
		}
		for text != "" && !isSpace(text[0]) && !isCombinator(text[0]) {
			var t test
			if t, text, ok = cutTest(text); !ok {
				return s, false
			}
			c.tests, s.specificity = append(c.tests, t), s.specificity+t.specificity()
		}
		if len(c.tests) == 0 {
			return s, false
		}
		s.compounds = append(s.compounds, c)
	}
	return s, len(s.compounds) > 0
}

func (t test) specificity() int {
	switch {
	case t.kind == '*' || t.kind == ':' && t.name == "where":
		return 0
	case t.kind == 't':
		return tagWeight
	case t.kind == '#':
		return idWeight
	case len(t.arguments) > 0:
		return slices.MaxFunc(t.arguments, func(a, b selector) int { return a.specificity - b.specificity }).specificity
	}
	return classWeight
}

func cutTest(s string) (t test, rest string, ok bool) {
	switch t.kind = s[0]; t.kind {
	case '*':
		return t, s[1:], true
	case '#', '.':
		t.name, rest = cutName(s[1:])
	case '[':
		var inside string
		inside, rest = cutTopLevel(s[1:], ']')
		t.name, inside = cutName(strings.TrimSpace(inside))
		if operator, value, found := strings.Cut(strings.TrimSpace(inside), "="); found {
			t.operator, t.value = (operator + "=")[0], strings.Trim(strings.TrimSuffix(value, " i"), ` "'`)
		}
	case ':':
		var argument string
		if t.name, rest = cutName(s[1:]); strings.HasPrefix(rest, "(") {
			argument, rest = cutTopLevel(rest[1:], ')')
		}
		ok = t.parsePseudoClass(argument)
		return t, rest, ok
	default:
		t.kind = 't'
		t.name, rest = cutName(s)
	}
	return t, rest, t.name != ""
}

func (t *test) parsePseudoClass(argument string) (ok bool) {
	switch t.name {
	case "is", "where", "has", "not":
		t.arguments, ok = parseSelectors(argument)
		return len(t.arguments) > 0 && (ok || t.name != "not")
	case "nth-child", "nth-last-child", "nth-of-type", "nth-last-of-type":
		t.step, t.offset, ok = parseNth(argument)
		return ok
	case "first-child", "last-child", "only-child", "first-of-type", "last-of-type", "only-of-type":
		t.offset = 1
		return true
	}
	return t.name == "root" || t.name == "link" || t.name == "empty"
}

// parseNth reads "2n+1", "-n+3", "4", "odd" and "even".
func parseNth(s string) (step, offset int, ok bool) {
	switch s = strings.Join(strings.Fields(s), ""); s {
	case "odd":
		return 2, 1, true
	case "even":
		return 2, 0, true
	}
	before, after, stepped := strings.Cut(s, "n")
	switch {
	case !stepped:
		before, after = "0", s
	case before == "" || before == "+" || before == "-":
		before += "1"
	}
	if stepped && after == "" {
		after = "0"
	}
	step, stepErr := strconv.Atoi(before)
	offset, offsetErr := strconv.Atoi(after)
	return step, offset, stepErr == nil && offsetErr == nil
}

func cutName(s string) (name, rest string) {
	end := 0
	for ; end < len(s); end++ {
		if c := s[end]; c == '\\' && end+1 < len(s) {
			end++
		} else if !isLetter(c) && !isDigit(c) && c != '-' && c != '_' && c < 0x80 {
			break
		}
	}
	return unescapeCSS(s[:end]), s[end:]
}

// A matcher tries selectors on a tree until its steps run out.
type matcher struct {
	steps  int
	places map[*html.Node]place
}

// A place is where an element stands among its siblings, and among those with its tag.
type place struct{ all, ofType rank }

// A rank counts from 1 at each end.
type rank struct{ fromFirst, fromLast int }

// matches reports whether n is the subject of the compounds. Inside :has, the
// first of them must also stand to anchor as its combinator says.
func (m *matcher) matches(compounds []compound, n, anchor *html.Node) bool {
	last := len(compounds) - 1
	for i := range compounds[last].tests {
		if m.steps--; !m.holds(&compounds[last].tests[i], n) {
			return false
		}
	}
	if last == 0 && anchor == nil {
		return true
	}
	combinator := compounds[last].combinator
	for m.steps >= 0 {
		if m.steps--; combinator == '+' || combinator == '~' {
			n = n.PrevSibling
		} else {
			n = n.Parent
		}
		switch {
		case n == nil:
			return false
		case n.Type != html.ElementNode:
		case last == 0 && n == anchor, last > 0 && m.matches(compounds[:last], n, anchor):
			return true
		case combinator == '>' || combinator == '+':
			return false
		}
	}
	return false
}

func (m *matcher) holds(t *test, n *html.Node) bool {
	switch t.kind {
	case 't':
		return strings.EqualFold(n.Data, t.name)
	case '#':
		return m.attributeHolds(n, "id", '=', t.name)
	case '.':
		return m.attributeHolds(n, "class", '~', t.name)
	case '[':
		return m.attributeHolds(n, t.name, t.operator, t.value)
	case ':':
		return m.pseudoClassHolds(t, n)
	}
	return true
}

// attributeHolds ignores case, as browsers do for the markup of most mail.
func (m *matcher) attributeHolds(n *html.Node, name string, operator byte, want string) bool {
	value, present := lookup(n, name)
	if m.steps -= (len(value) + len(n.Attr)) / 8; !present {
		return false
	}
	switch value = strings.ToLower(value); operator {
	case '=':
		return value == want
	case '~':
		for word := range strings.FieldsSeq(value) {
			if word == want {
				return true
			}
		}
		return false
	case '^', '|':
		return strings.HasPrefix(value, want)
	case '$':
		return strings.HasSuffix(value, want)
	}
	return strings.Contains(value, want)
}

func (m *matcher) pseudoClassHolds(t *test, n *html.Node) bool {
	switch t.name {
	case "root":
		return n.Parent.Type == html.DocumentNode
	case "link":
		m.steps -= len(n.Attr) / 8
		return n.DataAtom == atom.A && hasAttribute(n, "href")
	case "empty":
		return n.FirstChild == nil
	case "has":
		return slices.ContainsFunc(t.arguments, func(s selector) bool { return m.has(s.compounds, n) })
	case "is", "where", "not":
		return slices.ContainsFunc(t.arguments, func(s selector) bool { return m.matches(s.compounds, n, nil) }) != (t.name == "not")
	}
	p := m.place(n)
	r := p.all
	if strings.HasSuffix(t.name, "of-type") {
		r = p.ofType
	}
	position := r.fromFirst
	if strings.Contains(t.name, "last") {
		position = r.fromLast
	} else if strings.HasPrefix(t.name, "only") {
		position = max(r.fromFirst, r.fromLast)
	}
	distance := position - t.offset
	return distance == 0 || t.step != 0 && distance%t.step == 0 && distance/t.step > 0
}

// has looks for a subject of the compounds inside anchor or, if they start with
// a sibling combinator, in what follows it.
func (m *matcher) has(compounds []compound, anchor *html.Node) bool {
	first := compounds[0].combinator
	// "> b" and "+ b" need no deeper search, and "+ b" no longer one.
	isChain := len(compounds) > 1
	var search func(n *html.Node) bool
	search = func(n *html.Node) bool {
		for ; n != nil && m.steps >= 0; n = n.NextSibling {
			if m.steps--; n.Type != html.ElementNode {
				continue
			}
			if m.matches(compounds, n, anchor) || (isChain || first == ' ') && search(n.FirstChild) {
				return true
			}
			if !isChain && first == '+' {
				break
			}
		}
		return false
	}
	if first == '+' || first == '~' {
		return search(anchor.NextSibling)
	}
	return search(anchor.FirstChild)
}

// place counts n's siblings once for all of them.
func (m *matcher) place(n *html.Node) place {
	if p, ok := m.places[n]; ok {
		return p
	}
	total, seen := 0, 0
	totalOf, seenOf := map[string]int{}, map[string]int{}
	for sibling := range n.Parent.ChildNodes() {
		if sibling.Type == html.ElementNode {
			total++
			totalOf[sibling.Data]++
		}
	}
	for sibling := range n.Parent.ChildNodes() {
		if tag := sibling.Data; sibling.Type == html.ElementNode {
			seen++
			seenOf[tag]++
			m.places[sibling] = place{rank{seen, total - seen + 1}, rank{seenOf[tag], totalOf[tag] - seenOf[tag] + 1}}
		}
	}
	return m.places[n]
}
