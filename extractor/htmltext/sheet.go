package htmltext

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html"
)

// viewport is the width, in pixels, of the screen that the page is read on.
const viewport = 1000

// screens is the set of screens on which a rule applies.
type screens uint8

const (
	lightDesktop screens = 1 << iota // the one that the page is read on
	darkDesktop
	// someOther stands for a phone, a wide window, and whatever else a query may ask for.
	someOther
	// everyOther is set, with the rest, for a rule that asks nothing of the screen.
	everyOther

	everyScreen = lightDesktop | darkDesktop | someOther | everyOther
)

// A sheet holds the rules of a page's style elements.
type sheet struct {
	rules        map[string][]*rule // by selector.key
	count        int
	hasDarkRules bool
}

type rule struct {
	selector
	declarations []declaration
	screens      screens
	order        int
}

// add reads a style element.
func (s *sheet) add(n *html.Node) {
	if n.FirstChild != nil {
		css := strings.ReplaceAll(strings.ReplaceAll(stripComments(n.FirstChild.Data), "<!--", " "), "-->", " ")
		s.addRules(css, screensOf(attribute(n, "media")), 0)
	}
}

func (s *sheet) addRules(css string, on screens, depth int) {
	const maxNesting = 8
	for css != "" && on != 0 && depth < maxNesting {
		var prelude, block string
		prelude, css = cutTopLevel(css, '{')
		block, css = cutTopLevel(css, '}')
		prelude = strings.ToLower(strings.TrimSpace(prelude))
		for strings.HasPrefix(prelude, "@import") || strings.HasPrefix(prelude, "@charset") || strings.HasPrefix(prelude, "@namespace") {
			_, prelude = cutTopLevel(prelude, ';')
			prelude = strings.TrimSpace(prelude)
		}
		query, isMedia := strings.CutPrefix(prelude, "@media")
		switch isSupports := strings.HasPrefix(prelude, "@supports"); {
		case isMedia:
			s.addRules(block, on&screensOf(query), depth+1)
		case strings.HasPrefix(prelude, "@layer"), isSupports && !strings.Contains(prelude, "not"):
			s.addRules(block, on, depth+1)
		case isSupports, strings.HasPrefix(prelude, "@container"):
			s.addRules(block, on&someOther, depth+1)
		case !strings.HasPrefix(prelude, "@"):
			s.addRule(prelude, parseDeclarations(nil, block), on)
		}
	}
}

func (s *sheet) addRule(list string, declarations []declaration, on screens) {
	if len(declarations) == 0 {
		return
	}
	s.hasDarkRules = s.hasDarkRules || (on&lightDesktop == 0) != (on&darkDesktop == 0)
	selectors, _ := parseSelectors(list)
	for _, selector := range selectors {
		s.count++
		key := selector.key()
		s.rules[key] = append(s.rules[key], &rule{selector, declarations, on, s.count})
	}
}

// match appends the rules that select n, on any screen, in rising precedence.
func (s *sheet) match(found []*rule, n *html.Node, m *matcher) []*rule {
	if len(s.rules) == 0 {
		return found
	}
	try := func(key string) {
		for _, r := range s.rules[key] {
			if m.steps >= 0 && m.matches(r.compounds, n, nil) {
				found = append(found, r)
			}
		}
	}
	try("")
	try(strings.ToLower(n.Data))
	try("#" + strings.ToLower(attribute(n, "id")))
	for name := range strings.FieldsSeq(attribute(n, "class")) {
		try("." + strings.ToLower(name))
	}
	slices.SortFunc(found, func(a, b *rule) int {
		return cmp.Or(cmp.Compare(a.specificity, b.specificity), cmp.Compare(a.order, b.order))
	})
	return found
}

// screensOf judges a list of media queries.
func screensOf(queries string) (on screens) {
	for query := range strings.SplitSeq(strings.ToLower(queries), ",") {
		query, negated := strings.CutPrefix(strings.TrimSpace(query), "not ")
		holds := everyScreen
		for term := range strings.SplitSeq(strings.TrimPrefix(query, "only "), " and") {
			holds &= screensOfTerm(strings.Trim(term, "()"+spaces))
		}
		switch {
		case !negated:
			on |= holds
		case holds == 0:
			on = everyScreen
		case holds != everyScreen:
			on |= ^holds&(lightDesktop|darkDesktop) | someOther
		}
	}
	return on
}

func screensOfTerm(term string) screens {
	feature, value, _ := strings.Cut(term, ":")
	value = strings.TrimSpace(value)
	pixels, _ := parseLength(value, 16, 0)
	onDesktop := false
	switch strings.TrimSpace(feature) {
	case "", "all", "screen", "color":
		return everyScreen
	case "print", "speech":
		return 0
	case "prefers-color-scheme":
		if value == "dark" {
			return darkDesktop | someOther
		}
		return lightDesktop | someOther
	case "-webkit-min-device-pixel-ratio":
		onDesktop = true
	case "min-width", "min-device-width", "min-height":
		onDesktop = pixels <= viewport
	case "max-width", "max-device-width", "max-height":
		onDesktop = pixels >= viewport
	}
	if onDesktop {
		return lightDesktop | darkDesktop | someOther
	}
	return someOther
}
