package workspace

import (
	"os"
	"testing"

	"chiusa/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main(Programs()...)
	os.Exit(m.Run())
}
