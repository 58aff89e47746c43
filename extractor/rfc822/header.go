package rfc822

import (
	"bytes"
	"strings"
)

// A Field is one header field. Its value is as it was sent: folded and encoded.
type Field struct{ Name, Value string }

// A Header is the fields of a message or a part, in order.
type Header []Field

// Is reports whether the field has that name, in any case.
func (f Field) Is(name string) bool {
	return len(f.Name) == len(name) && strings.EqualFold(f.Name, name)
}

// Unfolded returns the field's value on one line.
func (f Field) Unfolded() string {
	value := strings.TrimSpace(f.Value)
	if strings.IndexByte(value, '\n') < 0 {
		return value
	}
	return strings.ReplaceAll(strings.ReplaceAll(value, "\r\n", ""), "\n", "")
}

// Get returns the unfolded value of the first field of that name, or "".
func (h Header) Get(name string) string {
	for _, f := range h {
		if f.Is(name) {
			return f.Unfolded()
		}
	}
	return ""
}

// Count returns how many fields have that name.
func (h Header) Count(name string) int {
	n := 0
	for _, f := range h {
		if f.Is(name) {
			n++
		}
	}
	return n
}

// Text returns the first field of that name, decoded to UTF-8.
func (h Header) Text(name string) string { return DecodeWords(h.Get(name)) }

// fieldNameEnd returns the index of the colon that ends a field's name, or -1.
func fieldNameEnd(line []byte) int {
	for i, c := range line {
		switch {
		case c == ':' && i > 0:
			return i
		case c == ' ' || c == '\t': // obsolete, but legal before the colon
			if rest := bytes.TrimLeft(line[i:], " \t"); i > 0 && len(rest) > 0 && rest[0] == ':' {
				return len(line) - len(rest)
			}
			return -1
		case c < '!' || c > '~' || c == ':':
			return -1
		}
	}
	return -1
}

// splitHeader parts a header from its body. Lines that are not fields are
// dropped if more fields follow them; if none do, they begin the body.
func (m *Message) splitHeader(raw []byte) (Header, []byte) {
	type span struct{ start, colon, end int }
	spans := make([]span, 0, 64)
	stray := -1 // where the present run of lines that are not fields began
	strays := 0
	rest := raw
	for len(rest) > 0 && strays < 20 {
		start := len(raw) - len(rest)
		var line []byte
		if line, rest = cutLine(rest); len(line) == 0 {
			break
		}
		colon := fieldNameEnd(line)
		switch {
		case colon > 0:
			if stray >= 0 {
				m.repair("malformed header line")
			}
			stray, strays = -1, 0
			if len(spans) == maxFields {
				m.Exceeded = ErrTooManyParts
				return nil, nil
			}
			spans = append(spans, span{start, start + colon, start + len(line)})
		case stray < 0 && len(spans) > 0 && (line[0] == ' ' || line[0] == '\t'):
			spans[len(spans)-1].end = start + len(line)
		case len(spans) == 0 && m.parts > 1: // a part with no header
			return nil, raw
		default:
			if strays++; stray < 0 {
				stray = start
			}
		}
	}
	if stray >= 0 {
		m.repair("no blank line after the header")
		rest = raw[stray:]
	}
	if len(spans) == 0 {
		return nil, rest
	}
	text := string(raw[:spans[len(spans)-1].end])
	header := make(Header, len(spans))
	for i, s := range spans {
		name := text[s.start:s.colon]
		if name[len(name)-1] <= ' ' {
			name = strings.TrimRight(name, " \t")
		}
		header[i] = Field{name, text[s.colon+1 : s.end]}
	}
	return header, rest
}

// DecodeWords decodes a header's text: RFC 2047 words wherever they stand, and
// raw bytes as UTF-8 or else Windows-1252.
func DecodeWords(s string) string {
	if !strings.Contains(s, "=?") {
		return toUTF8(s)
	}
	var out strings.Builder
	// Adjacent words are joined before conversion: a character may straddle them.
	var pending []byte
	var charset string
	flush := func() {
		text, _ := DecodeCharset(pending, charset)
		out.WriteString(text)
		pending, charset = pending[:0], ""
	}
	for {
		before, after, found := strings.Cut(s, "=?")
		if !found {
			break
		}
		wordCharset, data, rest, ok := cutWord(after)
		if !ok {
			flush()
			out.WriteString(toUTF8(s[:len(before)+2]))
			s = after
			continue
		}
		if charset == "" || strings.TrimSpace(before) != "" {
			flush()
			out.WriteString(toUTF8(before))
		} else if !strings.EqualFold(charset, wordCharset) || strings.HasPrefix(strings.ToLower(charset), "utf-16") {
			flush()
		}
		pending, charset, s = append(pending, data...), wordCharset, rest
	}
	flush()
	out.WriteString(toUTF8(s))
	return out.String()
}

// cutWord decodes "charset?Q?text?=" at the start of s.
func cutWord(s string) (charset string, data []byte, rest string, ok bool) {
	const maxWord = 2000 // the standard says 75
	window := s[:min(len(s), maxWord)]
	charset, text, _ := strings.Cut(window, "?")
	if charset == "" || len(charset) > 40 || len(text) < 4 || text[1] != '?' {
		return "", nil, "", false
	}
	encoding := text[0] | 0x20
	end := strings.Index(text[2:], "?=")
	if end < 0 || encoding != 'q' && encoding != 'b' {
		return "", nil, "", false
	}
	text, rest = text[2:2+end], s[len(charset)+3+end+2:]
	charset, _, _ = strings.Cut(charset, "*") // RFC 2231 adds a language
	if encoding == 'b' {
		data, _ = decodeBase64([]byte(text))
	} else {
		data = unescape(strings.ReplaceAll(text, "_", " "), '=')
	}
	return charset, data, rest, charset != ""
}

// MessageIDs returns the ids in a Message-ID, In-Reply-To or References value,
// without angle brackets.
func MessageIDs(value string) []string {
	if !strings.Contains(value, "<") {
		if value == "" || strings.ContainsAny(value, " \t") && !strings.Contains(value, "@") {
			return nil
		}
		var ids []string
		for id := range strings.FieldsSeq(value) {
			if strings.Contains(id, "@") || id == value {
				ids = append(ids, strings.Trim(id, ",>"))
			}
		}
		return ids
	}
	var ids []string
	for {
		id, rest, closed := strings.Cut(value, ">")
		if !closed {
			return ids
		}
		if open := strings.LastIndexByte(id, '<'); open >= 0 && open+1 < len(id) {
			// A long id may have been folded.
			ids = append(ids, strings.ReplaceAll(strings.ReplaceAll(id[open+1:], " ", ""), "\t", ""))
		}
		value = rest
	}
}
