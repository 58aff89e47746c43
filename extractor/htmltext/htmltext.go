// Package htmltext reads HTML mail as a desktop mail client shows it, and keeps
// apart the text that a person would not see.
//
// It follows the cascade for the properties that can hide text, but lays
// nothing out. Where it cannot tell, text counts as visible. It reads in one
// pass without building a tree, which is several times faster than parsing one.
package htmltext

import (
	"html"
	"slices"
	"strings"

	"golang.org/x/net/html/atom"
)

const (
	maxDepth = 512 // as in browsers, deeper elements become siblings
	maxLinks = 1000
	// These bound the work of matching selectors and closing tags.
	baseSteps    = 2_000_000
	stepsPerByte = 4
)

// A Document is the text of a page. None of it has been cleaned of control or
// invisible characters.
type Document struct {
	// Text is what is shown. Quoted replies have "> " before each line.
	Text string
	// Preheader is hidden text that comes before any that is shown.
	Preheader string
	// Preview reports that it is all marked up the way newsletters mark their preview line.
	Preview bool
	// Hidden is the other text that styles keep from view.
	Hidden string
	// Unrendered is the prose in comments, titles and attributes such as alt.
	Unrendered string
	// Links are the targets of the links that are shown.
	Links []string
	// Truncated reports that the page was too intricate to read to its end.
	Truncated bool
}

// Read reads a page.
func Read(source string) Document {
	r := newReader(source, &sheet{})
	r.read()
	if r.lateSheet { // it styles what came before it
		r.sheet.complete = true
		r = newReader(source, r.sheet)
		r.read()
	}
	return Document{
		Text: r.visible.String(), Preheader: r.preheader.String(), Hidden: r.hidden.String(), Unrendered: r.unrendered.String(),
		Preview: !r.unmarked, Links: r.links, Truncated: r.steps < 0,
	}
}

type reader struct {
	tokenizer
	sheet *sheet
	// open holds the open elements; html and body are always the first two.
	open []*element
	free []*element
	// matched is scratch space for cascade.
	matched []*rule
	steps   int

	visible, preheader, hidden, unrendered writer
	links                                  []string
	linkColor                              color
	// forOutlook says that the page has markup that only Outlook shows.
	forOutlook bool
	lateSheet  bool
	unmarked   bool // some of the preheader is not marked up as one
}

func newReader(source string, s *sheet) *reader {
	r := &reader{
		tokenizer: tokenizer{rest: source}, sheet: s, steps: baseSteps + stepsPerByte*len(source),
		linkColor: rgb(0x0000ee), forOutlook: strings.Contains(source, "<!--[if"),
	}
	r.visible.out = make([]byte, 0, len(source)/4)
	root := &element{tag: atom.Html, name: "html"}
	r.open = append(make([]*element, 0, 32), root, &element{tag: atom.Body, name: "body", parent: root})
	r.restyle(0)
	return r
}

func (r *reader) top() *element { return r.open[len(r.open)-1] }

func (r *reader) read() {
	for r.rest != "" && r.steps >= 0 {
		switch t := r.next(); t.kind {
		case textToken:
			r.text(unescape(t.text))
		case commentToken:
			r.note(t.text)
		case startToken:
			r.start(t)
		case endToken:
			r.end(t)
		}
	}
}

func unescape(s string) string {
	if strings.IndexByte(s, '&') < 0 {
		return s
	}
	return html.UnescapeString(s)
}

func (r *reader) text(s string) {
	e := r.top()
	if isBlank(s) && !e.style.preformatted {
		r.visible.space(' ')
		r.preheader.space(' ')
		r.hidden.space(' ')
		return
	}
	switch {
	case !e.hides():
		r.visible.write(s, e.style.preformatted, e.style.quotes)
		r.hidden.lines(1)
	case len(r.visible.out) == 0:
		r.unmarked = r.unmarked || !e.style.preview
		r.preheader.write(s, false, 0)
	default:
		r.hidden.write(s, false, 0)
	}
}

