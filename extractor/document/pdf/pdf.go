// Package pdf reads the text of a PDF, within a fixed budget of work and memory,
// and keeps apart what a reader would not see: white on white, tiny, transparent
// or off the page.
//
// It parses outside bytes, so it may be called only inside a sandboxed worker.
package pdf

import (
	"bytes"
	"errors"
	"math"
	"slices"
	"strings"
)

const (
	maxSteps  = 20_000_000 // about one for each token read
	maxStream = 32 << 20
	maxForms  = 12 // forms inside forms
	maxPaints = 200
)

// Why a file gives no text, or not all of it.
var (
	ErrEncrypted  = errors.New("the file needs a password")
	ErrBomb       = errors.New("the file inflates past the limit")
	ErrTooComplex = errors.New("the file is too intricate")
	ErrTooLong    = errors.New("the file has more text than the limit")
	ErrDamaged    = errors.New("the file is damaged")
	ErrNoText     = errors.New("the file, or a page of it, is only a picture")
)

// Read returns about limit bytes of text at most, even with an error. What it
// decompresses is taken from *inflated.
func Read(data []byte, limit int, inflated *int) (text, hidden string, err error) {
	b := &budget{steps: maxSteps, inflated: inflated}
	f, err := open(data, b)
	if err != nil {
		return "", "", err
	}
	in := &interpreter{file: f, fonts: map[reference]*font{}, limit: limit}
	pages, pictures := f.pages(), 0
	for _, p := range pages {
		if before := len(in.visible.out); in.readPage(p) && len(in.visible.out) == before {
			pictures++
		}
	}
	switch text = string(in.visible.out); {
	case b.err != nil:
		err = b.err
	case len(pages) == 0 || b.skipped:
		err = ErrDamaged
	case text == "" || pictures > 0 || in.unknown > len(text)/10:
		err = ErrNoText
	}
	return text, string(in.hidden.out), err
}

type matrix [6]float64

var identity = matrix{1, 0, 0, 1, 0, 0}

// then returns the transformation m followed by n.
func (m matrix) then(n matrix) matrix {
	x, y := n.apply(m[4], m[5])
	return matrix{m[0]*n[0] + m[1]*n[2], m[0]*n[1] + m[1]*n[3], m[2]*n[0] + m[3]*n[2], m[2]*n[1] + m[3]*n[3], x, y}
}

func (m matrix) apply(x, y float64) (float64, float64) {
	return x*m[0] + y*m[2] + m[4], x*m[1] + y*m[3] + m[5]
}

func (m matrix) moved(x, y float64) matrix {
	m[4], m[5] = m.apply(x, y)
	return m
}

type rect struct {
	x0, y0, x1, y1 float64
	set            bool
}

func (r *rect) include(x, y float64) {
	if !r.set {
		*r = rect{x, y, x, y, true}
	}
	*r = rect{min(r.x0, x), min(r.y0, y), max(r.x1, x), max(r.y1, y), true}
}

func (r rect) contains(x, y, margin float64) bool {
	return x >= r.x0-margin && x <= r.x1+margin && y >= r.y0-margin && y <= r.y1+margin
}

// state is the part of the graphics state that places or hides text.
type state struct {
	transform                                     matrix
	font                                          *font
	size, leading, charSpace, wordSpace, widening float64
	mode                                          int
	white, transparent                            bool
}

type interpreter struct {
	*file
	state
	saved      []state
	fonts      map[reference]*font
	text, line matrix
	page, path rect
	// painted is where the page is not white, so that white text shows.
	painted  []rect
	pictured bool

	visible, hidden layout
	limit           int
	unknown         int // glyphs whose font gives no text
}

// readPage reports whether the page has a picture.
func (in *interpreter) readPage(p page) bool {
	in.state = state{transform: identity, widening: 1}
	in.saved, in.painted, in.pictured, in.page = nil, in.painted[:0], false, rect{}
	box := in.numbers(p.box)
	in.page.include(box[0], box[1])
	in.page.include(box[2], box[3])
	var content []byte
	for _, part := range in.array(p.dict["Contents"]) {
		if content = append(append(content, in.decode(part)...), '\n'); len(content) > maxStream {
			in.budget.fail(ErrBomb)
		}
	}
	in.visible.newPage, in.hidden.newPage = true, true
	in.run(content, in.dict(p.resources), 0)
	return in.pictured
}

