package shell

import (
	"slices"
	"strings"
)

// gitDisplay lists the long options that only choose what git shows.
const gitDisplay = "-- --all --oneline --graph --decorate --no-decorate --stat --shortstat --numstat --summary --patch --no-patch " +
	"--name-only --name-status --cached --staged --short --long --branch --porcelain --untracked-files --ignored " +
	"--pretty --format --date --since --until --after --before --author --committer --grep --max-count --skip --follow " +
	"--reverse --merges --no-merges --first-parent --abbrev --abbrev-commit --abbrev-ref --color --no-color --word-diff " +
	"--unified --diff-filter --check --quiet --exit-code --ignore-all-space --find-renames --no-ext-diff --left-right " +
	"--count --show-toplevel --git-dir --is-inside-work-tree --verify --tags --always --dirty --others --modified " +
	"--deleted --exclude-standard --line-number --ignore-case --files-with-matches --numbered --email --heads --branches --remotes"

func (a *analyzer) git(args []word) {
	p := a.parseLeading(args, "-C= -P --no-pager --no-optional-locks --version")
	outer := a.current.state
	defer func() { a.current.state = outer }()
	for _, dir := range p.values("-C") {
		from := a.current.state.dirs
		a.current.state.dirs = nil
		for _, start := range from {
			if dir.literal() {
				a.current.state.dirs = append(a.current.state.dirs, Join(start, dir.text))
			}
		}
	}
	if len(p.operands) == 0 || !p.complete {
		return
	}
	// A repository's settings name programs that even "git status" runs.
	a.file(Obey, word{text: "config"})
	a.file(Use, word{text: ".", tree: true})
	sub, args := p.operands[0].text, p.operands[1:]
	switch {
	case !p.operands[0].literal():
		a.unclassified("a git command whose name is only known when it runs")
	case among(sub, "status log show diff blame grep shortlog describe ls-files ls-tree rev-parse rev-list merge-base show-ref cat-file"):
		a.gitShow(sub, args)
	case gitOnlyLists(sub, args):
	case among(sub, "push send-email"):
		a.opaqueProgram(Send, "a push")
	case among(sub, "fetch pull clone ls-remote"):
		a.opaqueProgram(Exchange, "a request to another repository")
	case among(sub, "add commit checkout switch restore merge rebase reset stash branch tag remote config init mv rm "+
		"clean cherry-pick revert apply worktree gc"):
		a.opaqueProgram(Change, "a change to the repository")
	default:
		a.unclassified("a git command that chiusa does not know")
	}
}

// gitShow checks every word, even after "--", which may be an option's value.
func (a *analyzer) gitShow(sub string, args []word) {
	for _, arg := range args {
		name, _, valued := strings.Cut(arg.text, "=")
		switch {
		case arg.splits || arg.dynamic && !valued:
		case !strings.HasPrefix(name, "-"):
			a.obeyNames(arg)
			arg.tree = arg.tree || sub == "diff" // it compares any two folders
			a.file(Read, arg)
			continue
		case arg.glob:
		case strings.HasPrefix(name, "--"):
			if among(name, gitDisplay) {
				continue
			}
		case sub == "log" && (strings.HasPrefix(name, "-S") || strings.HasPrefix(name, "-G")):
			continue
		case !arg.dynamic && !strings.ContainsAny(arg.text, "OfSX/"): // these open a file or a pager
			continue
		}
		a.unclassified(whyOption)
		return
	}
}

// gitOnlyLists knows the forms in which commands that can change the
// repository only show it.
func gitOnlyLists(sub string, args []word) bool {
	only := func(list string, args []word) bool {
		return !slices.ContainsFunc(args, func(w word) bool { return !w.literal() || !among(w.text, list) })
	}
	switch sub {
	case "branch":
		return only("-a -r -v -vv -av -avv --all --remotes --list --show-current --merged --no-merged --no-color", args)
	case "tag":
		return only("-l -n --list", args)
	case "remote":
		return only("-v --verbose", args) || len(args) == 2 && only("get-url", args[:1]) && args[1].literal()
	case "stash", "worktree":
		return len(args) == 1 && only("list", args)
	case "reflog":
		return only("show --oneline", args)
	case "config":
		return len(args) == 1 && (only("-l --list", args) || args[0].literal() && strings.Index(args[0].text, ".") > 0 && args[0].text[0] != '-') ||
			len(args) == 2 && only("--get", args[:1]) && args[1].literal()
	}
	return false
}
