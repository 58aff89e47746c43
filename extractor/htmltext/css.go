package htmltext

import (
	"strconv"
	"strings"
)

// viewport is the width, in pixels, at which media queries are judged.
const viewport = 1000

type priority uint8

const (
	normal priority = iota
	important
	custom // a --variable
)

// A declaration is in lower case.
type declaration struct {
	name, value string
	priority    priority
}

// parseDeclarations appends those of a block that can affect whether text is seen.
func parseDeclarations(found []declaration, block string) []declaration {
	for block = strings.ToLower(stripComments(block)); block != ""; {
		var text string
		text, block = cutTopLevel(block, ';')
		name, value, _ := strings.Cut(unescapeCSS(text), ":")
		d := declaration{name: strings.TrimSpace(name)}
		isCustom := strings.HasPrefix(d.name, "--")
		if !isCustom && !affectsText(d.name) {
			continue
		}
		value, flag, flagged := strings.Cut(value, "!")
		if d.value = strings.TrimSpace(value); isCustom {
			d.priority = custom
		} else if flagged {
			d.priority = important
		}
		if d.value != "" && (!flagged || strings.TrimSpace(flag) == "important") {
			found = append(found, d)
		}
	}
	return found
}

// cutTopLevel cuts s at the first separator outside brackets and strings.
func cutTopLevel(s string, separator byte) (before, after string) {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case c == separator && depth == 0:
			return s[:i], s[i+1:]
		case c >= 'a' && c <= 'z':
		case c == '\\':
			i++
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth = max(depth-1, 0)
		case c == '"' || c == '\'':
			for i++; i < len(s) && s[i] != c && s[i] != '\n'; i++ {
				if s[i] == '\\' {
					i++
				}
			}
		}
	}
	return s, ""
}

func stripComments(s string) string {
	if !strings.Contains(s, "/*") {
		return s
	}
	var out strings.Builder
	for s != "" {
		kept, rest, _ := strings.Cut(s, "/*")
		out.WriteString(kept)
		_, s, _ = strings.Cut(rest, "*/")
	}
	return out.String()
}

