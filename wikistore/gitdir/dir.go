// Package gitdir keeps a bare git repository on disk, as a copy that can be
// made again. Only packs are synced; what a power cut tears is newer than the
// last pack, and the owner writes that again when it starts.
//
// go-git reads the repository but does not write it: it never syncs, truncates a
// ref in place, and skips an object whose file exists even if that is torn.
package gitdir

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/go-git/go-billy/v5/osfs"
	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/plumbing/format/config"
	"github.com/go-git/go-git/v5/storage/filesystem/dotgit"
	"github.com/gofrs/flock"

	"chiusa/wikistore/gitobj"
)

// SignersFile lists the keys that git accepts signatures from.
const SignersFile = "allowed_signers"

// Dir is a repository, which need not exist yet. Its methods that change refs
// or loose objects must be called under Lock.
type Dir struct {
	Path             string
	changes, packing sync.Mutex
}

// Lock runs work while no other goroutine or process changes the repository.
func (d *Dir) Lock(work func() error) error { return hold(&d.changes, d.Path+".lock", work) }

// LockPacking runs work while nobody else makes packs. Take it before Lock.
func (d *Dir) LockPacking(work func() error) error {
	return hold(&d.packing, d.Path+".pack.lock", work)
}

// Lock files lie beside the repository, so that they outlast its loss.
func hold(mu *sync.Mutex, path string, work func() error) error {
	mu.Lock()
	defer mu.Unlock()
	lock := flock.New(path)
	if err := inFolder(path, lock.Lock); err != nil {
		return err
	}
	defer lock.Close()
	return work()
}

// inFolder runs create again if it lacked the folder that path is in.
func inFolder(path string, create func() error) error {
	err := create()
	if errors.Is(err, fs.ErrNotExist) {
		if err = os.MkdirAll(filepath.Dir(path), 0o700); err == nil {
			err = create()
		}
	}
	return err
}

func (d *Dir) file(name string) string { return filepath.Join(d.Path, filepath.FromSlash(name)) }

// Init makes the repository, or puts its fixed files right.
func (d *Dir) Init(head, signers string) error {
	for _, folder := range []string{"objects/pack", "refs/heads"} {
		if err := os.MkdirAll(d.file(folder), 0o700); err != nil {
			return err
		}
	}
	signersPath, err := filepath.Abs(d.file(SignersFile))
	if err != nil {
		return err
	}
	settings := config.New().
		SetOption("core", config.NoSubsection, "repositoryformatversion", "0").
		SetOption("core", config.NoSubsection, "bare", "true").
		SetOption("core", config.NoSubsection, "quotePath", "false").
		SetOption("gc", config.NoSubsection, "auto", "0").
		// A push is refused because git finds no ref that it may update.
		SetOption("receive", config.NoSubsection, "hideRefs", "refs/").
		SetOption("gpg", "ssh", "allowedSignersFile", signersPath)
	var encoded bytes.Buffer
	if err := config.NewEncoder(&encoded).Encode(settings); err != nil {
		return err
	}
	return errors.Join(d.ensure("config", encoded.Bytes()), d.ensure(SignersFile, []byte(signers)),
		d.ensure("HEAD", []byte("ref: refs/heads/"+head+"\n")))
}

// ensure writes a file unless it is right already.
func (d *Dir) ensure(name string, content []byte) error {
	if found, err := os.ReadFile(d.file(name)); err == nil && bytes.Equal(found, content) {
		return nil
	}
	return d.replace(name, content)
}

// replace writes by rename, so that no reader and no crash sees half a file.
func (d *Dir) replace(name string, content []byte) error {
	temporary, path := d.file("tmp_chiusa"), d.file(name)
	if err := os.WriteFile(temporary, content, 0o600); err != nil {
		return err
	}
	return inFolder(path, func() error { return os.Rename(temporary, path) })
}

// Ref returns a branch's commit, or zero if the ref is absent or torn.
func (d *Dir) Ref(branch string) (gitobj.Hash, error) {
	text, err := os.ReadFile(d.file("refs/heads/" + branch))
	if errors.Is(err, fs.ErrNotExist) {
		return d.packedRef(branch)
	}
	// go-git would take the start of a hash for another commit's.
	if hash, whole := gitobj.ParseHash(string(bytes.TrimSpace(text))); whole {
		return hash, err
	}
	return gitobj.Hash{}, err
}

// packedRef looks where git gc moves refs to.
func (d *Dir) packedRef(branch string) (gitobj.Hash, error) {
	ref, err := dotgit.New(osfs.New(d.Path)).Ref(plumbing.NewBranchReferenceName(branch))
	if errors.Is(err, plumbing.ErrReferenceNotFound) {
		return gitobj.Hash{}, nil
	}
	if err != nil {
		return gitobj.Hash{}, fmt.Errorf("reading %s: %w", d.file("packed-refs"), err)
	}
	return ref.Hash(), nil
}

// SetRef moves a branch.
func (d *Dir) SetRef(branch string, commit gitobj.Hash) error {
	return d.replace("refs/heads/"+branch, []byte(commit.String()+"\n"))
}

// Write stores an object as a loose file, over any that is there.
func (d *Dir) Write(object gitobj.Object) error { return writeLoose(object, d.replace) }

// Mend is Write, for an object that is probably there and whole.
func (d *Dir) Mend(object gitobj.Object) error { return writeLoose(object, d.ensure) }

var buffers = sync.Pool{New: func() any { return new(bytes.Buffer) }}

func writeLoose(object gitobj.Object, write func(string, []byte) error) error {
	buffer := buffers.Get().(*bytes.Buffer)
	defer buffers.Put(buffer)
	buffer.Reset()
	if err := object.WriteLoose(buffer); err != nil {
		return err
	}
	name := object.Hash.String()
	return write("objects/"+name[:2]+"/"+name[2:], buffer.Bytes())
}