func (in *interpreter) run(content []byte, resources dict, depth int) {
	var operands array
	for l := (&lexer{data: content, budget: in.budget}); l.more(); {
		token := l.next(0)
		operator, ok := token.(keyword)
		switch {
		case !ok:
			if len(operands) < 32 {
				operands = append(operands, token)
			}
			continue
		case operator == "ID":
			l.skipInlineImage()
			in.paintPicture()
		case len(operands) > 0 && (operator == "Do" || operator == "Tf" || operator == "gs"):
			in.useResource(operator, operands, resources, depth)
		default:
			in.draw(operator, operands)
			in.write(operator, operands)
		}
		operands = operands[:0]
	}
}

func (l *lexer) skipInlineImage() {
	for {
		i := bytes.Index(l.data[l.pos:], []byte("EI"))
		if i < 0 {
			l.pos = len(l.data)
			return
		}
		if l.pos += i + 2; (isSpace(l.data[l.pos-3]) || l.data[l.pos-3] == '>') && (l.pos == len(l.data) || isSpace(l.data[l.pos])) {
			return
		}
	}
}

func (in *interpreter) useResource(operator keyword, operands array, resources dict, depth int) {
	key := in.name(operands[0])
	switch operator {
	case "gs":
		if alpha := in.dict(in.dict(resources["ExtGState"])[key])["ca"]; alpha != nil {
			in.transparent = in.number(alpha) < 0.05
		}
	case "Tf":
		entry := in.dict(resources["Font"])[key]
		r, shared := entry.(reference)
		if in.font, in.size = in.fonts[r], in.number(operands[len(operands)-1]); in.font == nil || !shared {
			in.font = in.loadFont(in.dict(entry))
			in.fonts[r] = in.font
		}
	case "Do":
		entry := in.dict(resources["XObject"])[key]
		form := in.dict(entry)
		if in.name(form["Subtype"]) != "Form" {
			in.paintPicture()
			return
		}
		if depth == maxForms {
			in.budget.fail(ErrTooComplex)
			return
		}
		outer := in.state
		if form["Matrix"] != nil {
			in.transform = matrix(in.numbers(form["Matrix"])).then(in.transform)
		}
		if form["Resources"] != nil {
			resources = in.dict(form["Resources"])
		}
		in.run(in.decode(entry), resources, depth+1)
		in.state = outer
	}
}

// draw follows the operators that move, colour and paint.
func (in *interpreter) draw(operator keyword, operands array) {
	var n [6]float64
	for i := range min(len(operands), len(n)) {
		n[i], _ = operands[i].(float64)
	}
	switch operator {
	case "q":
		if len(in.saved) < 1000 {
			in.saved = append(in.saved, in.state)
		}
	case "Q":
		if last := len(in.saved) - 1; last >= 0 {
			in.state, in.saved = in.saved[last], in.saved[:last]
		}
	case "cm":
		in.transform = matrix(n).then(in.transform)
	case "cs":
		in.white = false
	case "g", "rg", "k", "sc", "scn":
		// One number in a named colour space may be a tint of ink, where 1 is darkest.
		in.white = operator == "g" && n[0] > 0.94 || len(operands) == 3 && min(n[0], n[1], n[2]) > 0.94 ||
			len(operands) == 4 && max(n[0], n[1], n[2], n[3]) < 0.06
	case "m", "l", "c", "v", "y":
		in.path.include(in.transform.apply(n[0], n[1]))
	case "re":
		in.path.include(in.transform.apply(n[0], n[1]))
		in.path.include(in.transform.apply(n[0]+n[2], n[1]+n[3]))
	case "f", "F", "f*", "B", "B*", "b", "b*":
		if !in.white {
			in.paint(in.path)
		}
		in.path = rect{}
	case "n", "S", "s":
		in.path = rect{}
	case "sh":
		in.paint(in.page)
	}
}

func (in *interpreter) paint(area rect) {
	switch {
	case len(in.painted) == maxPaints:
		in.painted[0] = in.page
	case area.x1-area.x0 > 3 && area.y1-area.y0 > 3: // not a rule
		in.painted = append(in.painted, area)
	}
}

