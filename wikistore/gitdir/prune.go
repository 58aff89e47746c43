package gitdir

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"os"
	"sort"

	"chiusa/wikistore/gitobj"
)

// Prune removes the loose objects that one of our packs holds. It needs no
// lock: a pack is synced before it is listed, and replaced only by a larger one.
func (d *Dir) Prune() error {
	packs, err := d.Packs()
	if err != nil || len(packs) == 0 {
		return err
	}
	var indexes []*os.File
	for _, pack := range packs {
		// One that has just been merged away is left to whoever merged it.
		if index, err := os.Open(d.file(pack.file(".idx"))); err == nil {
			defer index.Close()
			indexes = append(indexes, index)
		}
	}
	for first := range fanOut {
		if err := d.pruneFolder(first, indexes); err != nil {
			return err
		}
	}
	return nil
}

// pruneFolder prunes the objects whose hashes start with one byte.
func (d *Dir) pruneFolder(first int, indexes []*os.File) error {
	prefix := hex.EncodeToString([]byte{byte(first)})
	loose, _ := os.ReadDir(d.file("objects/" + prefix)) // there may be none
	if len(loose) == 0 {
		return nil
	}
	for _, index := range indexes {
		packed := hashesStartingWith(index, first)
		for _, entry := range loose {
			if hash, ok := gitobj.ParseHash(prefix + entry.Name()); !ok || !packed.has(hash) {
				continue
			}
			if err := os.Remove(d.file("objects/" + prefix + "/" + entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

// A pack index has a header, a running count for each first byte of a hash, and
// then the sorted hashes.
const (
	indexHeaderSize = 8
	fanOut          = 256
	countSize       = 4
	hashSize        = len(gitobj.Hash{})
)

// sortedHashes is hashes one after another.
type sortedHashes []byte

func (s sortedHashes) has(hash gitobj.Hash) bool {
	_, found := sort.Find(len(s)/hashSize, func(i int) int { return bytes.Compare(hash[:], s[i*hashSize:][:hashSize]) })
	return found
}

// hashesStartingWith reads one stretch of a pack index, where go-git would load
// and hash all of it, in every process. A damaged index lists fewer.
func hashesStartingWith(index io.ReaderAt, first int) sortedHashes {
	var counts [2 * countSize]byte
	if _, err := index.ReadAt(counts[:], int64(indexHeaderSize+countSize*(first-1))); err != nil {
		return nil
	}
	from, to := int64(binary.BigEndian.Uint32(counts[:])), int64(binary.BigEndian.Uint32(counts[countSize:]))
	if first == 0 {
		from = 0 // what was read is the end of the header
	}
	hashes, _ := io.ReadAll(io.NewSectionReader(index, indexHeaderSize+fanOut*countSize+from*int64(hashSize), max(0, to-from)*int64(hashSize)))
	return hashes
}
