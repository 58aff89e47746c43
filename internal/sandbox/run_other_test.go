//go:build !linux || !(amd64 || arm64)

package sandbox

import (
	"errors"
	"strings"
	"testing"
)

func actAsHelper() {}

func signalParent() error { return errors.ErrUnsupported }

func TestRefusalNamesTheRemedy(t *testing.T) {
	if _, err := Start(echo, Options{}); !errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), "--no-sandbox") {
		t.Errorf("err = %v", err)
	}
}
