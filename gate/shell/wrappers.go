package shell

import (
	"slices"
	"strings"
)

// wrapper knows the programs that run another.
func (a *analyzer) wrapper(name string, args []word) bool {
	switch name {
	case "nice":
		a.run(a.parseLeading(args, "-n= -NUMBER").operands)
	case "stdbuf":
		a.run(a.parseLeading(args, "-i= -o= -e=").operands)
	case "time":
		a.run(a.parseLeading(args, "-p -v").operands)
	case "timeout":
		if rest := a.parseLeading(args, "-s= -k= --signal= --kill-after= --foreground --preserve-status").operands; len(rest) > 0 {
			if !rest[0].literal() {
				a.unclassified(whyOption)
			}
			a.run(rest[1:])
		}
	case "command":
		if p := a.parseLeading(args, "-v -V"); len(p.options) == 0 {
			a.run(p.operands)
		}
	case "env":
		rest := a.parseLeading(args, "").operands
		for len(rest) > 0 && !rest[0].splits && !rest[0].glob && strings.Contains(rest[0].text, "=") {
			variable, value, _ := strings.Cut(rest[0].text, "=")
			a.setVariable(variable, word{text: value, dynamic: rest[0].dynamic || rest[0].tree})
			rest = rest[1:]
		}
		a.run(rest)
	case "nohup", "setsid", "exec", "sudo", "doas":
		a.act(Change, "a command that runs detached or as another user")
		a.run(a.parseLeading(args, "").operands)
	case "sh", "bash", "dash":
		p := a.parseLeading(args, "-c -e -u -x -l")
		if !p.has("-c") || len(p.operands) == 0 || !p.operands[0].literal() || strings.HasPrefix(p.operands[0].text, "+") {
			a.unclassified("a script that is not part of the command")
			break
		}
		a.nested(p.operands[0].text)
	case "eval":
		a.unclassified("text that is run as a command")
		if len(args) == 1 && args[0].literal() {
			a.nested(args[0].text)
		}
	case "xargs":
		a.xargs(args)
	default:
		return false
	}
	return true
}

func (a *analyzer) nested(script string) {
	a.piped = nil
	a.unordered++
	a.script(script, state{dirs: a.current.state.dirs})
	a.unordered--
	a.found = nil
}

// xargs adds words that are only known if find printed them.
func (a *analyzer) xargs(args []word) {
	names := a.piped
	p := a.parseLeading(args, "-0 -r -t -n= -P= -L= --null --no-run-if-empty")
	if len(p.operands) == 0 {
		return
	}
	if names == nil {
		names = []word{{dynamic: true, splits: true}}
	} else if !p.has("-0 --null") {
		a.files(Obey, names) // a name with a space in it becomes other words
	}
	a.piped, a.inPipe = nil, false
	a.run(slices.Concat(p.operands, names))
	if !p.has("-r --no-run-if-empty") {
		a.run(p.operands) // with no names, many programs take the working directory
	}
	a.found = nil
}

const (
	findFlags = "( ) ! , -a -o -and -or -not -true -false -empty -readable -writable -executable -depth -xdev -mount " +
		"-daystart -prune -quit -print -print0"
	findTests = "-name -iname -path -ipath -wholename -regex -iregex -regextype -type -size -perm -user -group -links " +
		"-maxdepth -mindepth -mtime -mmin -atime -amin -ctime -cmin -newer -newermt"
)

func (a *analyzer) find(args []word) {
	var roots []word
	for len(args) > 0 && !strings.HasPrefix(args[0].text, "-") && !among(args[0].text, "( !") {
		a.obeyNames(args[0])
		roots, args = append(roots, args[0]), args[1:]
	}
	roots = orHere(roots)
	for i := range roots {
		roots[i].tree = true
	}
	a.files(List, roots)
	onlyNames := true
	for len(args) > 0 {
		arg := args[0]
		args = args[1:]
		switch name := arg.text; {
		case arg.literal() && among(name, findFlags):
		case arg.literal() && (among(name, findTests) || name == "-printf") && len(args) > 0 && !args[0].splits:
			a.obeyNames(args[0])
			args, onlyNames = args[1:], onlyNames && name != "-printf"
		case arg.literal() && name == "-ls":
			onlyNames = false
		case arg.literal() && name == "-delete":
			a.files(Delete, roots)
		case arg.literal() && name == "-exec":
			args, onlyNames = a.findExec(args, roots), false
		default:
			a.unclassified(whyOption)
			return
		}
	}
	if a.found = nil; onlyNames {
		a.found = roots
	}
}

// findExec follows the command after -exec, and returns the words after it.
func (a *analyzer) findExec(args, roots []word) []word {
	var command []word
	for i, arg := range args {
		switch {
		case arg.dynamic || arg.glob: // it may be the ";" that ends the command
			a.unclassified(whyOption)
			return nil
		case arg.text == ";" || arg.text == "+" && i > 0 && args[i-1].text == "{}":
			a.run(command)
			return args[i+1:]
		case arg.text == "{}":
			if a.work += len(roots); a.spend() {
				command = append(command, roots...)
			}
		case strings.Contains(arg.text, "{}"):
			command = append(command, word{dynamic: true})
		default:
			command = append(command, arg)
		}
	}
	a.unclassified(whyOption)
	return nil
}