// note keeps text that is never rendered, if it has words enough to say something.
func (r *reader) note(s string) {
	if len(s) < 16 || strings.Count(s, " ") < 3 {
		return
	}
	// A comment may hold markup, such as the part of the page meant for Outlook.
	for inner := (tokenizer{rest: s}); inner.rest != ""; {
		switch t := inner.next(); {
		case t.kind == textToken && !isBlank(t.text):
			r.unrendered.write(unescape(t.text), false, 0)
			r.unrendered.space(' ')
		case t.kind == startToken && (t.tag == atom.Style || t.tag == atom.Script):
			inner.rawText(t.name)
		}
	}
	r.unrendered.lines(2)
}

func (r *reader) start(t token) {
	switch t.tag {
	case atom.Style:
		if css := r.rawText(t.name); !r.sheet.complete && mediaApplies(attribute(t.attributes, "media")) {
			r.sheet.add(css)
			r.lateSheet = r.lateSheet || len(r.open) > 2 || len(r.visible.out)+len(r.hidden.out)+len(r.preheader.out) > 0
			r.restyle(0)
		}
		return
	case atom.Script, atom.Title, atom.Iframe, atom.Noembed, atom.Noframes:
		r.note(r.rawText(t.name))
		return
	case atom.Html, atom.Body:
		r.mergeRoot(t)
		return
	case atom.Head:
		return
	case atom.Td, atom.Th, atom.Tr, atom.Tbody, atom.Thead, atom.Tfoot, atom.Caption:
		if !r.top().inTable { // browsers ignore these outside a table
			r.visible.space(' ')
			return
		}
	}
	for _, a := range t.attributes {
		if a.name == "alt" || a.name == "title" || a.name == "aria-label" || a.name == "content" && t.tag == atom.Meta || a.name == "value" {
			r.note(unescape(a.value))
		}
	}
	r.closeImplied(t.tag)
	e := r.push(t.tag, t.name, t.attributes)
	r.separate(e)
	switch {
	case t.tag == atom.Br:
		r.hidden.lines(1)
		if !e.style.gone {
			r.visible.lineBreak()
		}
	case t.tag == atom.A && !e.style.gone && len(r.links) < maxLinks:
		if href := attribute(t.attributes, "href"); href != "" {
			r.links = append(r.links, unescape(href))
		}
	case t.tag == atom.Textarea || t.tag == atom.Xmp:
		r.text(unescape(r.rawText(t.name)))
	}
	if kindOf(t.tag)&void != 0 || t.selfClosing && (t.tag == 0 || t.tag == atom.Svg) {
		r.pop()
	}
}

// mergeRoot gives html or body the attributes of a start tag, wherever it stands.
func (r *reader) mergeRoot(t token) {
	e := r.open[0]
	if t.tag == atom.Body {
		e = r.open[1]
	}
	if len(e.attributes) < maxAttributes {
		e.attributes = append(e.attributes, t.attributes...)
		if link, ok := parseLegacyColor(attribute(e.attributes, "link")); ok {
			r.linkColor = link
		}
		r.restyle(0)
	}
}

// separate puts space around an element that starts or ends.
func (r *reader) separate(e *element) {
	if e.style.display == inline {
		return
	}
	r.preheader.space(' ')
	r.hidden.space(' ')
	switch {
	case e.style.gone:
	case e.style.display == cell:
		r.visible.space('\t')
	case kindOf(e.tag)&paragraph != 0:
		r.visible.lines(2)
	case e.style.display == block:
		r.visible.lines(1)
	}
}

func (r *reader) push(tag atom.Atom, name string, attributes []attr) *element {
	if len(r.open) >= maxDepth {
		r.pop()
	}
	var e *element
	if last := len(r.free) - 1; last >= 0 {
		e, r.free = r.free[last], r.free[:last]
	} else {
		e = &element{attributes: make([]attr, 0, 6)}
	}
	parent := r.top()
	parent.children++
	*e = element{
		tag: tag, name: name, attributes: append(e.attributes[:0], attributes...),
		parent: parent, previous: parent.lastChild, position: parent.children, inTable: parent.inTable || tag == atom.Table,
	}
	r.open = append(r.open, e)
	r.cascade(e)
	return e
}

