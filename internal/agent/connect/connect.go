// Package connect writes chiusa's hook and MCP server into a runtime's
// settings, and takes them out again. The files are somebody else's: it changes
// only its own entries, keeps a copy, and leaves alone what it cannot read.
//
// The JSON editor is our own because OpenClaw's settings are JSON5, with bare
// keys and single quotes, which hujson does not read and decoders do not keep.
package connect

import (
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"chiusa/gate"
	"chiusa/gate/links"
	"chiusa/internal/agent/hook"
)

// A Target is one user's installation of a runtime.
type Target struct {
	Runtime string
	Home    string
	Getenv  func(string) string
	// Program is the absolute path of chiusa.
	Program string
}

// ClientFile returns where the runtime's key is kept.
func (t Target) ClientFile() string { return hook.ClientFile(t.Home, t.Runtime) }

// Next says what is left for the person to do.
func (t Target) Next() string { return t.layout().next }

// moves returns where the runtime's files are, if a variable or a link has put
// them elsewhere than where the gate expects them.
func (t Target) moves() (moves []gate.Move, err error) {
	asUsual := t
	asUsual.Getenv = func(string) string { return "" }
	usual := asUsual.layout().paths()
	for i, path := range t.layout().paths() {
		names, err := links.Names(path)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			followsFolder := slices.ContainsFunc(moves, func(m gate.Move) bool {
				below, ok := strings.CutPrefix(name, m.Path)
				return ok && m.Usual+below == usual[i]
			})
			if name != usual[i] && !followsFolder {
				moves = append(moves, gate.Move{Path: name, Usual: usual[i]})
			}
		}
	}
	return moves, nil
}

// A Change is a file's new content. An empty text stands for no file.
type Change struct {
	Path, Old, New string
	// Theirs marks a file of the runtime's, of which a copy is kept.
	Theirs bool
	// Program marks a file that must be executable.
	Program bool
}

// Connect returns the changes that put the runtime behind the client's server.
// What the settings refer to comes before them, so a crash leaves a working runtime.
func (t Target) Connect(client hook.Client) (_ []Change, err error) {
	if client.Moved, err = t.moves(); err != nil {
		return nil, err
	}
	layout := t.layout()
	for _, exit := range t.Exits() {
		if file := &layout.files[exit.file]; exit.ClosedBy(client.Text) != "" {
			file.settings = append(file.settings, exit.settings...)
		}
	}
	return t.changes(layout, encode(client, "", "  ")+"\n", false)
}

// Remove returns the changes that undo Connect. An exit that it closed stays
// closed, since the setting may have been the owner's own before.
func (t Target) Remove() ([]Change, error) {
	changes, err := t.changes(t.layout(), "", true)
	slices.Reverse(changes)
	return changes, err
}

func (t Target) changes(layout layout, client string, remove bool) (changes []Change, err error) {
	changes = []Change{{Path: t.ClientFile(), New: client}}
	if layout.prefix != "" {
		script := Change{Path: layout.prefix, Program: true}
		if !remove {
			script.New = "#!/bin/sh\n# Claude Code passes its commands through this. Written by 'chiusa connect'.\nexec " + shellLine([]string{t.Program, hook.PrefixFlag}) + " \"$@\"\n"
		}
		changes = append(changes, script)
	}
	if layout.shim != "" {
		files, err := t.shimFiles()
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(files)) {
			if remove {
				files[name] = ""
			}
			changes = append(changes, Change{Path: filepath.Join(layout.shim, name), New: files[name]})
		}
	}
	for i := range changes {
		if changes[i].Old, err = read(changes[i].Path); err != nil {
			return nil, err
		}
	}
	for _, file := range layout.files {
		change := Change{Path: file.path, Theirs: true}
		if change.Old, err = read(file.path); err != nil {
			return nil, err
		}
		if change.New, err = file.edited(change.Old, remove); err != nil {
			return nil, fmt.Errorf("%s: %w; nothing was changed, so mend the file and try again", file.path, err)
		}
		changes = append(changes, change)
	}
	return slices.DeleteFunc(changes, func(c Change) bool { return c.Old == c.New }), nil
}

func read(path string) (string, error) {
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(data), err
}

func (f settingsFile) edited(old string, remove bool) (_ string, err error) {
	if strings.ContainsRune(old, 0) {
		return "", errors.New("it is not UTF-8, so the runtime would not load it")
	}
	text := strings.TrimPrefix(old, "\uFEFF")
	bom := old[:len(old)-len(text)]
	for _, s := range f.settings {
		if text, err = f.edit(text, s, remove || s.retired); err != nil {
			return "", err
		}
	}
	return bom + text, nil
}

// Check says why the change could not be made, so that none need be made.
func (c Change) Check() error {
	info, err := os.Stat(c.Path)
	if !c.Theirs || errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	// A file that is replaced by a rename would change even if it is read-only.
	if err == nil && info.Mode().Perm()&0o200 == 0 {
		return fmt.Errorf("%s is read-only; make it writable, or make the changes that --dry-run shows in its source", c.Path)
	}
	return err
}

// Apply makes the change, and returns the path of the copy if it kept one.
func (c Change) Apply() (copied string, err error) {
	if c.New == "" && !c.Theirs {
		err := os.Remove(c.Path)
		_ = os.Remove(filepath.Dir(c.Path)) // if that was its last file
		return "", err
	}
	// A running runtime may write to its settings too.
	if now, err := read(c.Path); err != nil || now != c.Old {
		return "", errors.Join(err, fmt.Errorf("%s has just changed; try again", c.Path))
	}
	path, mode := c.Path, fs.FileMode(0o600)
	if c.Program {
		mode = 0o700
	}
	if c.Theirs { // settings are often links into a repository of dot files
		if path, err = links.Target(path); err != nil {
			return "", err
		}
	}
	if info, err := os.Stat(path); err == nil && c.Theirs {
		if copied, err = c.keepCopy(); err != nil {
			return "", err
		}
		mode = info.Mode().Perm()
	}
	return copied, replace(path, c.New, mode)
}

// keepCopy never overwrites an earlier copy.
func (c Change) keepCopy() (string, error) {
	name := c.Path + ".chiusa-backup"
	for n := 2; ; n++ {
		switch earlier, err := os.ReadFile(name); {
		case errors.Is(err, fs.ErrNotExist):
			return name, replace(name, c.Old, 0o600)
		case err != nil || string(earlier) == c.Old:
			return name, err
		}
		name = fmt.Sprintf("%s.chiusa-backup.%d", c.Path, n)
	}
}

func replace(path, text string, mode fs.FileMode) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	file, err := os.CreateTemp(filepath.Dir(path), ".chiusa-*")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	_, err = file.WriteString(text)
	if err := errors.Join(err, file.Chmod(mode), file.Sync(), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), path)
}
