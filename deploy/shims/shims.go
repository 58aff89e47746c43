// Package shims holds the JavaScript by which OpenClaw and pi call 'chiusa hook'.
package shims

import "embed"

// Files has a folder for each runtime, and hook.js, which is installed beside
// the files of either together with a command.js that names the program.
//
//go:embed hook.js pi openclaw
var Files embed.FS
