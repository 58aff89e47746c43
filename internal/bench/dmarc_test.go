package bench

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"chiusa/internal/dmarc/sample"
	"chiusa/internal/testenv"
)

func BenchmarkDMARCLargeReport(b *testing.B)  { benchmarkDMARC(b, 1, 100_000) }
func BenchmarkDMARCSmallReports(b *testing.B) { benchmarkDMARC(b, 2000, 3) }

// benchmarkDMARC times parsing and durably storing reports, in the sandbox,
// beside dmarc-cat printing them. dmarc-cat reads one file a run, and -N stops
// it looking up addresses.
func benchmarkDMARC(b *testing.B, reports, records int) {
	peer, binary, folder := testenv.Program(b, "dmarc-cat"), testenv.Binary(b), b.TempDir()
	var files []string
	for i := range reports {
		r := sample.Report{Org: fmt.Sprintf("r%d.example", i), Domain: "example.org", Day: time.Now().AddDate(0, 0, -i%30)}
		for j := range records {
			row := sample.Row{IP: fmt.Sprintf("10.%d.%d.%d", j>>16, j>>8&255, j&255), Count: 1 + j%9, SPF: j%3 > 0}
			if j%5 > 0 {
				row.Selector = fmt.Sprint("s", j%7)
			}
			r.Rows = append(r.Rows, row)
		}
		files = append(files, r.FileName())
		if err := os.WriteFile(filepath.Join(folder, r.FileName()), r.XML(), 0o600); err != nil {
			b.Fatal(err)
		}
	}
	timed := func(want, program string, args ...string) time.Duration {
		command := exec.Command(program, args...)
		command.Dir, command.Env = folder, []string{"CHIUSA_DNS=" + testenv.NoDNS}
		start := time.Now()
		output, err := command.CombinedOutput()
		if err != nil || !bytes.Contains(output, []byte(want)) {
			b.Fatalf("%s: %v\n%.500s", program, err, output)
		}
		return time.Since(start)
	}
	var ours, theirs time.Duration
	for b.Loop() {
		data := "--data=" + b.TempDir()
		timed("Watching", binary, data, "dmarc", "add", "example.org", "--offline")
		ours += timed(fmt.Sprint(reports, " added"), binary, data, "dmarc", "import", ".")
		for _, file := range files {
			theirs += timed(fmt.Sprintf("Reports(%d)", records), peer, "-N", file)
		}
	}
	b.ReportMetric(ours.Seconds()/float64(b.N), "chiusa-s")
	b.ReportMetric(theirs.Seconds()/float64(b.N), "dmarc-cat-s")
	b.ReportMetric(theirs.Seconds()/ours.Seconds(), "times-faster")
}
