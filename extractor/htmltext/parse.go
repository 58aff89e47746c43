package htmltext

import (
	"io"
	"runtime/metrics"

	"golang.org/x/net/html"
)

const (
	// maxAllocated is how much memory the parser may ask for, kept or not. The size
	// of the source says little: each "<p>" can reopen hundreds of unclosed tags.
	maxAllocated = 256 << 20
	// chunk is how much source the parser gets between two checks.
	chunk = 512
)

// parse returns the tree of as much of source as is within the limits.
func parse(source string) (root *html.Node, whole bool) {
	in := &meteredReader{}
	in.limit = in.allocated() + maxAllocated
	for size := len(source); ; {
		in.rest = source[:size]
		root, err := html.ParseWithOptions(in, html.ParseOptionEnableScripting(false))
		if err == nil {
			return root, size == len(source) && in.rest == ""
		}
		// It refuses elements nested more than 512 deep: stop short of those.
		size = max(size-len(in.rest)-chunk, 0)
	}
}

// A meteredReader ends early once the process has allocated up to a limit. A
// worker does nothing else meanwhile.
type meteredReader struct {
	rest   string
	limit  uint64
	sample [1]metrics.Sample
}

func (m *meteredReader) allocated() uint64 {
	m.sample[0].Name = "/gc/heap/allocs:bytes"
	metrics.Read(m.sample[:])
	return m.sample[0].Value.Uint64()
}

func (m *meteredReader) Read(p []byte) (int, error) {
	if m.rest == "" || m.allocated() > m.limit {
		return 0, io.EOF
	}
	n := copy(p, m.rest[:min(len(m.rest), chunk)])
	m.rest = m.rest[n:]
	return n, nil
}
