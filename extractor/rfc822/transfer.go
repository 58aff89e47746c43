package rfc822

import (
	"bytes"
	"encoding/base64"
	"strings"
)

// Bytes returns the part's body with its transfer encoding undone. Of a damaged
// body it returns what can be read. The caller must not change the result.
func (p *Part) Bytes() []byte {
	encoding := strings.ToLower(p.Header.Get("Content-Transfer-Encoding"))
	switch {
	case strings.Contains(encoding, "base64") || strings.Contains(encoding, "base-64"):
		data, clean := decodeBase64(p.body)
		if !clean {
			p.message.repair("bad base64")
			if len(data) == 0 && strings.HasPrefix(p.Type, "text/") {
				return p.body // it never was encoded
			}
		}
		return data
	case strings.Contains(encoding, "quoted") || strings.Contains(encoding, "printable"):
		return decodeQuotedPrintable(p.body)
	case strings.Contains(encoding, "uue"):
		return decodeUU(p.body)
	case encoding != "" && encoding != "7bit" && encoding != "8bit" && encoding != "binary":
		p.message.repair("unknown transfer encoding")
	}
	return p.body
}

// decodeBase64 decodes what it can: it skips stray characters, starts afresh
// after padding, and stops at a line of prose, such as a list's footer.
func decodeBase64(src []byte) (data []byte, clean bool) {
	data = make([]byte, len(src)/4*3+3)
	if n, err := base64.StdEncoding.Decode(data, src); err == nil {
		return data[:n], true
	}
	data = data[:0]
	var bits, count uint
	for line := range bytes.Lines(src) {
		if line = bytes.TrimSpace(line); isProse(line) {
			break
		}
		for _, c := range line {
			value := strings.IndexByte("ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/", c)
			if c == '=' {
				count = 0
			}
			if value < 0 {
				continue
			}
			bits, count = bits<<6|uint(value), count+6
			if count >= 8 {
				count -= 8
				data = append(data, byte(bits>>count))
			}
		}
	}
	return data, false
}

func isProse(line []byte) bool {
	return bytes.HasPrefix(line, []byte("--")) || bytes.HasPrefix(line, []byte("__")) ||
		bytes.IndexByte(line, ' ') >= 0 && bytes.ContainsAny(line, ".,:<")
}

// decodeQuotedPrintable leaves a malformed escape as it stands.
func decodeQuotedPrintable(src []byte) []byte {
	out := make([]byte, 0, len(src))
	for {
		i := bytes.IndexByte(src, '=')
		if i < 0 {
			return append(out, src...)
		}
		out, src = append(out, src[:i]...), src[i+1:]
		if len(src) >= 2 && isHex(src[0]) && isHex(src[1]) {
			out, src = append(out, unhex(src[0])<<4|unhex(src[1])), src[2:]
		} else if rest := bytes.TrimLeft(src, " \t\r"); len(rest) == 0 || rest[0] == '\n' {
			src = rest[min(1, len(rest)):]
		} else {
			out = append(out, '=')
		}
	}
}

// unescapePercent, unlike url.PathUnescape, leaves a malformed escape as it stands.
func unescapePercent(s string) []byte {
	out := make([]byte, 0, len(s))
	for i := 0; i < len(s); i++ {
		if s[i] == '%' && i+2 < len(s) && isHex(s[i+1]) && isHex(s[i+2]) {
			out = append(out, unhex(s[i+1])<<4|unhex(s[i+2]))
			i += 2
		} else {
			out = append(out, s[i])
		}
	}
	return out
}

func isHex(c byte) bool { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'f' }

func unhex(c byte) byte {
	if isDigit(c) {
		return c - '0'
	}
	return c | 0x20 - 'a' + 10
}

func decodeUU(src []byte) []byte {
	var out []byte
	for len(src) > 0 {
		var line []byte
		line, src = cutLine(src)
		if string(line) == "end" {
			break
		}
		if len(line) == 0 || bytes.HasPrefix(line, []byte("begin ")) {
			continue
		}
		end := len(out) + int((line[0]-' ')&63)
		var bits, count uint
		for _, c := range line[1:] {
			if bits, count = bits<<6|uint((c-' ')&63), count+6; count >= 8 && len(out) < end {
				count -= 8
				out = append(out, byte(bits>>count))
			}
		}
	}
	return out
}
