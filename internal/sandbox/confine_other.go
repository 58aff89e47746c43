//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

// Supported reports whether this build has a sandbox.
const Supported = false

func confine() error {
	return fmt.Errorf("chiusa cannot confine a process on %s/%s", runtime.GOOS, runtime.GOARCH)
}

func executable() (string, error) { return os.Executable() }

func workerAttributes() *syscall.SysProcAttr { return nil }

func widen(*os.File) {}

// Run refuses: nothing here would hold the command.
func (j Jail) Run(*exec.Cmd) error {
	return fmt.Errorf("%w: %w; run the command on Linux, or ask a person to approve it", ErrUnavailable, confine())
}
