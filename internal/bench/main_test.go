package bench

import (
	"testing"

	"chiusa/extractor"
	"chiusa/internal/sandbox"
)

func TestMain(m *testing.M) {
	sandbox.Main(extractor.Program())
	m.Run()
}
