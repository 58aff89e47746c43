package gitobj

import (
	"bytes"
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

// Children returns the hashes that an encoded tree lists, and whether it is well formed.
func Children(tree []byte) (hashes []Hash, ok bool) {
	for len(tree) > 0 {
		_, rest, found := bytes.Cut(tree, []byte{0})
		if !found || len(rest) < hashSize {
			return nil, false
		}
		hashes, tree = append(hashes, Hash(rest[:hashSize])), rest[hashSize:]
	}
	return hashes, true
}
