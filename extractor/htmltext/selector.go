package htmltext

import (
	"slices"
	"strconv"
	"strings"

	"golang.org/x/net/html/atom"
)

const maxSelector = 1000 // bytes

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
	negated     bool
	name, value string
}

// key names the rarest thing that an element must have to match.
func (c compound) key() string {
	for _, kind := range []byte{'#', '.', 't'} {
		if i := slices.IndexFunc(c.tests, func(t test) bool { return t.kind == kind && !t.negated }); i >= 0 {
			return strings.TrimPrefix(string(kind), "t") + c.tests[i].name
		}
	}
	return ""
}

// parseSelector fails for what depends on the reader (:hover), on what comes
// later in the page (:last-child), or on generated content (::before).
func parseSelector(s string) (selector []compound, specificity int, ok bool) {
	if s = strings.TrimSpace(s); s == "" || len(s) > maxSelector {
		return nil, 0, false
	}
	for s != "" {
		c := compound{combinator: ' '}
		if strings.IndexByte(">+~", s[0]) >= 0 {
			c.combinator, s = s[0], s[skipSpace(s, 1):]
		}
		for s != "" && !isSpace(s[0]) && strings.IndexByte(">+~", s[0]) < 0 {
			var t test
			if t, s, ok = cutTest(s); !ok {
				return nil, 0, false
			}
			switch c.tests = append(c.tests, t); t.kind {
			case '#':
				specificity += 1 << 20
			case '.', '[', ':':
				specificity += 1 << 10
			case 't':
				specificity++
			}
		}
		if len(c.tests) == 0 {
			return nil, 0, false
		}
		selector, s = append(selector, c), s[skipSpace(s, 0):]
	}
	return selector, specificity, true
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
		if t.name, rest = cutName(s[1:]); strings.HasPrefix(rest, "(") {
			t.value, rest = cutTopLevel(rest[1:], ')')
			t.value = strings.TrimSpace(t.value)
		}
		if t.name == "not" && t.value != "" {
			inner, more, ok := cutTest(t.value)
			inner.negated = !inner.negated
			return inner, rest, ok && more == ""
		}
		return t, rest, t.name == "root" || t.name == "link" || t.name == "first-child" || t.name == "nth-child"
	default:
		t.kind = 't'
		t.name, rest = cutName(s)
	}
	return t, rest, t.name != ""
}

func cutName(s string) (name, rest string) {
	end := 0
	for ; end < len(s); end++ {
		if c := s[end]; c == '\\' && end+1 < len(s) {
			end++
		} else if !isLetter(c) && c-'0' > 9 && c != '-' && c != '_' && c < 0x80 {
			break
		}
	}
	return unescapeCSS(s[:end]), s[end:]
}

func matches(selector []compound, e *element, steps *int) bool {
	last := len(selector) - 1
	for _, t := range selector[last].tests {
		if *steps--; t.holds(e, steps) == t.negated {
			return false
		}
	}
	if last == 0 {
		return true
	}
	combinator := selector[last].combinator
	for *steps >= 0 {
		if combinator == '+' || combinator == '~' {
			e = e.previous
		} else {
			e = e.parent
		}
		if e == nil {
			break
		}
		if found := matches(selector[:last], e, steps); found || combinator == '>' || combinator == '+' {
			return found
		}
	}
	return false
}

func (t test) holds(e *element, steps *int) bool {
	switch t.kind {
	case 't':
		return strings.EqualFold(e.name, t.name)
	case '#':
		return test{name: "id", operator: '=', value: t.name}.attributeHolds(e, steps)
	case '.':
		return test{name: "class", operator: '~', value: t.name}.attributeHolds(e, steps)
	case '[':
		return t.attributeHolds(e, steps)
	case ':':
		position, _ := strconv.Atoi(t.value)
		return t.name == "root" && e.parent == nil || t.name == "link" && e.tag == atom.A && hasAttribute(e.attributes, "href") ||
			t.name == "first-child" && e.position == 1 ||
			t.name == "nth-child" && e.position > 0 && (e.position == position || t.value == [...]string{"even", "odd"}[e.position%2])
	}
	return true
}

func (t test) attributeHolds(e *element, steps *int) bool {
	value, present := lookup(e.attributes, t.name)
	if *steps -= (len(value) + len(e.attributes)) / 8; !present {
		return false
	}
	switch value = strings.ToLower(unescape(value)); t.operator {
	case '=':
		return value == t.value
	case '~':
		for word := range strings.FieldsSeq(value) {
			if word == t.value {
				return true
			}
		}
		return false
	case '^', '|':
		return strings.HasPrefix(value, t.value)
	case '$':
		return strings.HasSuffix(value, t.value)
	}
	return strings.Contains(value, t.value)
}
