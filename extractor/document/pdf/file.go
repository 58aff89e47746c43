package pdf

import (
	"bytes"
	"compress/flate"
	"encoding/ascii85"
	"io"
	"maps"
	"slices"

	"golang.org/x/image/tiff/lzw"
)

// A file is a PDF's objects by number. They are found by reading it from start
// to end, the later replacing the earlier, which needs no intact cross-reference table.
type file struct {
	objects map[int]object
	trailer dict
	cipher  *decrypter
	budget  *budget
}

type definition struct {
	number int
	value  object
}

func open(data []byte, b *budget) (*file, error) {
	f := &file{objects: map[int]object{}, trailer: dict{}, budget: b}
	definitions := f.scan(data)
	for _, d := range definitions {
		f.objects[d.number] = d.value
	}
	if encrypt := f.dict(f.trailer["Encrypt"]); encrypt != nil {
		if f.cipher = f.newDecrypter(encrypt); f.cipher == nil {
			return nil, ErrEncrypted
		}
	}
	for _, d := range definitions {
		f.objects[d.number] = d.value
		if s, ok := d.value.(*stream); ok && s.dict["Type"] == name("ObjStm") {
			f.unpack(s)
		}
	}
	return f, b.err
}

func (f *file) scan(data []byte) []definition {
	var definitions []definition
	l := &lexer{data: data, references: true, budget: f.budget}
	var numbers [2]float64 // the last two read
	for l.more() {
		// Between objects only words are read, so junk cannot swallow what follows it.
		if !isRegular(data[l.pos]) {
			l.pos++
			continue
		}
		switch token := l.next(0).(type) {
		case float64:
			numbers = [2]float64{numbers[1], token}
		case keyword:
			switch token {
			case "trailer":
				trailer, _ := l.next(0).(dict)
				maps.Copy(f.trailer, trailer)
			case "obj":
				value := l.next(0)
				if d, ok := value.(dict); ok && l.more() && l.skip("stream") {
					value = &stream{d, l.streamData(d), int(numbers[0]), int(numbers[1])}
					if d["Type"] == name("XRef") {
						maps.Copy(f.trailer, d)
					}
				}
				f.budget.spend(16)
				definitions = append(definitions, definition{int(numbers[0]), value})
			}
		}
	}
	return definitions
}

// streamData trusts the declared length only if the stream does end there.
func (l *lexer) streamData(d dict) []byte {
	const end = "endstream"
	l.skip("\r")
	l.skip("\n")
	rest := l.data[l.pos:]
	if length, ok := d["Length"].(float64); ok && length >= 0 && length <= float64(len(rest)) {
		if after := rest[int(length):]; bytes.Contains(after[:min(len(after), len(end)+4)], []byte(end)) {
			l.pos += int(length)
			return rest[:int(length)]
		}
	}
	data, _, _ := bytes.Cut(rest, []byte(end))
	l.pos += len(data)
	return data
}

// unpack reads the objects inside an object stream.
func (f *file) unpack(s *stream) {
	data := f.decode(s)
	index := &lexer{data: data, budget: f.budget}
	for n := f.number(s.dict["N"]); n > 0 && index.more(); n-- {
		number, _ := index.next(0).(float64)
		offset, _ := index.next(0).(float64)
		if offset += f.number(s.dict["First"]); offset >= 0 && offset < float64(len(data)) {
			l := &lexer{data: data, pos: int(offset), references: true, budget: f.budget}
			f.objects[int(number)] = l.next(0)
			f.budget.spend((l.pos - int(offset)) / 16)
		}
	}
}

func (f *file) resolve(o object) object {
	for range 8 {
		r, ok := o.(reference)
		if !ok {
			return o
		}
		o = f.objects[int(r)]
	}
	return nil
}

func (f *file) dict(o object) dict {
	switch o := f.resolve(o).(type) {
	case dict:
		return o
	case *stream:
		return o.dict
	}
	return nil
}

