package shell

import (
	"slices"
	"strings"
)

const (
	maxDirs      = 8
	maxVariables = 32
)

// A state is what is known of the shell at one point. It is never modified.
type state struct {
	dirs      []string // the possible working directories; nil if there is no telling
	variables []variable
	exited    bool
}

type variable struct {
	name  string
	value word
}

// An outcome is the state after a statement, by its exit status.
type outcome struct{ success, failure state }

func either(s state) outcome { return outcome{s, s} }

func (o outcome) any() state { return o.success.or(o.failure) }

func (s state) equal(t state) bool {
	return s.exited == t.exited && slices.Equal(s.dirs, t.dirs) && slices.Equal(s.variables, t.variables)
}

// or returns what is known when either state may hold.
func (s state) or(t state) state {
	switch {
	case t.exited || s.equal(t):
		return s
	case s.exited:
		return t
	}
	var both state
	if s.dirs != nil && t.dirs != nil {
		both.dirs = slices.Concat(s.dirs, t.dirs)
		slices.Sort(both.dirs)
		if both.dirs = slices.Compact(both.dirs); len(both.dirs) > maxDirs {
			both.dirs = nil
		}
	}
	for _, v := range s.variables {
		if slices.Contains(t.variables, v) {
			both.variables = append(both.variables, v)
		}
	}
	return both
}

func (s state) with(name string, value word) state {
	s.variables = slices.DeleteFunc(slices.Clone(s.variables), func(v variable) bool { return v.name == name })
	if !value.dynamic && len(s.variables) < maxVariables {
		s.variables = append(s.variables, variable{name, value})
	}
	return s
}

func (a *analyzer) lookUp(name string, s state) word {
	for _, v := range s.variables {
		if v.name == name {
			return v.value
		}
	}
	switch {
	case name == "HOME":
		return word{text: a.Home}
	case name == "PWD" && len(s.dirs) == 1:
		return word{text: s.dirs[0]}
	}
	return word{dynamic: true}
}

// setVariable records the effect of giving the variable a value. Any variable
// may already be exported, so it does not matter how it is set.
func (a *analyzer) setVariable(name string, value word) {
	switch {
	case among(name, "LANG LC_ALL LC_COLLATE LC_TIME LC_NUMERIC"):
		// In some encodings a quote or a backslash can be the second half of a character.
		if !value.literal() || strings.Contains(value.text, "/") || !among(value.text, "C POSIX") && !strings.HasSuffix(value.text, ".UTF-8") {
			a.unknown("a locale in which the shell may read the command differently")
		}
	case among(name, "PAGER GIT_PAGER") && value == word{text: "cat"}, among(name, "EDITOR GIT_EDITOR") && value == word{text: "true"}:
	case redirectsPrograms(name):
		a.unknown("a variable that changes which program runs, or what it runs")
	case !harmlessVariable(name):
		a.emit(Effect{Kind: Change, Why: "a variable that programs may take settings from"})
	}
}

func redirectsPrograms(name string) bool {
	name = strings.ToUpper(name) // zsh ties path to PATH
	for _, prefix := range [...]string{"LD_", "DYLD_", "GIT_", "BASH", "CHIUSA_", "XDG_", "SSH_"} {
		if strings.HasPrefix(name, prefix) {
			return true
		}
	}
	return strings.HasSuffix(name, "_PROXY") || among(name,
		"PATH CDPATH FPATH MODULE_PATH HOME PWD IFS ENV SHELL SHELLOPTS PS4 PROMPT_COMMAND GLOBIGNORE ZDOTDIR "+
			"PAGER EDITOR VISUAL LESSOPEN LESSCLOSE NULLCMD READNULLCMD GCONV_PATH RIPGREP_CONFIG_PATH CURL_HOME WGETRC")
}

// harmlessVariable holds for display settings, and for the names that scripts
// use for themselves: by convention no program reads a lower-case one.
func harmlessVariable(name string) bool {
	if name == "" || strings.HasPrefix(name, "npm_") {
		return false
	}
	if 'a' <= name[0] && name[0] <= 'z' && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789_") == "" {
		return !among(name, "argv aliases commands functions histchars options prompt manpath mailpath watch")
	}
	return len(name) == 1 && 'A' <= name[0] && name[0] <= 'Z' || among(name,
		"TZ NO_COLOR COLUMNS DIR FILE FILES NAME OUT SRC DEST COUNT TODAY DATE PATTERN ROOT BASE REPO URL LOG LOG_FILE INPUT OUTPUT")
}
