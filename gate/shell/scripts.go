package shell

import (
	"slices"
	"strings"
)

func (a *analyzer) sed(args []word) {
	// BSD's -i takes the next word for its suffix, so '' follows it there.
	if i := slices.Index(args, word{text: "-i"}) + 1; i > 0 && i < len(args) && args[i] == (word{}) {
		// To GNU sed the script is then a file, which the empty script leaves as it is.
		if args = slices.Delete(slices.Clone(args), i, i+1); i < len(args) {
			a.file(Mention, args[i])
		}
	}
	p := a.parse(args, "-n -E -r -s -u -z -e= -i? --expression= --quiet --silent --regexp-extended --in-place")
	scripts, files := a.afterScript(p, "-e --expression")
	var script []string
	for _, s := range scripts {
		script = append(script, s.text)
	}
	// BSD sed takes no option after an operand, and so would find another script.
	if p.mixed || slices.ContainsFunc(scripts, func(w word) bool { return !w.literal() }) || !sedOnlyEdits(strings.Join(script, "\n")) {
		a.unclassified("a sed script that may run a command or open a file")
	}
	a.read(files)
	for _, suffix := range p.values("-i --in-place") {
		if suffix.text == "" && len(files) > 0 && !strings.HasPrefix(files[0].text, "/") {
			if _, afterW, _ := strings.Cut(files[0].text, "w"); strings.Contains(afterW, "/") {
				a.act(Change, "a file's name that BSD sed would take for a script")
			}
		}
		a.files(Write, files)
		if suffix.dynamic || strings.ContainsAny(suffix.text, "/*") {
			a.unclassified("a backup in another folder")
			continue
		}
		for _, backup := range files {
			if backup.append(suffix.text); suffix.text != "" {
				a.file(Write, backup)
			}
		}
	}
}

// sedOnlyEdits reports whether the script is made of commands that change
// nothing but the stream. It leaves out e, r, w, labels and comments.
func sedOnlyEdits(script string) bool {
	for ok := true; ok; {
		if script = strings.TrimLeft(script, " \t\n;0123456789,$~+!{}pPdDnNgGhHxlqQz="); script == "" {
			return true
		}
		switch command := script[0]; {
		case command == '/':
			script, ok = skipDelimited(script[1:], '/', true)
			script = strings.TrimPrefix(script, "I")
		case (command == 's' || command == 'y') && len(script) > 1 && strings.IndexByte("/|#,:@!_%", script[1]) >= 0:
			delimiter := script[1]
			if script, ok = skipDelimited(script[2:], delimiter, command == 's'); ok {
				script, ok = skipDelimited(script, delimiter, false)
			}
			script = strings.TrimLeft(script, "gpiImM0123456789 ")
			ok = ok && (script == "" || strings.IndexByte(";\n}", script[0]) >= 0)
		case command == 'a' || command == 'i' || command == 'c':
			// Its text ends with the line, or the script. Versions differ on what continues it.
			text, rest, _ := strings.Cut(strings.TrimPrefix(script[1:], "\\\n"), "\n")
			script, ok = rest, rest == "" || strings.TrimSpace(text) != "" && !strings.Contains(text, `\`)
		default:
			ok = false
		}
	}
	return false
}

// skipDelimited returns what follows the next delimiter.
func skipDelimited(text string, delimiter byte, isRegexp bool) (rest string, ok bool) {
	for i := 0; i < len(text) && text[i] != '\n'; i++ {
		switch c := text[i]; {
		case c == delimiter:
			return text[i+1:], true
		case c == '\\':
			i++
		case c == '[' && isRegexp:
			n := bracketLength(text[i:])
			if n == 0 {
				return "", false
			}
			i += n - 1
		}
	}
	return "", false
}

// bracketLength measures a bracket expression, or returns 0 for one that
// versions of sed may end in different places.
func bracketLength(text string) int {
	i := 1
	if strings.HasPrefix(text[i:], "^") {
		i++
	}
	for first := i; i < len(text); i++ {
		switch {
		case text[i] == ']' && i > first:
			return i + 1
		case strings.HasPrefix(text[i:], "[:"):
			class, _, closed := strings.Cut(text[i+2:], ":]")
			if !closed || !among(class, "alnum alpha blank cntrl digit graph lower print punct space upper xdigit") {
				return 0
			}
			i += len(class) + 3
		case text[i] == '\n', strings.HasPrefix(text[i:], `\]`), strings.HasPrefix(text[i:], "[."), strings.HasPrefix(text[i:], "[="):
			return 0
		}
	}
	return 0
}

func (a *analyzer) awk(args []word) {
	p := a.parseLeading(args, "-F= -v=")
	scripts, files := a.afterScript(p, "")
	assignments := slices.Concat(p.values("-v"), files)
	if slices.ContainsFunc(scripts, func(w word) bool { return !w.literal() || !awkOnlyPrints(w.text) }) ||
		slices.ContainsFunc(assignments, func(w word) bool { return strings.HasPrefix(w.text, "ARG") }) {
		a.unclassified("an awk program that may run a command or open a file")
	}
	a.read(files)
}

// awkOnlyPrints errs on the side of no: it takes any > or | in a print
// statement for a redirection.
func awkOnlyPrints(program string) bool {
	for _, opens := range [...]string{"system", "getline", "ARGV", "ARGC", "SYMTAB", "extension", "@", "\\\n"} {
		if strings.Contains(program, opens) {
			return false
		}
	}
	code, ok := awkCode(program)
	if !ok { // there is no telling where a statement ends
		_, printed, _ := strings.Cut(program, "print")
		return !strings.ContainsAny(printed, ">|")
	}
	for statement := range strings.FieldsFuncSeq(code, func(r rune) bool { return r == ';' || r == '}' }) {
		if _, printed, _ := strings.Cut(statement, "print"); strings.ContainsAny(printed, ">|") {
			return false
		}
	}
	return true
}

// awkCode returns a program without its strings. It gives up at a comment or
// what may be a regular expression, since a quote in those starts no string.
func awkCode(program string) (code string, ok bool) {
	var kept strings.Builder
	for {
		before, after, quoted := strings.Cut(program, `"`)
		if strings.ContainsAny(before, `/#\`) {
			return "", false
		}
		kept.WriteString(before)
		if !quoted {
			return kept.String(), true
		}
		if program, ok = skipDelimited(after, '"', false); !ok {
			return "", false
		}
	}
}
