package shell

import (
	"path"
	"slices"
	"strings"
)

func (a *analyzer) files(kind Kind, words []word) {
	for _, w := range words {
		a.file(kind, w)
	}
}

func (a *analyzer) trees(kind Kind, words []word) {
	for _, w := range words {
		w.tree = true
		a.file(kind, w)
	}
}

// file records an effect on the file that w names, from every directory that
// the shell may be in.
func (a *analyzer) file(kind Kind, w word) {
	dirs := a.current.state.dirs
	if strings.HasPrefix(w.text, "/") {
		dirs = []string{"/"}
	}
	target, ok := Path{Name: w.text, Tree: w.tree}, true
	if w.glob {
		target, ok = widen(w.text)
		target.Tree = target.Tree || w.tree
	}
	if w.dynamic || dirs == nil || !ok || len(w.text) > maxWord {
		if kind != Mention {
			a.unknown(whyPath)
		}
		return
	}
	for _, dir := range dirs {
		at := target
		at.Name = Join(dir, target.Name)
		switch {
		case isStream(kind, at):
		case isSocket(at.Name) || isSocket(path.Clean(at.Name)):
			a.emit(Effect{Kind: Exchange, Why: "a network connection through a special file"})
		default:
			a.emit(Effect{Kind: kind, Path: at})
		}
	}
}

// isStream reports whether the effect on a device touches no file. Writing to
// /dev/stdin would open anew the file that is being read.
func isStream(kind Kind, p Path) bool {
	device, ok := strings.CutPrefix(p.Name, "/dev/")
	if kind == Write {
		return ok && !p.Tree && among(device, "null stdout stderr")
	}
	return ok && kind != Delete && among(device, "null zero urandom stdin")
}

// isSocket knows the names for which bash and gawk open a connection.
func isSocket(name string) bool {
	return strings.HasPrefix(name, "/dev/tcp/") || strings.HasPrefix(name, "/dev/udp/") || strings.HasPrefix(name, "/inet")
}

// widen turns a shell pattern into a Path's, which has only *. It fails if a
// wildcard could climb to a parent directory.
func widen(pattern string) (p Path, ok bool) {
	elements := strings.Split(pattern, "/")
	for i, element := range elements {
		if element == ".." && p.Glob {
			return Path{}, false
		}
		if open := strings.IndexByte(element, '['); open >= 0 {
			if end := strings.LastIndexByte(element, ']'); end > open {
				element = element[:open] + "*" + element[end+1:]
			}
		}
		if strings.Contains(element, "**") {
			if slices.Contains(elements[i:], "..") {
				return Path{}, false
			}
			elements, p.Tree = append(elements[:i], "."), true
			break
		}
		if elements[i] = strings.ReplaceAll(element, "?", "*"); strings.Contains(elements[i], "*") {
			if element[0] == '.' && strings.Trim(elements[i], ".*") == "" {
				return Path{}, false
			}
			p.Glob = true
		}
	}
	p.Name = strings.Join(elements, "/")
	return p, true
}
