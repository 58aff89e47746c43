package htmltext

import (
	"strconv"
	"strings"
)

type priority uint8

const (
	normal priority = iota
	important
	custom // a --variable
)

// A declaration is in lower case.
type declaration struct {
	name, value string
	priority    priority
}

// parseDeclarations appends those of a block that can affect whether text is seen.
func parseDeclarations(found []declaration, block string) []declaration {
	for block = strings.ToLower(stripComments(block)); block != ""; {
		var text string
		text, block = cutTopLevel(block, ';')
		name, value, _ := strings.Cut(unescapeCSS(text), ":")
		d := declaration{name: strings.TrimSpace(name)}
		isCustom := strings.HasPrefix(d.name, "--")
		if !isCustom && !affectsText(d.name) {
			continue
		}
		value, flag, flagged := strings.Cut(value, "!")
		if d.value = strings.TrimSpace(value); isCustom {
			d.priority = custom
		} else if flagged {
			d.priority = important
		}
		if d.value != "" && (!flagged || strings.TrimSpace(flag) == "important") {
			found = append(found, d)
		}
	}
	return found
}

// cutTopLevel cuts s at the first separator outside brackets and strings.
// A space stands for any white space.
func cutTopLevel(s string, separator byte) (before, after string) {
	depth := 0
	for i := 0; i < len(s); i++ {
		switch c := s[i]; {
		case depth == 0 && (c == separator || separator == ' ' && isSpace(c)):
			return s[:i], s[i+1:]
		case c >= 'a' && c <= 'z':
		case c == '\\':
			i++
		case c == '(' || c == '[' || c == '{':
			depth++
		case c == ')' || c == ']' || c == '}':
			depth = max(depth-1, 0)
		case c == '"' || c == '\'':
			for i++; i < len(s) && s[i] != c && s[i] != '\n'; i++ {
				if s[i] == '\\' {
					i++
				}
			}
		}
	}
	return s, ""
}

func stripComments(s string) string {
	if !strings.Contains(s, "/*") {
		return s
	}
	var out strings.Builder
	for s != "" {
		kept, rest, _ := strings.Cut(s, "/*")
		out.WriteString(kept)
		_, s, _ = strings.Cut(rest, "*/")
	}
	return out.String()
}

// unescapeCSS undoes backslash escapes, as in d\69splay.
func unescapeCSS(s string) string {
	if strings.IndexByte(s, '\\') < 0 {
		return s
	}
	var out strings.Builder
	for s != "" {
		kept, rest, _ := strings.Cut(s, `\`)
		out.WriteString(kept)
		digits := 0
		for digits < min(len(rest), 6) && isHex(rest[digits]) {
			digits++
		}
		if code, err := strconv.ParseInt(rest[:digits], 16, 32); err == nil {
			out.WriteRune(rune(code))
			s = strings.TrimPrefix(rest[digits:], " ")
		} else {
			literal := min(len(rest), 1)
			out.WriteString(rest[:literal])
			s = rest[literal:]
		}
	}
	return strings.ToLower(out.String())
}

// parseLength returns a length in pixels, given what 1em and 100% are.
func parseLength(s string, em, whole float32) (float32, bool) {
	if inside, ok := strings.CutPrefix(s, "calc("); ok {
		return calculate(strings.TrimSuffix(inside, ")"), em, whole)
	}
	return parseDimension(s, em, whole)
}

func parseDimension(s string, em, whole float32) (float32, bool) {
	end := 0
	for end < len(s) && (isDigit(s[end]) || s[end] == '.' || end == 0 && (s[0] == '-' || s[0] == '+')) {
		end++
	}
	if end == 0 {
		return 0, false
	}
	number, err := strconv.ParseFloat(s[:end], 32)
	var unit float32
	switch s[end:] {
	case "", "px":
		unit = 1
	case "pt":
		unit = 4.0 / 3
	case "em":
		unit = em
	case "ex", "ch":
		unit = em / 2
	case "rem", "pc":
		unit = 16
	case "%":
		unit = whole / 100
	case "vw", "vh", "vmin", "vmax":
		unit = viewport / 100
	case "in":
		unit = 96
	case "cm":
		unit = 37.8
	case "mm":
		unit = 3.78
	}
	return float32(number) * unit, err == nil && unit != 0 || err == nil && s[end:] == "em"
}

// calculate reads the inside of calc(), if it has no brackets of its own.
func calculate(expression string, em, whole float32) (float32, bool) {
	words := strings.Fields(strings.ReplaceAll(strings.ReplaceAll("+ "+expression, "*", " * "), "/", " / "))
	var sum, term float32
	for ; len(words) >= 2; words = words[2:] {
		n, ok := parseDimension(words[1], em, whole)
		switch operator := words[0]; {
		case ok && operator == "+":
			sum, term = sum+term, n
		case ok && operator == "-":
			sum, term = sum+term, -n
		case ok && operator == "*":
			term *= n
		case ok && operator == "/" && n != 0:
			term /= n
		default:
			return 0, false
		}
	}
	return sum + term, len(words) == 0
}

const spaces = " \t\n\r\f"

func isSpace(c byte) bool  { return c <= ' ' && strings.IndexByte(spaces, c) >= 0 }
func isLetter(c byte) bool { return c|0x20 >= 'a' && c|0x20 <= 'z' }
func isDigit(c byte) bool  { return c >= '0' && c <= '9' }
func isHex(c byte) bool    { return isDigit(c) || c|0x20 >= 'a' && c|0x20 <= 'f' }

func isBlank(s string) bool { return strings.TrimLeft(s, spaces) == "" }
