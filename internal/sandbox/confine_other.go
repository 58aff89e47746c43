//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"fmt"
	"os"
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
