//go:build unix

package mailin

import "golang.org/x/sys/unix"

// FreeSpace returns the bytes that can still be written on the disk of dir.
func FreeSpace(dir string) (uint64, error) {
	var disk unix.Statfs_t
	err := unix.Statfs(dir, &disk)
	return disk.Bavail * uint64(disk.Bsize), err
}
