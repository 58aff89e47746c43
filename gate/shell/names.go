package shell

import (
	"slices"
	"strings"
)

// names says that a command prints nothing but the names of files, so that
// what xargs does with them can be followed. The zero value is any other output.
type names struct {
	under []word
	// whole says that no name is cut short, or can pass for an option.
	whole bool
}

func asTrees(words []word) []word {
	trees := slices.Clone(words)
	for i := range trees {
		trees[i].tree = true
	}
	return trees
}

// passNames follows a filter. With no file and only these options, it drops or
// reorders the lines that it is given and does not change them.
func (a *analyzer) passNames(p arguments, files []word, options string) {
	if a.piped.under != nil && len(files) == 0 && p.only(options) {
		a.printed = names{under: a.piped.under}
	}
}

// xargs adds words that are only known if they are the names of files.
func (a *analyzer) xargs(args []word) {
	piped := a.piped
	p := a.parseLeading(args, "-0 -r -t -n= -P= -L= -I= --null --no-run-if-empty")
	if len(p.operands) == 0 {
		return
	}
	added := piped.under
	if added == nil {
		added = []word{{dynamic: true, splits: true}}
	} else if !piped.whole || !p.has("-0 --null") {
		a.files(Obey, added) // a name with a space in it becomes other words
	}
	a.piped, a.inPipe = names{}, false
	switch placeholders := p.values("-I"); {
	case len(placeholders) == 0:
		a.runOnEach(added, func(name word) []word { return append(slices.Clip(p.operands), name) })
		if !p.has("-r --no-run-if-empty") {
			a.run(p.operands) // with no names, many programs take the working directory
		}
	case len(placeholders) == 1 && placeholders[0] == word{text: "{}"} && !p.has("-n -L"): // these would cancel -I
		a.runOnEach(added, fillIn(p.operands))
	default:
		a.unclassified(whyOption)
	}
	a.printed = names{}
}

// runOnEach follows a command for each root apart. A root may yield no name at
// all, so any of them may come last, where cp takes its target.
func (a *analyzer) runOnEach(roots []word, command func(name word) []word) {
	for _, root := range roots {
		if a.spend() {
			a.run(command(root))
		}
	}
}

// fillIn returns the command that has a name in place of each {}.
func fillIn(template []word) func(name word) []word {
	return func(name word) []word {
		command := slices.Clone(template)
		for i, arg := range command {
			if arg == (word{text: "{}"}) {
				command[i] = name
			} else if strings.Contains(arg.text, "{}") {
				command[i] = word{dynamic: true}
			}
		}
		return command
	}
}

func (a *analyzer) fd(args []word) {
	p := a.parse(args, "-H -I -u -i -s -g -F -p -0 -e= -t= -d= -E= --hidden --no-ignore --glob --full-path "+
		"--extension= --type= --max-depth= --exclude= --changed-within=")
	_, roots := a.afterScript(p, "")
	roots = asTrees(orHere(roots))
	a.files(List, roots)
	a.printed = names{under: roots}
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
	roots = asTrees(orHere(roots))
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
	a.printed = names{}
	if onlyNames {
		a.printed = names{under: roots, whole: true}
	}
}

// findExec follows the command after -exec, and returns the words after it.
func (a *analyzer) findExec(args, roots []word) []word {
	for i, arg := range args {
		if arg.dynamic || arg.glob { // it may be the ";" that ends the command
			break
		}
		if arg.text == ";" || arg.text == "+" && i > 0 && args[i-1].text == "{}" {
			a.runOnEach(roots, fillIn(args[:i]))
			return args[i+1:]
		}
	}
	a.unclassified(whyOption)
	return nil
}
