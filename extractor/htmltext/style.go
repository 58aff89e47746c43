package htmltext

import (
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// The thresholds of what a person can see.
const (
	minFontSize = 3    // pixels
	minOpacity  = 0.08 // of 1
	minContrast = 1.2  // WCAG ratio; #eee on white is 1.16, #ddd is 1.36
	minBox      = 2    // pixels
	minOverlap  = 8    // pixels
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
	// doubtful means that another screen hides it, or that it is drawn behind the page.
	doubtful bool
	// overlays, which is not inherited, means an opaque box drawn over its neighbours.
	overlays  bool
	variables *variable
}

// A variable is a CSS custom property, in a list that descendants extend.
type variable struct {
	name, value string
	next        *variable
}

// box holds the properties that hide an element only in combination.
type box struct {
	none, vanished, outlookHides bool
	opacity                      float32
	flat, clips, clipped         bool // no height or width; overflow; an empty clip
	outOfFlow, relative, behind  bool // position, and a negative z-index
	displaced, pushed            bool // off the screen by an offset; by a margin
	raised, opaque               bool // pulled over what precedes it; with a background of its own
}

// hides reports whether a person would not see text in this style.
func (s *style) hides() bool {
	if s.hidesAnyColor() {
		return true
	}
	isDefault := s.color == black && s.background == white
	return !s.pictured && !isDefault && contrast(s.color.over(s.background), s.background) < minContrast
}

func (s *style) hidesAnyColor() bool {
	return s.gone || s.invisible || s.indented || s.fontSize < minFontSize
}

// A cascade computes the styles of one page.
type cascade struct {
	matcher
	sheet     sheet
	linkColor color
	// forOutlook says that the page has markup that only Outlook shows.
	forOutlook bool

	// The rules and the style attribute of the element in hand.
	matched []*rule
	own     []declaration
}

func newCascade(root *html.Node, source string) *cascade {
	c := &cascade{
		matcher:    matcher{steps: baseSteps + stepsPerByte*len(source), places: map[*html.Node]place{}},
		sheet:      sheet{rules: map[string][]*rule{}},
		linkColor:  rgb(0x0000ee),
		forOutlook: strings.Contains(source, "<!--[if"),
	}
	c.collect(root)
	return c
}

// collect finds what styles the whole page, wherever it stands.
func (c *cascade) collect(n *html.Node) {
	switch n.DataAtom {
	case atom.Template:
		return
	case atom.Style:
		c.sheet.add(n)
	case atom.Body:
		if link, ok := parseLegacyColor(attribute(n, "link")); ok {
			c.linkColor = link
		}
	}
	for child := range n.ChildNodes() {
		c.collect(child)
	}
}

// compute returns an element's style on a light or a dark desktop.
func (c *cascade) compute(n *html.Node, parent *style, dark bool) style {
	own := attribute(n, "style")
	c.steps -= len(own) / 8
	c.matched, c.own = c.sheet.match(c.matched[:0], n, &c.matcher), parseDeclarations(c.own[:0], own)
	if dark {
		return c.with(n, parent, darkDesktop, nil)
	}
	s := c.with(n, parent, lightDesktop, nil)
	s.doubtful = s.doubtful || !s.hidesAnyColor() && c.hiddenElsewhere(n, parent)
	if n.DataAtom == atom.Blockquote && (attribute(n, "type") == "cite" || strings.Contains(attribute(n, "class"), "quote") || strings.Contains(own, "border-left")) {
		const maxQuotes = 8
		s.quotes = min(s.quotes+1, maxQuotes)
	}
	return s
}

// hiddenElsewhere reports whether n is hidden where none of its media queries
// holds, or where just one does. Trying some widths instead would let a page
// spare exactly those. Colours are left out, since a screen changes many together.
func (c *cascade) hiddenElsewhere(n *html.Node, parent *style) bool {
	for _, r := range c.matched {
		if r.screens == everyScreen || c.steps < 0 {
			continue
		}
		with, without := c.with(n, parent, everyOther, r), c.with(n, parent, everyOther, nil)
		if with.hidesAnyColor() || without.hidesAnyColor() {
			return true
		}
	}
	return false
}

// with computes a style from the parent's, the tag, the attributes, the rules for
// a screen (and one more, if any) and the style attribute, in rising precedence.
func (c *cascade) with(n *html.Node, parent *style, screen screens, extra *rule) style {
	e := computation{style: *parent, parent: parent, box: box{opacity: 1}}
	e.defaults(n)
	for _, a := range n.Attr {
		e.hint(n.DataAtom, a, c.linkColor)
	}
	c.steps -= len(n.Attr) + len(c.matched)
	for _, pass := range [...]priority{custom, normal, important} {
		for _, r := range c.matched {
			if r.screens&screen != 0 || r == extra {
				e.applyAll(r.declarations, pass, &c.steps)
			}
		}
		e.applyAll(c.own, pass, &c.steps)
	}
	e.settle(n, c.forOutlook)
	return e.style
}

// A computation is one element's style in the making.
type computation struct {
	style  style
	parent *style
	box
}

func (c *computation) defaults(n *html.Node) {
	s := &c.style
	s.display = defaultDisplay(n.DataAtom)
	switch n.DataAtom {
	case atom.Pre, atom.Xmp, atom.Textarea:
		s.preformatted = true
	case atom.Template, atom.Datalist, atom.Rp, atom.Desc, atom.Audio, atom.Video:
		c.vanished = true
	case atom.Dialog:
		c.none = !hasAttribute(n, "open")
	case atom.Img:
		c.opaque = true
	case atom.Mark:
		s.color, s.background = black, rgb(0xffff00)
	case atom.Button, atom.Select:
		s.color, s.background, s.fontSize = black, rgb(0xefefef), 13
	}
	if isClosedDetails(n.Parent) && n.DataAtom != atom.Summary {
		c.vanished = true
	}
}

// hint applies a presentational attribute.
func (c *computation) hint(tag atom.Atom, a html.Attribute, link color) {
	s := &c.style
	paints := tag == atom.Body || isTablePart(tag)
	switch {
	case a.Key == "hidden":
		c.none = true
	case a.Key == "href" && tag == atom.A:
		s.color = link
	case a.Key == "size" && tag == atom.Font:
		s.fontSize = 16
	case a.Key == "color" && tag == atom.Font, a.Key == "text" && tag == atom.Body:
		if value, ok := parseLegacyColor(a.Val); ok {
			s.color = value
		}
	case a.Key == "bgcolor" && paints:
		if value, ok := parseLegacyColor(a.Val); ok {
			s.background, s.pictured = value, s.pictured && !c.parent.pictured
		}
	case a.Key == "background" && paints && a.Val != "":
		s.pictured = true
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
			value := c.resolve(d.value, steps)
			*steps -= len(value) / 16
			c.apply(d.name, value)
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
