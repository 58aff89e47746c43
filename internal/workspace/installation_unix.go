//go:build unix

package workspace

import (
	"fmt"
	"os"
	"syscall"
)

// checkOwner keeps root out of another user's installation: the files that root
// made there would be closed to the server.
func checkOwner(keyFile string) error {
	info, err := os.Stat(keyFile)
	if err != nil || os.Geteuid() != 0 {
		return nil // reading the key reports any fault
	}
	if owner := info.Sys().(*syscall.Stat_t).Uid; owner != 0 {
		return fmt.Errorf("%s belongs to another user, who could not open what root writes beside it; run this with sudo -u '#%d'", keyFile, owner)
	}
	return nil
}
