package gitobj

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
)

const (
	fileMode   = "100644"
	folderMode = "40000"
	hashSize   = len(Hash{})
)

// Tree is a folder and all below it. It never changes, so it can be shared, and
// an edit costs only the folders on its path.
type Tree struct {
	Object
	folders []folder // in git's order
}

type folder struct {
	key  string // the name and a slash, which is how git sorts a folder
	tree *Tree
}

// Edit sets the file at Path, or removes it if Blob is zero.
type Edit struct {
	Path string
	Blob Hash
}

// EmptyTree returns the tree of no files.
func EmptyTree() *Tree { return &Tree{Object: New(plumbing.TreeObject, nil)} }

// Apply returns the tree after the edits, of which the last for a path counts.
// It passes each new folder to made, if not nil, innermost first. No file may
// have the name of a folder.
func (t *Tree) Apply(edits []Edit, made func(path string, folder Object)) *Tree {
	edits = slices.Clone(edits)
	slices.Reverse(edits)
	// Whole paths sort bytewise as git sorts each folder.
	slices.SortStableFunc(edits, func(a, b Edit) int { return strings.Compare(a.Path, b.Path) })
	edits = slices.CompactFunc(edits, func(a, b Edit) bool { return a.Path == b.Path })
	return t.apply("", edits, made)
}

func (t *Tree) apply(prefix string, edits []Edit, made func(string, Object)) *Tree {
	rest, restFolders := t.Data, t.folders
	data := make([]byte, 0, len(rest)+64)
	folders := make([]folder, 0, len(restFolders))
	for len(edits) > 0 {
		key, mode, hash, taken := edits[0].Path[len(prefix):], fileMode, edits[0].Blob, 1
		if slash := strings.IndexByte(key, '/'); slash >= 0 {
			key, mode, hash = key[:slash+1], folderMode, Hash{}
			inside := prefix + key
			for taken < len(edits) && strings.HasPrefix(edits[taken].Path, inside) {
				taken++
			}
			at, found := slices.BinarySearchFunc(restFolders, key, func(f folder, key string) int { return strings.Compare(f.key, key) })
			folders, restFolders = append(folders, restFolders[:at]...), restFolders[at:]
			child := &Tree{}
			if found {
				child, restFolders = restFolders[0].tree, restFolders[1:]
			}
			if child = child.apply(inside, edits[:taken], made); len(child.Data) > 0 {
				folders, hash = append(folders, folder{strings.Clone(key), child}), child.Hash
			}
		}
		start, end := locate(rest, []byte(key))
		data, rest = append(data, rest[:start]...), rest[end:]
		if !hash.IsZero() {
			data = append(append(data, mode+" "+strings.TrimSuffix(key, "/")+"\x00"...), hash[:]...)
		}
		edits = edits[taken:]
	}
	next := &Tree{New(plumbing.TreeObject, append(data, rest...)), append(folders, restFolders...)}
	if made != nil && (len(next.Data) > 0 || prefix == "") {
		made(prefix, next.Object)
	}
	return next
}

// locate returns where the entry with that sort key is, or would go.
func locate(entries, key []byte) (start, end int) {
	var scratch []byte
	for ; start < len(entries); start = end {
		nul := start + bytes.IndexByte(entries[start:], 0)
		end = nul + 1 + hashSize
		var name []byte
		if entries[start] == folderMode[0] {
			scratch = append(append(scratch[:0], entries[start+len(folderMode)+1:nul]...), '/')
			name = scratch
		} else {
			name = entries[start+len(fileMode)+1 : nul]
		}
		switch bytes.Compare(name, key) {
		case 0:
			return start, end
		case 1:
			return start, start
		}
	}
	return start, start
}

// Child is an entry of a tree.
type Child struct {
	// ModeAndName has a space between the two.
	ModeAndName []byte
	Hash        Hash
}

// Children returns what an encoded tree lists, and whether it is well formed.
func Children(tree []byte) (children []Child, ok bool) {
	for len(tree) > 0 {
		modeAndName, rest, found := bytes.Cut(tree, []byte{0})
		if !found || len(rest) < hashSize {
			return nil, false
		}
		children, tree = append(children, Child{modeAndName, Hash(rest[:hashSize])}), rest[hashSize:]
	}
	return children, true
}

// AppendTo appends the tree and every folder below it, each after its length.
func (t *Tree) AppendTo(saved []byte) []byte {
	saved = append(binary.AppendUvarint(saved, uint64(len(t.Data))), t.Data...)
	for _, f := range t.folders {
		saved = f.tree.AppendTo(saved)
	}
	return saved
}

// RestoreTree reads what AppendTo saved. It returns nil unless that is the whole
// tree of the hash.
func RestoreTree(saved []byte, hash Hash) *Tree {
	tree, _ := restoreTree(saved, hash)
	return tree
}

func restoreTree(saved []byte, hash Hash) (t *Tree, rest []byte) {
	length, read := binary.Uvarint(saved)
	if read <= 0 || length > uint64(len(saved)-read) {
		return nil, nil
	}
	t, rest = &Tree{Object: New(plumbing.TreeObject, saved[read:][:length])}, saved[read:][length:]
	if t.Hash != hash {
		return nil, nil
	}
	children, _ := Children(t.Data) // the hash vouches for it
	for _, child := range children {
		if name, isFolder := bytes.CutPrefix(child.ModeAndName, []byte(folderMode+" ")); isFolder {
			inner := folder{key: string(name) + "/"}
			if inner.tree, rest = restoreTree(rest, child.Hash); inner.tree == nil {
				return nil, nil
			}
			t.folders = append(t.folders, inner)
		}
	}
	return t, rest
}
