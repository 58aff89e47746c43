package workspace

import (
	"chiusa/extractor"
	"chiusa/internal/dmarc/intake"
	"chiusa/internal/sandbox"
)

// Programs lists what runs in sandboxed workers. Pass it to sandbox.Main, first
// thing in main and in the TestMain of any package that gives a workspace mail.
func Programs() []sandbox.Program {
	return []sandbox.Program{extractor.Program(), intake.Program()}
}