func (in *interpreter) paintPicture() {
	var area rect
	area.include(in.transform.apply(0, 0))
	area.include(in.transform.apply(1, 1))
	in.paint(area)
	in.pictured = true
}

// write follows the text operators.
func (in *interpreter) write(operator keyword, operands array) {
	var last object
	if len(operands) > 0 {
		last = operands[len(operands)-1]
	}
	number, _ := last.(float64)
	switch operator {
	case "BT":
		in.text, in.line = identity, identity
	case "Tm":
		in.line = in.numbers(operands)
		in.moveLine(0, 0)
	case "TD":
		in.leading = -number
		fallthrough
	case "Td":
		in.moveLine(in.numbers(operands)[0], number)
	case "T*", "'", `"`:
		in.moveLine(0, -in.leading)
		in.show(last)
	case "Tj":
		in.show(last)
	case "TJ":
		for _, item := range in.array(last) {
			if kerning, ok := item.(float64); ok {
				in.text = in.text.moved(-kerning/1000*in.size*in.widening, 0)
			}
			in.show(item)
		}
	case "TL":
		in.leading = number
	case "Tc":
		in.charSpace = number
	case "Tw":
		in.wordSpace = number
	case "Tz":
		in.widening = number / 100
	case "Tr":
		in.mode = int(number)
	}
}

func (in *interpreter) moveLine(x, y float64) {
	in.line = in.line.moved(x, y)
	in.text = in.line
	// With guessed widths we cannot measure a gap, but a jump is one.
	in.visible.jumped = in.font != nil && !in.font.measured
}

func (in *interpreter) show(operand object) {
	codes, _ := operand.(string)
	if codes == "" || in.font == nil || in.budget.spend(len(codes)+len(in.painted)/8) {
		return
	}
	start := in.text.then(in.transform)
	var text strings.Builder
	for ; len(codes) >= in.font.codeSize && text.Len() <= in.limit; codes = codes[in.font.codeSize:] {
		glyph, width := in.font.glyph(codeOf(codes[:in.font.codeSize]))
		if width = width*in.size + in.charSpace; codes[0] == ' ' && in.font.codeSize == 1 {
			width += in.wordSpace
		}
		if text.WriteString(glyph); glyph == "" {
			in.unknown++
		}
		in.text = in.text.moved(width*in.widening, 0)
	}
	size := math.Abs(in.size) * math.Hypot(start[2], start[3])
	target := &in.visible
	if in.hides(start[4], start[5], size) {
		target = &in.hidden
	}
	if target.add(text.String(), start, in.text.then(in.transform), size); len(target.out) > in.limit {
		in.budget.fail(ErrTooLong)
	}
}

func (in *interpreter) hides(x, y, size float64) bool {
	covered := func() bool { return slices.ContainsFunc(in.painted, func(r rect) bool { return r.contains(x, y, 2) }) }
	unpainted := in.mode == 3 || in.mode == 7
	// Unpainted text over a picture is what OCR leaves on a scan.
	return size < 1.5 && !in.font.scaled || in.transparent && in.mode == 0 || unpainted && (!in.pictured || !covered()) ||
		in.white && in.mode == 0 && !covered() || in.page.x1 > in.page.x0 && !in.page.contains(x, y, 50)
}

// A layout joins pieces of text in the order drawn, with the spaces and line
// breaks that their positions imply.
type layout struct {
	out             []byte
	x, y            float64 // where the last piece ended
	newPage, jumped bool
}

func (l *layout) add(text string, start, end matrix, size float64) {
	if text == "" {
		return
	}
	dx, dy, scale := start[4]-l.x, start[5]-l.y, math.Hypot(start[0], start[1])
	along, across := (dx*start[0]+dy*start[1])/scale, math.Abs(dy*start[0]-dx*start[1])/scale
	switch {
	case len(l.out) == 0:
	case l.newPage || across > 2.2*size:
		l.out = append(bytes.TrimRight(l.out, " "), "\n\n"...)
	case across > 0.6*size:
		l.out = append(bytes.TrimRight(l.out, " "), '\n')
	case (along > 0.14*size || along < -size || l.jumped && len(text) > 1) && l.out[len(l.out)-1] != ' ' && text[0] != ' ':
		l.out = append(l.out, ' ')
	}
	*l = layout{out: append(l.out, text...), x: end[4], y: end[5]}
}