// array takes a lone object as an array of one.
func (f *file) array(o object) array {
	switch o := f.resolve(o).(type) {
	case array:
		return o
	case nil:
		return nil
	default:
		return array{o}
	}
}

func (f *file) number(o object) float64 {
	n, _ := f.resolve(o).(float64)
	return n
}

func (f *file) name(o object) name {
	n, _ := f.resolve(o).(name)
	return n
}

func (f *file) string(o object) string {
	s, _ := f.resolve(o).(string)
	return s
}

// numbers returns the first six numbers of an array, as a matrix has.
func (f *file) numbers(o object) (values [6]float64) {
	items := f.array(o)
	for i := range min(len(items), len(values)) {
		values[i] = f.number(items[i])
	}
	return values
}

// decode returns a stream's content. Of a damaged one it returns what it can.
func (f *file) decode(o object) []byte {
	s, ok := f.resolve(o).(*stream)
	if !ok || f.budget.spend(len(s.data)/16) {
		return nil
	}
	data := s.data
	if f.cipher != nil {
		data = f.cipher.decrypt(s)
	}
	for _, filter := range f.array(s.dict["Filter"]) {
		switch f.budget.spend(len(data)/16 + 500); f.name(filter) {
		case "FlateDecode", "Fl":
			data = f.budget.inflate(flate.NewReader(bytes.NewReader(data[min(len(data), 2):]))) // past the zlib header
		case "LZWDecode", "LZW": // PDF's default variant is TIFF's
			data = f.budget.inflate(lzw.NewReader(bytes.NewReader(data), lzw.MSB, 8))
		case "ASCII85Decode", "A85":
			data, _, _ = bytes.Cut(bytes.TrimPrefix(data, []byte("<~")), []byte("~"))
			data = f.budget.inflate(ascii85.NewDecoder(bytes.NewReader(data)))
		case "ASCIIHexDecode", "AHx":
			data = decodeHex(data)
		case "Crypt":
		default:
			f.budget.skipped = true
			return nil
		}
	}
	return data
}

// A page is a page's dictionary, with what it inherits from the tree.
type page struct {
	dict
	resources, box object
}

// pages lists the pages in order or, if the tree is broken, by number.
func (f *file) pages() []page {
	var pages []page
	seen := map[reference]bool{}
	var walk func(node object, p page, depth int)
	walk = func(node object, p page, depth int) {
		r, isReference := node.(reference)
		if isReference && seen[r] || depth > maxNesting || f.budget.spend(8) {
			return
		}
		seen[r], p.dict = true, f.dict(node)
		if resources := p.dict["Resources"]; resources != nil {
			p.resources = resources
		}
		if box := p.dict["MediaBox"]; box != nil {
			p.box = box
		}
		if p.dict != nil && p.dict["Kids"] == nil {
			pages = append(pages, p)
		}
		for _, kid := range f.array(p.dict["Kids"]) {
			walk(kid, p, depth+1)
		}
	}
	if walk(f.dict(f.trailer["Root"])["Pages"], page{}, 0); len(pages) == 0 {
		for _, number := range slices.Sorted(maps.Keys(f.objects)) {
			if f.dict(reference(number))["Type"] == name("Page") {
				walk(reference(number), page{}, 0)
			}
		}
	}
	return pages
}

// A budget bounds the work and the memory that one file can ask for.
type budget struct {
	steps    int
	inflated *int
	// skipped says that a stream was in an encoding that we do not read.
	skipped bool
	err     error
}

func (b *budget) fail(err error) {
	if b.err == nil {
		b.err = err
	}
}

// spend reports whether the budget has run out.
func (b *budget) spend(steps int) bool {
	if b.steps -= steps; b.steps < 0 {
		b.fail(ErrTooComplex)
	}
	return b.err != nil
}

func (b *budget) inflate(r io.Reader) []byte {
	limit := min(*b.inflated, maxStream)
	data, _ := io.ReadAll(io.LimitReader(r, int64(limit)+1))
	if *b.inflated = max(*b.inflated-len(data), 0); len(data) > limit {
		b.fail(ErrBomb)
		return nil
	}
	return data
}
