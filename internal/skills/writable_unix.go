//go:build unix

package skills

import (
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"syscall"
)

// Writable returns a path by which the user can change what is in dir, or ""
// if there is none. With no name it asks the same of every user but root. It
// goes by owners and modes, and knows nothing of access lists or sudo.
func Writable(dir, userName string) (path string, err error) {
	who := account{anybody: userName == ""}
	if !who.anybody {
		found, err := user.Lookup(userName)
		if err != nil {
			return "", err
		}
		if who.groups, err = found.GroupIds(); err != nil {
			return "", err
		}
		who.id = found.Uid
	}
	// With a trailing slash, the walk enters a folder that is itself a link.
	err = filepath.WalkDir(dir+"/", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.Type() == fs.ModeSymlink {
			return err
		}
		info, err := entry.Info()
		if err == nil && (who.owns(info) || who.mayWrite(info)) {
			path, err = filepath.Clean(name), fs.SkipAll
		}
		return err
	})
	// Whoever can write a folder above can put another in its place.
	for above := dir; path == "" && err == nil && above != filepath.Dir(above); {
		above = filepath.Dir(above)
		var info fs.FileInfo
		if info, err = os.Stat(above); err == nil && (who.owns(info) || who.mayWrite(info) && info.Mode()&fs.ModeSticky == 0) {
			path = above
		}
	}
	return path, err
}

type account struct {
	anybody bool
	id      string
	groups  []string
}

const root = "0"

// owns matters whatever the mode, which an owner can change.
func (a account) owns(info fs.FileInfo) bool {
	owner := fmt.Sprint(info.Sys().(*syscall.Stat_t).Uid)
	return a.id == root || a.id == owner || a.anybody && owner != root
}

func (a account) mayWrite(info fs.FileInfo) bool {
	group := fmt.Sprint(info.Sys().(*syscall.Stat_t).Gid)
	return info.Mode()&0o002 != 0 || info.Mode()&0o020 != 0 && (slices.Contains(a.groups, group) || a.anybody && group != root)
}