// unescapeCSS undoes backslash escapes, as in d\69splay.
func unescapeCSS(s string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	var out strings.Builder
	for s != "" {
		kept, rest, _ := strings.Cut(s, `\`)
		out.WriteString(kept)
		digits := 0
		for digits < min(len(rest), 6) && isHex(rest[digits]) {
			digits++
		}
		if code, err := strconv.ParseInt(rest[:digits], 16, 32); err == nil {
			out.WriteRune(rune(code))
			s = strings.TrimPrefix(rest[digits:], " ")
		} else {
			literal := min(len(rest), 1)
			out.WriteString(rest[:literal])
			s = rest[literal:]
		}
	}
	return strings.ToLower(out.String())
}

// parseLength returns a length in pixels, given what 1em and 100% are.
func parseLength(s string, em, whole float32) (float32, bool) {
	if inside, ok := strings.CutPrefix(s, "calc("); ok {
		s = strings.TrimSuffix(inside, ")")
	}
	end := 0
	for end < len(s) && (s[end]-'0' < 10 || s[end] == '.' || end == 0 && (s[0] == '-' || s[0] == '+')) {
		end++
	}
	if end == 0 {
		return 0, false
	}
	number, err := strconv.ParseFloat(s[:end], 32)
	var unit float32
	switch s[end:] {
	case "", "px":
		unit = 1
	case "pt":
		unit = 4.0 / 3
	case "em":
		unit = em
	case "ex", "ch":
		unit = em / 2
	case "rem", "pc":
		unit = 16
	case "%":
		unit = whole / 100
	case "vw", "vh", "vmin", "vmax":
		unit = viewport / 100
	case "in":
		unit = 96
	case "cm":
		unit = 37.8
	case "mm":
		unit = 3.78
	}
	return float32(number) * unit, err == nil && unit != 0 || err == nil && s[end:] == "em"
}

// A sheet holds the rules of a page's style elements, by what their last compound selector names.
type sheet struct {
	rules        map[string][]*rule // by "#id", ".class", "tag" or ""
	count        int
	usesSiblings bool
	complete     bool
}

type rule struct {
	selector           []compound
	declarations       []declaration
	specificity, order int
}

func (s *sheet) add(css string) {
	css = strings.ReplaceAll(strings.ReplaceAll(stripComments(css), "<!--", " "), "-->", " ")
	s.addRules(css, 0)
}

func (s *sheet) addRules(css string, depth int) {
	for css != "" && depth < 8 {
		var prelude, block string
		prelude, css = cutTopLevel(css, '{')
		block, css = cutTopLevel(css, '}')
		prelude = strings.ToLower(strings.TrimSpace(prelude))
		for strings.HasPrefix(prelude, "@import") || strings.HasPrefix(prelude, "@charset") || strings.HasPrefix(prelude, "@namespace") {
			_, prelude = cutTopLevel(prelude, ';')
			prelude = strings.TrimSpace(prelude)
		}
		query, isMedia := strings.CutPrefix(prelude, "@media")
		switch {
		case isMedia && mediaApplies(query), strings.HasPrefix(prelude, "@layer"), strings.HasPrefix(prelude, "@supports") && !strings.Contains(prelude, "not"):
			s.addRules(block, depth+1)
		case !strings.HasPrefix(prelude, "@"):
			s.addRule(prelude, parseDeclarations(nil, block))
		}
	}
}

func (s *sheet) addRule(selectors string, declarations []declaration) {
	for selectors != "" && len(declarations) > 0 {
		var text string
		text, selectors = cutTopLevel(selectors, ',')
		selector, specificity, ok := parseSelector(text)
		if !ok {
			continue
		}
		if s.count++; s.rules == nil {
			s.rules = map[string][]*rule{}
		}
		for _, c := range selector {
			s.usesSiblings = s.usesSiblings || c.combinator == '+' || c.combinator == '~'
		}
		key := selector[len(selector)-1].key()
		s.rules[key] = append(s.rules[key], &rule{selector, declarations, specificity, s.count})
	}
}

// match appends the rules that apply to e.
func (s *sheet) match(found []*rule, e *element, class, id string, steps *int) []*rule {
	if len(s.rules) == 0 {
		return found
	}
	var buffer [64]byte
	try := func(prefix, name string) {
		key := append(append(buffer[:0], prefix...), name...)
		for i, c := range key {
			if c-'A' < 26 {
				key[i] |= 0x20
			}
		}
		for _, r := range s.rules[string(key)] {
			if *steps >= 0 && matches(r.selector, e, steps) {
				found = append(found, r)
			}
		}
	}
	try("", "")
	if try("", e.name); id != "" {
		try("#", id)
	}
	for name := range strings.FieldsSeq(class) {
		try(".", name)
	}
	return found
}

// mediaApplies judges a list of media queries for a desktop screen in light mode.
func mediaApplies(queries string) bool {
	for query := range strings.SplitSeq(strings.ToLower(queries), ",") {
		query, negated := strings.CutPrefix(strings.TrimSpace(query), "not ")
		holds := true
		for term := range strings.SplitSeq(strings.TrimPrefix(query, "only "), " and") {
			feature, value, _ := strings.Cut(strings.Trim(term, " ()\t\r\n"), ":")
			value = strings.TrimSpace(value)
			width, _ := parseLength(value, 16, 0)
			switch strings.TrimSpace(feature) {
			case "", "all", "screen", "-webkit-min-device-pixel-ratio", "color":
			case "min-width", "min-device-width", "min-height":
				holds = holds && width <= viewport
			case "max-width", "max-device-width", "max-height":
				holds = holds && width >= viewport
			case "prefers-color-scheme":
				holds = holds && value == "light"
			default:
				holds = false
			}
		}
		if holds != negated {
			return true
		}
	}
	return false
}
