package bench

import (
	"bytes"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"chiusa/internal/testenv"
)

// BenchmarkExtract reports the CPU time of a card, parent and worker together,
// from reading the file to printing the JSON.
func BenchmarkExtract(b *testing.B) {
	testenv.Program(b, "python3")
	dir, binary := b.TempDir(), testenv.Binary(b)
	if output, err := exec.Command("testdata/mail-corpus", dir).CombinedOutput(); err != nil {
		b.Fatalf("making the corpus: %v\n%s", err, output)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "cur", "*"))
	var cpu time.Duration
	for b.Loop() {
		command := exec.Command(binary, append([]string{"extract"}, files...)...)
		cards, err := command.Output()
		if err != nil || bytes.Count(cards, []byte("\n")) != len(files) || bytes.Contains(cards, []byte(`"unreadable"`)) {
			b.Fatalf("not every message got a card: %v", err)
		}
		cpu += command.ProcessState.UserTime() + command.ProcessState.SystemTime()
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(float64(cpu.Microseconds())/float64(b.N*len(files)), "cpu-µs/message")
}
