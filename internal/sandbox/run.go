package sandbox

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// A Jail says what a command may touch. It has no network in any case.
type Jail struct {
	// Scratch is the only folder that it can change. It is made if missing.
	Scratch string
	// Hidden are folders whose files it cannot read. It can read all others
	// that its user can.
	Hidden []string
	// Memory is the most bytes, and CPU the most processor time, that each of its
	// processes may take. Zero stands for the defaults below.
	Memory uint64
	CPU    time.Duration
}

// What a jailed command may use.
const (
	defaultJailMemory = 4 << 30
	defaultJailTime   = 10 * time.Minute
	maxJailFile       = 2 << 30
	maxJailThreads    = 1024
)

// resolved returns the jail with absolute paths that have no symbolic links.
func (j Jail) resolved() (Jail, error) {
	if err := os.MkdirAll(j.Scratch, 0o700); err != nil {
		return j, fmt.Errorf("making the scratch folder: %w", err)
	}
	// Anyone can plant a link in /tmp, and it would make its target writable.
	if info, err := os.Lstat(filepath.Clean(j.Scratch)); err != nil || !info.IsDir() {
		return j, fmt.Errorf("the scratch folder %s is a symbolic link; remove it, or name a real folder with --scratch", j.Scratch)
	}
	scratch, err := realPath(j.Scratch)
	if err != nil {
		return j, err
	}
	resolved := Jail{Scratch: scratch, Memory: j.Memory, CPU: j.CPU}
	for _, folder := range j.Hidden {
		if folder, err = realPath(folder); err != nil {
			return j, err
		}
		if within(folder, scratch) || within(scratch, folder) {
			return j, fmt.Errorf("the scratch folder %s overlaps %s, which must stay out of reach; choose another with --scratch", scratch, folder)
		}
		resolved.Hidden = append(resolved.Hidden, folder)
	}
	return resolved, nil
}

// realPath resolves as much of a path as exists and can be entered.
func realPath(path string) (string, error) {
	path, err := filepath.Abs(path)
	if err != nil {
		return "", err
	}
	resolved, err := filepath.EvalSymlinks(path)
	if (errors.Is(err, fs.ErrNotExist) || errors.Is(err, fs.ErrPermission)) && filepath.Dir(path) != path {
		resolved, err = realPath(filepath.Dir(path))
		resolved = filepath.Join(resolved, filepath.Base(path))
	}
	return resolved, err
}

func within(path, folder string) bool {
	return path == folder || strings.HasPrefix(path, strings.TrimSuffix(folder, "/")+"/")
}
