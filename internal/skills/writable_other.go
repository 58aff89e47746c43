//go:build !unix

package skills

import "errors"

// Writable cannot tell on this system, where access lists decide.
func Writable(_, _ string) (path string, err error) { return "", errors.ErrUnsupported }
