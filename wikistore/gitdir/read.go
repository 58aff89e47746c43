package gitdir

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/cache"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"chiusa/wikistore/gitobj"
)

// No object of ours comes near this.
const maxObjectBytes = 256 << 20

// Reader reads any git repository: ours, a mirror or a clone with a work tree.
type Reader struct{ storage *filesystem.Storage }

// OpenReader opens the repository at path.
func OpenReader(path string) (*Reader, error) {
	for _, dir := range []string{filepath.Join(path, ".git"), path} {
		if _, err := os.Stat(filepath.Join(dir, "objects")); err == nil {
			options := filesystem.Options{KeepDescriptors: true}
			return &Reader{filesystem.NewStorageWithOptions(osfs.New(dir), cache.NewObjectLRU(32*cache.MiByte), options)}, nil
		}
	}
	return nil, fmt.Errorf("%s is not a git repository; give a clone of the wiki", path)
}

// Close releases the pack files.
func (r *Reader) Close() error { return r.storage.Close() }

// Refs returns every ref that names an object itself.
func (r *Reader) Refs() (map[string]gitobj.Hash, error) {
	refs := map[string]gitobj.Hash{}
	all, err := r.storage.IterReferences()
	if err != nil {
		return nil, err
	}
	return refs, all.ForEach(func(ref *plumbing.Reference) error {
		if ref.Type() == plumbing.HashReference {
			refs[ref.Name().String()] = ref.Hash()
		}
		return nil
	})
}

// Object returns an object whose content has been checked against its hash.
func (r *Reader) Object(hash gitobj.Hash) (gitobj.Object, error) {
	object, err := r.read(hash)
	if err == nil && object.Hash != hash {
		err = errors.New("its content has another hash")
	}
	if err != nil {
		return gitobj.Object{}, fmt.Errorf("object %s is missing or damaged: %w", hash, err)
	}
	return object, nil
}

func (r *Reader) read(hash gitobj.Hash) (gitobj.Object, error) {
	stored, err := r.storage.EncodedObject(plumbing.AnyObject, hash)
	if err != nil {
		return gitobj.Object{}, err
	}
	content, err := stored.Reader()
	if err != nil {
		return gitobj.Object{}, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, maxObjectBytes))
	return gitobj.New(stored.Type(), data), err
}

// CheckTree reads a tree and everything below it.
func (r *Reader) CheckTree(hash gitobj.Hash) error {
	object, err := r.Object(hash)
	if err != nil || object.Type != plumbing.TreeObject {
		return err
	}
	children, ok := gitobj.Children(object.Data)
	if !ok {
		return fmt.Errorf("tree %s is malformed", hash)
	}
	for _, child := range children {
		if err := r.CheckTree(child.Hash); err != nil {
			return err
		}
	}
	return nil
}
