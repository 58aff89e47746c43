package htmltext

import (
	"math"
	"slices"
	"strings"

	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// affectsText reports whether apply acts on a property.
func affectsText(name string) bool {
	switch name {
	case "display", "visibility", "content-visibility", "opacity", "filter", "color", "-webkit-text-fill-color", "background", "background-color",
		"background-image", "font-size", "font", "overflow", "overflow-x", "overflow-y", "height", "max-height", "width", "max-width",
		"position", "float", "left", "top", "right", "bottom", "margin", "margin-left", "margin-top", "text-indent", "clip", "clip-path",
		"transform", "scale", "zoom", "mso-hide", "white-space", "z-index":
		return true
	}
	return false
}

func (c *computation) apply(name, value string) {
	s := &c.style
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
	case "z-index":
		c.behind = isLength && pixels < 0
	case "float":
		if value == "left" || value == "right" {
			s.display = max(s.display, inlineBlock)
		}
	case "left", "top", "right", "bottom":
		c.displaced = c.displaced || isLength && isOffScreen(pixels)
		c.raised = c.raised || name == "top" && pixels <= -minOverlap
	case "margin", "margin-left", "margin-top":
		for side := range strings.FieldsSeq(value) {
			pixels, _ = parseLength(side, s.fontSize, 1000)
			c.pushed = c.pushed || isOffScreen(pixels)
			c.raised = c.raised || name != "margin-left" && pixels <= -minOverlap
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
	s := &c.style
	ownPicture := strings.Contains(value, "url(") || strings.Contains(value, "gradient(")
	for value != "" && !ownPicture {
		var word string
		word, value = cutTopLevel(value, ' ')
		if parsed, ok := parseColor(word, s.color); ok {
			s.background, c.opaque = parsed.over(c.parent.background), parsed.a == 255
			s.pictured = s.pictured && (parsed.a < 255 || !c.parent.pictured)
		}
	}
	s.pictured = s.pictured || ownPicture
}

func (c *computation) applyFontSize(value string, shorthand bool) {
	for value != "" {
		var word string
		word, value = cutTopLevel(value, ' ')
		word, _ = cutTopLevel(word, '/')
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
func (c *computation) settle(n *html.Node, forOutlook bool) {
	s := &c.style
	if s.opacity *= c.opacity; c.outOfFlow {
		s.display = block
	}
	if s.display == inline {
		s.indented = c.parent.indented
	}
	// Tables and their cells grow to fit, whatever size they are given.
	sized := (s.display == block || s.display == inlineBlock) && !isTablePart(n.DataAtom) && n.DataAtom != atom.Html && n.DataAtom != atom.Body
	s.gone = s.gone || c.none || c.vanished || s.opacity < minOpacity || c.pushed ||
		c.flat && c.clips && sized || c.displaced && (c.outOfFlow || c.relative) || c.clipped && c.outOfFlow ||
		// Hiding from Outlook is ordinary when Outlook is given its own copy.
		c.outlookHides && !forOutlook && n.DataAtom != atom.A
	s.doubtful = s.doubtful || c.behind && (c.outOfFlow || c.relative)
	s.overlays = c.opaque && !c.behind && !s.gone && !s.invisible && (c.outOfFlow || c.relative && c.raised)
	// Newsletters hide their preview line in several ways at once.
	s.preview = s.preview || c.none && (c.flat || c.outlookHides || c.opacity == 0 || s.fontSize < minFontSize || s.invisible)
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