func (r *reader) pop() {
	e := r.top()
	r.open = r.open[:len(r.open)-1]
	r.separate(e)
	if r.sheet.usesSiblings {
		e.parent.lastChild, e.lastChild = e, nil
	} else {
		r.free = append(r.free, e)
	}
}

// restyle computes again the style of the open elements from an index on.
func (r *reader) restyle(from int) {
	for i := from; i < len(r.open); i++ {
		if r.steps -= 20; i > 0 {
			r.open[i].parent = r.open[i-1]
		}
		r.cascade(r.open[i])
	}
}

func (r *reader) end(t token) {
	kind := kindOf(t.tag)
	stop := special // any block shields an inline element from its end tag
	switch {
	case t.tag == atom.Br:
		r.visible.lineBreak()
		return
	case t.tag == atom.Table || t.tag == atom.Template:
		stop = 0
	case kind&tablePart != 0:
		stop = table
	case kind&(special|formatting) != 0:
		stop = table | tableCell
	}
	i := r.find(stop, func(e *element) bool {
		return e.tag == t.tag && (t.tag != 0 || strings.EqualFold(e.name, t.name)) || kind&kindOf(e.tag)&heading != 0
	})
	switch {
	case i < 0 && t.tag == atom.P:
		r.visible.lines(2)
	case i < 0:
	case kind&formatting != 0 && i < len(r.open)-1:
		// <b><p></b>: the paragraph stays open, and is no longer bold.
		r.open = slices.Delete(r.open, i, i+1)
		r.restyle(i)
	default:
		r.closeFrom(i)
	}
}

// find returns the index of the innermost match, looking no further out than an
// element of a kind in stop, or -1.
func (r *reader) find(stop kind, matches func(*element) bool) int {
	for i := len(r.open) - 1; i >= 2; i-- {
		if r.steps--; matches(r.open[i]) {
			return i
		} else if kindOf(r.open[i].tag)&stop != 0 {
			break
		}
	}
	return -1
}

// closeFrom closes the element at an index and those inside it. As in browsers,
// formatting that was left open carries on, though not out of a table.
func (r *reader) closeFrom(i int) {
	if i < 0 {
		return
	}
	var carried []element
	carries := kindOf(r.open[i].tag)&(table|tablePart) == 0 && r.open[i].tag != atom.Template
	for len(r.open) > i {
		if e := r.top(); carries && len(r.open) > i+1 && kindOf(e.tag)&formatting != 0 && len(carried) < 8 {
			carried = append(carried, element{tag: e.tag, name: e.name, attributes: slices.Clone(e.attributes)})
		}
		r.pop()
	}
	for _, e := range slices.Backward(carried) {
		r.steps -= 20
		r.push(e.tag, e.name, e.attributes)
	}
}

// closeImplied closes the elements whose end tags may be left out before tag.
func (r *reader) closeImplied(tag atom.Atom) {
	is := func(tags ...atom.Atom) func(*element) bool {
		return func(e *element) bool { return slices.Contains(tags, e.tag) }
	}
	switch tag {
	case atom.Td, atom.Th:
		r.closeFrom(r.find(table, is(atom.Td, atom.Th, atom.Caption)))
		return
	case atom.Tr:
		r.closeFrom(r.find(table, is(atom.Td, atom.Th, atom.Caption)))
		r.closeFrom(r.find(table, is(atom.Tr)))
		return
	case atom.Tbody, atom.Thead, atom.Tfoot:
		r.closeFrom(r.find(table, is(atom.Tr)))
		r.closeFrom(r.find(table, is(atom.Tbody, atom.Thead, atom.Tfoot)))
		return
	case atom.Li:
		r.closeFrom(r.find(table|tableCell|list, is(atom.Li)))
	case atom.Dd, atom.Dt:
		r.closeFrom(r.find(table|tableCell|list, is(atom.Dd, atom.Dt)))
	case atom.Option:
		r.closeFrom(r.find(special, is(atom.Option)))
	case atom.A:
		r.end(token{tag: atom.A})
	}
	if kindOf(tag)&special != 0 {
		r.closeFrom(r.find(table|tableCell, is(atom.P)))
	}
}
