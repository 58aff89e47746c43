package htmltext

import (
	"cmp"
	"math"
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

// affectsText reports whether apply acts on a property.
func affectsText(name string) bool {
	switch name {
	case "display", "visibility", "content-visibility", "opacity", "filter", "color", "-webkit-text-fill-color", "background", "background-color",
		"background-image", "font-size", "font", "overflow", "overflow-x", "overflow-y", "height", "max-height", "width", "max-width",
		"position", "float", "left", "top", "right", "bottom", "margin", "margin-left", "margin-top", "text-indent", "clip", "clip-path",
		"transform", "scale", "zoom", "mso-hide", "white-space":
		return true
	}
	return false
}

func (c *computation) apply(name, value string) {
	s := c.style
	pixels, isLength := parseLength(value, s.fontSize, 1000)
	switch name {
	case "display":
		c.applyDisplay(value)
	case "visibility":
		s.invisible = value == "hidden" || value == "collapse" || value != "visible" && value != "initial" && c.parent.invisible
	case "content-visibility":
		c.vanished = c.vanished || value == "hidden"
	case "opacity":
		if opacity, ok := parseLength(value, 1, 1); ok {
			c.opacity = min(opacity, 1)
		}
	case "filter":
		if opacity, ok := parseLength(argument(value, "opacity("), 1, 1); ok {
			c.opacity = min(opacity, c.opacity)
		}
	case "color", "-webkit-text-fill-color":
		if value == "inherit" || value == "unset" {
			s.color = c.parent.color
		} else if parsed, ok := parseColor(value, s.color); ok {
			s.color = parsed
		}
	case "background", "background-color", "background-image":
		c.applyBackground(value)
	case "font-size", "font":
		c.applyFontSize(value, name == "font")
	case "overflow", "overflow-x", "overflow-y":
		c.clips = value != "visible"
	case "height", "max-height", "width", "max-width":
		c.flat = isLength && pixels < minBox || c.flat && (isLength && !strings.HasPrefix(name, "max-") || value == "auto")
	case "position":
		c.outOfFlow, c.relative = value == "absolute" || value == "fixed", value == "relative"
	case "float":
		if value == "left" || value == "right" {
			s.display = max(s.display, inlineBlock)
		}
	case "left", "top", "right", "bottom":
		c.displaced = c.displaced || isLength && isOffScreen(pixels)
	case "margin", "margin-left", "margin-top":
		for side := range strings.FieldsSeq(value) {
			pixels, _ = parseLength(side, s.fontSize, 1000)
			c.pushed = c.pushed || isOffScreen(pixels)
		}
	case "text-indent":
		s.indented = isOffScreen(pixels)
	case "clip":
		c.clipped = isEmptyRect(argument(value, "rect("))
	case "clip-path":
		c.vanished = c.vanished || clipsAll(value)
	case "transform":
		c.vanished = c.vanished || transformHides(value)
	case "scale", "zoom":
		factor, ok := parseLength(value, 1, 1)
		c.vanished = c.vanished || ok && factor < minOpacity && (factor > 0 || name == "scale")
	case "mso-hide":
		c.outlookHides = value == "all"
	case "white-space":
		s.preformatted = strings.HasPrefix(value, "pre") || value == "break-spaces"
	}
}

func (c *computation) applyDisplay(value string) {
	switch value {
	case "none":
		c.none = true
		return
	case "inline", "contents", "initial", "unset":
		c.style.display = inline
	case "inline-block", "inline-flex", "inline-table", "inline-grid":
		if c.style.display != cell {
			c.style.display = inlineBlock
		}
	case "table-cell":
		c.style.display = cell
	case "block", "flex", "grid", "table", "table-row", "table-row-group", "table-header-group", "table-footer-group", "list-item", "flow-root", "inherit":
		c.style.display = block
	default:
		return // an invalid declaration leaves the one before it in force
	}
	c.none = false
}

func (c *computation) applyBackground(value string) {
	s := c.style
	ownPicture := strings.Contains(value, "url(") || strings.Contains(value, "gradient(")
	for value != "" && !ownPicture {
		var word string
		word, value = cutTopLevel(value, ' ')
		if parsed, ok := parseColor(word, s.color); ok {
			s.background = parsed.over(c.parent.background)
			s.pictured = s.pictured && (parsed.a < 255 || !c.parent.pictured)
		}
	}
	s.pictured = s.pictured || ownPicture
}

func (c *computation) applyFontSize(value string, shorthand bool) {
	for word := range strings.FieldsSeq(value) {
		word, _, _ = strings.Cut(word, "/")
		size, ok := parseLength(word, c.parent.fontSize, c.parent.fontSize)
		switch {
		case word == "inherit" || word == "smaller" || word == "larger":
			size = c.parent.fontSize
		case ok && shorthand && size >= 100 && !isLetter(word[len(word)-1]): // a weight
			continue
		case ok && size >= 0:
		case strings.HasSuffix(word, "small") || strings.HasSuffix(word, "large") || word == "medium" || word == "initial" || strings.Contains(word, "("):
			size = 16
		default:
			continue
		}
		c.style.fontSize = size
		return
	}
}

// settle decides what the box properties add up to.
func (c *computation) settle(e *element, forOutlook bool) {
	s := c.style
	if s.opacity *= c.opacity; c.outOfFlow {
		s.display = block
	}
	if s.display == inline {
		s.indented = c.parent.indented
	}
	// Tables and their cells grow to fit, whatever size they are given.
	sized := (s.display == block || s.display == inlineBlock) && kindOf(e.tag)&(table|tablePart) == 0 && e.parent != nil && e.tag != atom.Body
	s.gone = s.gone || c.none || c.vanished || s.opacity < minOpacity || c.pushed ||
		c.flat && c.clips && sized || c.displaced && (c.outOfFlow || c.relative) || c.clipped && c.outOfFlow ||
		// Hiding from Outlook is ordinary when Outlook is given its own copy.
		c.outlookHides && !forOutlook && e.tag != atom.A
}

func isOffScreen(pixels float32) bool { return pixels <= -offScreen || pixels >= 10*offScreen }

// argument returns what stands between the brackets of a function in value.
func argument(value, function string) string {
	_, rest, _ := strings.Cut(value, function)
	inside, _, _ := strings.Cut(rest, ")")
	return inside
}

// lengths parses a function's arguments. One that is not a length is NaN.
func lengths(arguments string) []float32 {
	var values []float32
	for word := range strings.FieldsFuncSeq(arguments, func(r rune) bool { return r == ',' || r == ' ' }) {
		value, ok := parseLength(word, 16, 1000)
		if !ok {
			value = float32(math.NaN())
		}
		values = append(values, value)
	}
	return values
}

func isEmptyRect(arguments string) bool {
	edges := lengths(arguments) // top, right, bottom, left
	return len(edges) == 4 && (edges[2]-edges[0] < minBox || edges[1]-edges[3] < minBox)
}

func clipsAll(value string) bool {
	inset, circle, polygon := lengths(argument(value, "inset(")), lengths(argument(value, "circle(")), lengths(argument(value, "polygon("))
	return len(inset) == 1 && inset[0] >= 500 || slices.Contains(inset, 1000) || len(circle) > 0 && circle[0] < minBox ||
		len(polygon) > 0 && slices.Max(polygon) < minBox
}

func transformHides(value string) bool {
	for value != "" {
		var call string
		call, value, _ = strings.Cut(value, ")")
		name, arguments, _ := strings.Cut(strings.TrimSpace(call), "(")
		for _, n := range lengths(arguments) {
			if strings.HasPrefix(name, "scale") && n > -minOpacity && n < minOpacity ||
				strings.HasPrefix(name, "translate") && !strings.Contains(arguments, "%") && isOffScreen(n) {
				return true
			}
		}
	}
	return false
}
