// Package version says which chiusa this is.
package version

import (
	"cmp"
	"runtime/debug"
)

// release is set by the linker when an archive is built.
var release string

// String returns the release, or else what the Go toolchain knows of the build.
func String() string {
	var built string
	if info, ok := debug.ReadBuildInfo(); ok {
		built = info.Main.Version
	}
	return cmp.Or(release, built, "(devel)")
}
