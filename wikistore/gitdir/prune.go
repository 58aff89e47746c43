package gitdir

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"io/fs"
	"os"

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
	for first := range 256 {
		prefix := gitobj.Hash{byte(first)}.String()[:2]
		loose, _ := os.ReadDir(d.file("objects/" + prefix)) // there may be none
		if len(loose) == 0 {
			continue
		}
		var packed []byte
		for _, index := range indexes {
			packed = append(packed, hashesStartingWith(index, first)...)
		}
		for _, entry := range loose {
			if hash, ok := gitobj.ParseHash(prefix + entry.Name()); ok && bytes.Contains(packed, hash[:]) {
				if err := os.Remove(d.file("objects/" + prefix + "/" + entry.Name())); err != nil && !errors.Is(err, fs.ErrNotExist) {
					return err
				}
			}
		}
	}
	return nil
}

// hashesStartingWith reads one stretch of a pack index, which has a header, 256
// running counts and then the sorted hashes. A damaged index lists none.
func hashesStartingWith(index io.ReaderAt, first int) []byte {
	const header, counts, hashSize = 8, 256 * 4, int64(len(gitobj.Hash{}))
	var bounds [8]byte
	if _, err := index.ReadAt(bounds[:], int64(header+4*(first-1))); err != nil {
		return nil
	}
	from, to := int64(binary.BigEndian.Uint32(bounds[:4])), int64(binary.BigEndian.Uint32(bounds[4:]))
	if first == 0 {
		from = 0
	}
	hashes, _ := io.ReadAll(io.NewSectionReader(index, header+counts+from*hashSize, max(0, to-from)*hashSize))
	return hashes
}
