package htmltext

import (
	"cmp"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

// The thresholds of what a person can see.
const (
	minFontSize = 3    // pixels
	minOpacity  = 0.08 // of 1
	minContrast = 1.2  // WCAG ratio; #eee on white is 1.16, #ddd is 1.36
	minBox      = 2    // pixels
	offScreen   = 500  // pixels before the page's start, or a tenth of those past it
)

type display uint8

const (
	inline display = iota
	inlineBlock
	block
	cell
)

// style is what an element's text inherits.
type style struct {
	color, background color
	fontSize, opacity float32
	display           display
	quotes            uint8
	// gone cannot be undone by a descendant; invisible and indented can.
	gone, invisible, indented bool
	// pictured means that the background is an image, whose colours we cannot know.
	pictured     bool
	preformatted bool
	preview      bool // marked up as a newsletter's preheader
	variables    *variable
}

// A variable is a CSS custom property, in a list that descendants extend.
type variable struct {
	name, value string
	next        *variable
}

// box holds the properties that hide an element only in combination.
type box struct {
	none, clips, flat, outOfFlow, relative, displaced, pushed, clipped, vanished, outlookHides bool
	opacity                                                                                    float32
}

// hides reports whether a person would not see text directly inside e.
func (e *element) hides() bool {
	s := &e.style
	return s.gone || s.invisible || s.indented || s.fontSize < minFontSize ||
		e.tag == atom.Details && !hasAttribute(e.attributes, "open") ||
		!s.pictured && (s.color != black || s.background != white) && contrast(s.color.over(s.background), s.background) < minContrast ||
		!s.pictured && s.color.a == 0
}

// cascade computes an element's style from its parent's, its tag, its
// attributes, the style sheet and its style attribute, in rising precedence.
func (r *reader) cascade(e *element) {
	parent := &style{color: black, background: white, fontSize: 16, opacity: 1}
	if e.parent != nil {
		parent = &e.parent.style
	}
	e.style = *parent
	c := computation{style: &e.style, parent: parent, box: box{opacity: 1}}
	c.defaults(e)
	var own, class, id string
	for _, a := range slices.Backward(e.attributes) { // the first of two counts
		switch a.name {
		case "style":
			own = a.value
		case "class":
			class = a.value
		case "id":
			id = a.value
		default:
			c.hint(e.tag, a, r.linkColor)
		}
	}
	if r.steps -= len(own) / 8; len(r.sheet.rules) > 0 || own != "" {
		r.matched = r.sheet.match(r.matched[:0], e, unescape(class), unescape(id), &r.steps)
		slices.SortFunc(r.matched, func(a, b *rule) int {
			return cmp.Or(cmp.Compare(a.specificity, b.specificity), cmp.Compare(a.order, b.order))
		})
		c.declare(r.matched, parseDeclarations(make([]declaration, 0, 16), unescape(own)), &r.steps)
	}
	c.settle(e, r.forOutlook)
	if e.tag == atom.Blockquote && (attribute(e.attributes, "type") == "cite" || strings.Contains(class, "quote") || strings.Contains(own, "border-left")) {
		e.style.quotes = min(e.style.quotes+1, 8)
	}
	if len(r.visible.out) == 0 && !e.style.preview {
		names := strings.ToLower(class + id)
		e.style.preview = strings.Contains(names, "preheader") || strings.Contains(names, "preview") || strings.Contains(names, "pre-header") ||
			c.none && (c.flat || c.outlookHides || c.opacity == 0 || e.style.fontSize < minFontSize || e.style.invisible)
	}
}

type computation struct {
	style, parent *style
	box
}

func (c *computation) defaults(e *element) {
	s := c.style
	switch kind := kindOf(e.tag); {
	case kind&tableCell != 0 || e.tag == atom.Option || e.tag == atom.Button:
		s.display = cell
	case kind&special != 0 || e.tag == atom.Body || e.tag == atom.Html:
		s.display = block
	default:
		s.display = inline
	}
	switch e.tag {
	case atom.Pre, atom.Xmp, atom.Textarea:
		s.preformatted = true
	case atom.Template, atom.Datalist, atom.Rp, atom.Desc, atom.Audio, atom.Video:
		c.vanished = true
	case atom.Dialog:
		c.none = !hasAttribute(e.attributes, "open")
	case atom.Mark:
		s.color, s.background = black, rgb(0xffff00)
	case atom.Button, atom.Select:
		s.color, s.background, s.fontSize = black, rgb(0xefefef), 13
	}
	if p := e.parent; p != nil && p.tag == atom.Details && e.tag != atom.Summary && !hasAttribute(p.attributes, "open") {
		c.vanished = true
	}
}

// hint applies a presentational attribute.
func (c *computation) hint(tag atom.Atom, a attr, link color) {
	s := c.style
	paints := tag == atom.Body || kindOf(tag)&(table|tablePart) != 0
	switch {
	case a.name == "hidden":
		c.none = true
	case a.name == "href" && tag == atom.A:
		s.color = link
	case a.name == "size" && tag == atom.Font:
		s.fontSize = 16
	case a.name == "color" && tag == atom.Font, a.name == "text" && tag == atom.Body:
		if value, ok := parseLegacyColor(unescape(a.value)); ok {
			s.color = value
		}
	case a.name == "bgcolor" && paints:
		if value, ok := parseLegacyColor(unescape(a.value)); ok {
			s.background, s.pictured = value, s.pictured && !c.parent.pictured
		}
	case a.name == "background" && paints && a.value != "":
		s.pictured = true
	}
}

// declare applies custom properties, then ordinary declarations, then important ones.
func (c *computation) declare(rules []*rule, own []declaration, steps *int) {
	for _, pass := range [...]priority{custom, normal, important} {
		for _, rule := range rules {
			c.applyAll(rule.declarations, pass, steps)
		}
		c.applyAll(own, pass, steps)
	}
}

func (c *computation) applyAll(declarations []declaration, pass priority, steps *int) {
	*steps -= len(declarations)
	for _, d := range declarations {
		switch {
		case d.priority != pass:
		case pass == custom:
			c.style.variables = &variable{d.name, c.resolve(d.value, steps), c.style.variables}
		default:
			c.apply(d.name, c.resolve(d.value, steps))
		}
	}
}

// resolve replaces a value that is wholly var(--name, fallback).
func (c *computation) resolve(value string, steps *int) string {
	inside, ok := strings.CutPrefix(value, "var(")
	if !ok {
		return value
	}
	name, fallback, _ := strings.Cut(strings.TrimSuffix(inside, ")"), ",")
	for v := c.style.variables; v != nil; v = v.next {
		if *steps--; v.name == strings.TrimSpace(name) {
			return v.value
		}
	}
	return strings.TrimSpace(fallback)
}
