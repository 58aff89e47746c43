package bench

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"chiusa/extractor"
	"chiusa/extractor/facts"
	"chiusa/internal/content"
	"chiusa/internal/testenv"
)

// BenchmarkRules runs the facts and content rules over the text of 4,150
// legitimate messages, and counts the cards that get a high-severity flag.
func BenchmarkRules(b *testing.B) {
	testenv.Program(b, "python3")
	dir := b.TempDir()
	if output, err := exec.Command("testdata/mail-corpus", dir, "4150").CombinedOutput(); err != nil {
		b.Fatalf("making the corpus: %v\n%s", err, output)
	}
	files, _ := filepath.Glob(filepath.Join(dir, "cur", "*"))
	messages := make([]extractor.Message, len(files))
	for i, file := range files {
		var err error
		if messages[i].Raw, err = os.ReadFile(file); err != nil {
			b.Fatal(err)
		}
	}
	pool := extractor.NewPool(extractor.Options{})
	defer pool.Close()
	results, err := pool.Backfill(b.Context(), messages)
	if err != nil || len(results) == 0 {
		b.Fatalf("%d cards: %v", len(results), err)
	}

	var worst [content.High + 1]float64
	inputs := make([]facts.Message, len(results))
	for i, r := range results {
		severity := content.None
		for _, flag := range r.Card.Flags {
			severity = max(severity, flag.Severity)
		}
		worst[severity]++
		inputs[i] = facts.Message{Subject: r.Card.Subject, Text: r.CardText(), Date: r.Card.Date, Bulk: r.Card.Kind == extractor.KindList}
	}
	for b.Loop() {
		for i := range results {
			facts.Find(inputs[i])
			content.Scan(results[i].Text)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Microseconds())/float64(b.N*len(results)), "µs/message")
	b.ReportMetric(worst[content.High], "high-cards")
	b.ReportMetric(worst[content.Medium], "medium-cards")
}
