package shell

import (
	"slices"
	"strings"
)

// A usage lists the options of a program that we understand, separated by
// spaces. The last character of each says what it takes:
//
//	-n    nothing, or for a long option an attached value
//	-n=   a value
//	-n?   an attached value, if any
//	-n<   a file that it reads
//	-n>   a file that it writes
//
// A usage that starts with * accepts any other option as a flag: the program
// has none that writes, runs or connects. Otherwise names must be exact, since
// programs accept abbreviations of the options that we left out.
type usage string

func (u usage) find(name string) (takes byte, ok bool) {
	for rest := string(u); ; {
		i := strings.Index(rest, name)
		if i < 0 {
			return ' ', u != "" && u[0] == '*'
		}
		starts := i == 0 && len(rest) == len(u) || i > 0 && rest[i-1] == ' '
		rest = rest[i+len(name):]
		switch {
		case starts && rest == "":
			return ' ', true
		case starts && strings.IndexByte(" =?<>", rest[0]) >= 0:
			return rest[0], true
		}
	}
}

// takesPattern reports whether arg is an option like --include=*.go, which
// stays that option whatever it matches.
func (u usage) takesPattern(arg string) bool {
	name, _, valued := strings.Cut(arg, "=")
	takes, _ := u.find(name)
	return valued && takes == '=' && among(name, "--include --exclude --exclude-dir --glob")
}

// maxOptions is how many options of one command are followed.
const maxOptions = 64

type option struct {
	name  string
	value word
}

// arguments are a command's words, sorted out.
type arguments struct {
	options  []option
	operands []word
	complete bool // every word was understood
	mixed    bool // an option follows an operand
}

func (p arguments) has(names string) bool {
	return slices.ContainsFunc(p.options, func(o option) bool { return among(o.name, names) })
}

// only reports whether every word was understood, and every option is one of these.
func (p arguments) only(names string) bool {
	return p.complete && !slices.ContainsFunc(p.options, func(o option) bool { return !among(o.name, names) })
}

func (p arguments) values(names string) (values []word) {
	for _, o := range p.options {
		if among(o.name, names) {
			values = append(values, o.value)
		}
	}
	return values
}

// parse reads options anywhere among the operands, as GNU programs do.
func (a *analyzer) parse(args []word, u usage) arguments {
	return a.orUnknown(a.parseOptions(args, u, true))
}

// parseLeading stops at the first operand, as wrappers do.
func (a *analyzer) parseLeading(args []word, u usage) arguments {
	return a.orUnknown(a.parseOptions(args, u, false))
}

func (a *analyzer) orUnknown(p arguments) arguments {
	if !p.complete {
		a.unclassified(whyOption)
	}
	return p
}

// parseWriter is for programs that change files and can run nothing, so that
// an option we do not know is at worst one more change. An option after an
// operand counts as one: to the BSD programs it is another file.
func (a *analyzer) parseWriter(args []word, u usage) arguments {
	p := a.parseOptions(args, u, true)
	switch {
	case slices.ContainsFunc(args, func(w word) bool { return w.dynamic }):
		a.unclassified(whyPath)
	case !p.complete || p.mixed:
		a.opaqueProgram(Change, whyOption)
	}
	return p
}

func (a *analyzer) parseOptions(args []word, u usage, permute bool) arguments {
	p := arguments{complete: true}
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch {
		case arg.splits || arg.dynamic && arg.text == "" || arg.glob && arg.text[0] == '-' && !u.takesPattern(arg.text):
			p.complete = false
		case !strings.HasPrefix(arg.text, "-") || arg.literal() && arg.text == "-":
			if u == "" || u[0] != '*' {
				a.obeyNames(arg)
			}
			p.operands = append(p.operands, arg)
			if !permute {
				p.operands, args = append(p.operands, args...), nil
			}
		case arg.literal() && arg.text == "--":
			p.mixed = p.mixed || p.operands != nil
			p.operands, args = append(p.operands, args...), nil
		default:
			p.mixed = p.mixed || p.operands != nil
			args = a.option(&p, u, arg, args)
		}
	}
	return p
}

// obeyNames records that a pattern may match a file named like an option.
func (a *analyzer) obeyNames(arg word) {
	if arg.glob && strings.IndexByte("*?[", arg.text[0]) >= 0 {
		a.file(Obey, word{text: "-*", glob: true})
	}
}

// option reads one word of options, and returns the words after its value.
func (a *analyzer) option(p *arguments, u usage, arg word, rest []word) []word {
	long := strings.HasPrefix(arg.text, "--")
	for text := arg.text[1:]; text != ""; {
		name, attached := "-"+text[:1], len(text) > 1 || arg.dynamic
		text = text[1:]
		if long {
			name, text, attached = strings.Cut(arg.text, "=")
		}
		takes, ok := u.find(name)
		if !long && isNumber(name[1:]) && (!ok || u[0] == '*') {
			name = "-NUMBER"
			takes, ok = u.find(name)
		}
		if !ok || len(p.options) > maxOptions {
			break
		}
		value := word{text: text, dynamic: arg.dynamic}
		switch {
		case takes == ' ' && !long:
			p.options = append(p.options, option{name: name})
			if text == "" && !arg.dynamic {
				return rest
			}
			continue
		case !attached && arg.dynamic:
			p.complete = false
		case !attached && takes != ' ' && takes != '?' && len(rest) > 0:
			value, rest = rest[0], rest[1:]
			p.complete = p.complete && !value.splits && !value.tree
			if value.glob { // what else it matches becomes operands
				a.obeyNames(value)
				a.file(Read, value)
				p.complete = p.complete && u[0] == '*'
			}
		}
		switch {
		case value.literal() && value.text == "-" && u != sortUsage: // to sort it is a file's name
		case takes == '<':
			a.file(Read, value)
		case takes == '>':
			a.file(Write, value)
		case takes == ' ' && attached && u[0] == '*':
			a.file(Mention, value)
		}
		p.options = append(p.options, option{name, value})
		return rest
	}
	p.complete = false
	return rest
}
