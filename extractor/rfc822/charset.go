package rfc822

import (
	"bytes"
	"encoding/binary"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/htmlindex"
)

const byteOrderMark = "\uFEFF"

// Text returns at most about limit bytes of the part's body as UTF-8, and
// whether that is all of it.
func (p *Part) Text(limit int) (text string, whole bool) {
	data := p.Bytes()
	whole = len(data) <= limit
	data = data[:min(len(data), limit)]
	charset := p.Params.Get("charset")
	if p.Type == "text/html" && (lookupCharset(charset) == nil && !utf8.Valid(data) || charset == "" && bytes.IndexByte(data, 0x1b) >= 0) {
		charset = metaCharset(data)
	}
	text, known := DecodeCharset(data, charset)
	if !known {
		p.message.repair("unknown charset")
	}
	if strings.EqualFold(p.Params.Get("format"), "flowed") && p.Type == "text/plain" {
		text = unflow(text, strings.EqualFold(p.Params.Get("delsp"), "yes"))
	}
	return text, whole
}

// DecodeCharset converts text to UTF-8, reading labels as browsers do. With no
// label or an unknown one, it reads UTF-8 where it can and Windows-1252 elsewhere.
func DecodeCharset(data []byte, charset string) (text string, known bool) {
	if text, ok := fromUTF16(data); ok {
		return text, true
	}
	if rest, ok := bytes.CutPrefix(data, []byte(byteOrderMark)); ok {
		return toUTF8(string(rest)), true
	}
	switch charset = charsetLabel(charset); charset {
	case "", "us-ascii", "ascii":
		if !bytes.Contains(data, []byte("\x1b$B")) {
			return toUTF8(string(data)), true
		}
		charset = "iso-2022-jp"
	case "utf-8", "utf8":
		return toUTF8(string(data)), true
	case "utf-7", "unicode-1-1-utf-7":
		return fromUTF7(data), true
	case "iso-8859-1", "windows-1252", "iso-8859-15":
		if isASCII(data) {
			return string(data), true
		}
	}
	if enc := lookupCharset(charset); enc != nil {
		if decoded, err := enc.NewDecoder().Bytes(data); err == nil {
			return string(decoded), true
		}
	}
	return toUTF8(string(data)), false
}

func charsetLabel(charset string) string {
	return strings.ToLower(strings.Trim(strings.TrimPrefix(charset, "3D"), ` "';`))
}

// lookupCharset returns nil for a label that says nothing about bytes over 127.
func lookupCharset(charset string) encoding.Encoding {
	switch charset = charsetLabel(charset); charset {
	case "", "us-ascii", "ascii":
		return nil
	case "cp437", "ibm437":
		return charmap.CodePage437
	case "cp850", "ibm850":
		return charmap.CodePage850
	case "cp932":
		charset = "shift_jis"
	case "cp936":
		charset = "gbk"
	case "cp949":
		charset = "euc-kr"
	case "cp950":
		charset = "big5"
	}
	for _, label := range []string{charset, strings.ReplaceAll(charset, "_", "-"), strings.ReplaceAll(charset, "-", "")} {
		if enc, err := htmlindex.Get(label); err == nil && enc != encoding.Replacement {
			return enc
		}
	}
	return nil
}

func metaCharset(html []byte) string {
	_, rest, _ := strings.Cut(strings.ToLower(string(html[:min(len(html), 2048)])), "charset=")
	rest = strings.TrimLeft(rest, `"' `)
	return rest[:max(0, strings.IndexAny(rest, `"'; />`))]
}

func isASCII(data []byte) bool {
	for ; len(data) >= 8; data = data[8:] {
		if binary.LittleEndian.Uint64(data)&0x8080808080808080 != 0 {
			return false
		}
	}
	return bytes.IndexFunc(data, func(r rune) bool { return r >= utf8.RuneSelf }) < 0
}

// toUTF8 reads each byte that is not part of a UTF-8 character as Windows-1252.
func toUTF8(s string) string {
	if utf8.ValidString(s) {
		return s
	}
	out := make([]byte, 0, len(s)+len(s)/8)
	for i, r := range s {
		if r == utf8.RuneError && !strings.HasPrefix(s[i:], "\uFFFD") {
			r = charmap.Windows1252.DecodeByte(s[i])
		}
		out = utf8.AppendRune(out, r)
	}
	return string(out)
}

// fromUTF16 decodes data that starts with a UTF-16 byte order mark.
func fromUTF16(data []byte) (string, bool) {
	switch {
	case bytes.HasPrefix(data, []byte{0xff, 0xfe}):
		return decodeUTF16(data[2:], binary.LittleEndian), true
	case bytes.HasPrefix(data, []byte{0xfe, 0xff}):
		return decodeUTF16(data[2:], binary.BigEndian), true
	}
	return "", false
}

func decodeUTF16(data []byte, order binary.ByteOrder) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = order.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

// fromUTF7 decodes RFC 2152, which Exchange still uses in bounces.
func fromUTF7(data []byte) string {
	var out strings.Builder
	for {
		plain, rest, found := bytes.Cut(data, []byte("+"))
		out.WriteString(toUTF8(string(plain)))
		if !found {
			return out.String()
		}
		end := 0
		for end < len(rest) && (isAlphanumeric(rest[end]) || rest[end] == '+' || rest[end] == '/') {
			end++
		}
		if end == 0 {
			out.WriteByte('+')
		}
		units, _ := decodeBase64(rest[:end])
		out.WriteString(decodeUTF16(units, binary.BigEndian))
		data = bytes.TrimPrefix(rest[end:], []byte("-"))
	}
}

// unflow joins the lines that RFC 3676 marks, with a final space, as one paragraph.
func unflow(text string, deleteSpace bool) string {
	out := make([]byte, 0, len(text))
	open := -1 // the quote depth of the paragraph being joined
	for line := range strings.Lines(text) {
		line = strings.TrimRight(line, "\r\n")
		body := strings.TrimLeft(line, ">")
		depth := len(line) - len(body)
		body = strings.TrimPrefix(body, " ")
		// Text quoted as "> > " has more depth than the standard sees.
		if open >= 0 && (depth != open || body == "-- " || strings.HasPrefix(body, ">")) {
			out, open = append(out, '\n'), -1
		}
		if open < 0 && depth > 0 {
			out = append(append(out, line[:depth]...), ' ')
		}
		out = append(out, body...)
		if open = depth; !strings.HasSuffix(body, " ") || body == "-- " {
			out, open = append(out, '\n'), -1
		} else if deleteSpace {
			out = out[:len(out)-1]
		}
	}
	return string(out)
}
