package gitdir

import (
	"bytes"
	"crypto/sha1"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"chiusa/wikistore/gitobj"
)

const manifestFile = "chiusa-packs.json"

// Pack holds every object of a stretch of history, which starts where the
// pack before it ends.
type Pack struct {
	Name    string `json:"name"`
	Through int64  `json:"through"`
	Commits int64  `json:"commits"`
}

func (p Pack) file(extension string) string { return "objects/pack/" + p.Name + extension }

// Packs returns our packs, oldest first, up to the first that is gone.
func (d *Dir) Packs() ([]Pack, error) {
	text, err := os.ReadFile(d.file(manifestFile))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var packs []Pack
	if json.Unmarshal(text, &packs) != nil {
		return nil, nil // with no manifest, all is packed again
	}
	for i, pack := range packs {
		for _, extension := range []string{".pack", ".idx"} {
			if _, err := os.Stat(d.file(pack.file(extension))); err != nil {
				return packs[:i], nil
			}
		}
	}
	return packs, nil
}

// Repack writes pack from what fill adds, then makes it and keep the only packs
// of ours and removes the loose objects that it holds. The caller holds
// LockPacking and not Lock, so writers carry on meanwhile. A crash at any point
// leaves every object in at least one place.
func (d *Dir) Repack(keep []Pack, pack Pack, fill func(*gitobj.PackWriter) error) error {
	if err := os.MkdirAll(d.file("objects/pack"), 0o700); err != nil {
		return err
	}
	var files [2]*os.File
	extensions := [2]string{".pack", ".idx"}
	for i, extension := range extensions {
		file, err := os.OpenFile(d.file("objects/pack/tmp_chiusa_"+extension[1:]), os.O_RDWR|os.O_CREATE|os.O_TRUNC, 0o600)
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		defer file.Close()
		files[i] = file
	}
	writer := gitobj.NewPackWriter(files[0])
	if err := fill(writer); err != nil {
		return err
	}
	checksum, err := writer.Finish(files[1])
	if err != nil {
		return err
	}
	pack.Name = "pack-" + checksum.String()
	for i, file := range files {
		if err := errors.Join(file.Sync(), file.Close()); err != nil {
			return err
		}
		if err := os.Rename(file.Name(), d.file(pack.file(extensions[i]))); err != nil {
			return err
		}
	}
	if err := syncFolder(d.file("objects/pack")); err != nil {
		return err
	}
	if err := d.adopt(append(slices.Clone(keep), pack)); err != nil {
		return err
	}
	return d.Prune()
}

func (d *Dir) adopt(packs []Pack) error {
	old, err := d.Packs()
	if err != nil {
		return err
	}
	manifest, err := json.Marshal(packs)
	if err == nil {
		err = d.Lock(func() error { return d.replace(manifestFile, manifest) })
	}
	if err != nil {
		return err
	}
	for _, pack := range old {
		if !slices.ContainsFunc(packs, func(kept Pack) bool { return kept.Name == pack.Name }) {
			// Windows keeps a file that git has open; a spare pack does no harm.
			_, _ = os.Remove(d.file(pack.file(".idx"))), os.Remove(d.file(pack.file(".pack")))
		}
	}
	return nil
}

func treeFile(branch string) string { return "chiusa-tree-" + branch }

// SaveTree keeps a branch's tree where it is far quicker to read than from a pack.
func (d *Dir) SaveTree(branch string, tree *gitobj.Tree) error {
	saved := tree.AppendTo(nil)
	return d.Lock(func() error { return d.ensure(treeFile(branch), saved) })
}

// SavedTree returns what SaveTree kept if that has the hash, or else nil.
func (d *Dir) SavedTree(branch string, hash gitobj.Hash) *gitobj.Tree {
	saved, _ := os.ReadFile(d.file(treeFile(branch))) // there may be none
	return gitobj.RestoreTree(saved, hash)
}

func syncFolder(path string) error {
	if runtime.GOOS == "windows" {
		return nil // which cannot, and need not
	}
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(folder.Sync(), folder.Close())
}

// CheckPacks compares each pack and index with the checksum at its end.
func (d *Dir) CheckPacks() error {
	packs, err := d.Packs()
	for _, pack := range packs {
		err = errors.Join(err, checkTrailer(d.file(pack.file(".pack"))), checkTrailer(d.file(pack.file(".idx"))))
	}
	return err
}

func checkTrailer(path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	sum := sha1.New()
	if _, err := io.CopyN(sum, file, max(0, info.Size()-sha1.Size)); err != nil {
		return err
	}
	trailer, err := io.ReadAll(file)
	if err == nil && !bytes.Equal(trailer, sum.Sum(nil)) {
		err = fmt.Errorf("%s is damaged", filepath.Base(path))
	}
	return err
}
