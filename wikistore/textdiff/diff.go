// Package textdiff compares, merges and attributes the lines of texts.
//
// go-udiff finds the differences. It gives up on a long diff, which is therefore
// cut into short ones first, and it has no blame and no merge that marks conflicts.
package textdiff

import (
	"slices"
	"strings"
)

// Op says what a change does to a line.
type Op string

// The ops, as a unified diff marks them.
const (
	Keep   Op = " "
	Remove Op = "-"
	Add    Op = "+"
)

// Line is one line of a Diff, with its line ending.
type Line struct {
	Op   Op     `json:"op"`
	Text string `json:"text"`
	// Hunk numbers the changes from 1; it is 0 on a kept line.
	Hunk int `json:"hunk,omitempty"`
}

// Diff is every line of two texts, in order.
type Diff struct {
	Lines []Line `json:"lines"`
	Hunks int    `json:"hunks"`
}

// Compare returns the change from before to after. Each paragraph of new text
// is a hunk of its own, so that part of a new page can be chosen.
func Compare(before, after string) Diff {
	a, b := split(before), split(after)
	var diff Diff
	emit := func(op Op, hunk int, lines ...string) {
		for _, line := range lines {
			diff.Lines = append(diff.Lines, Line{op, line, hunk})
		}
	}
	at := 0
	for _, change := range changes(a, b) {
		emit(Keep, 0, a[at:change.Start]...)
		diff.Hunks++
		emit(Remove, diff.Hunks, a[change.Start:change.End]...)
		hasText, afterBlank := false, false
		for _, line := range b[change.ReplStart:change.ReplEnd] {
			blank := strings.TrimSpace(line) == ""
			if hasText && afterBlank && !blank {
				diff.Hunks++
			}
			hasText, afterBlank = hasText || !blank, blank
			emit(Add, diff.Hunks, line)
		}
		at = change.End
	}
	emit(Keep, 0, a[at:]...)
	return diff
}

// Apply returns the first text with only the chosen hunks made.
func (d Diff) Apply(hunks []int) string {
	chosen := map[int]bool{}
	for _, hunk := range hunks {
		chosen[hunk] = true
	}
	var text strings.Builder
	for _, line := range d.Lines {
		if line.Op == Keep || (line.Op == Add) == chosen[line.Hunk] {
			text.WriteString(line.Text)
		}
	}
	return text.String()
}

// String writes each line after its op.
func (d Diff) String() string {
	var text strings.Builder
	for _, line := range d.Lines {
		text.WriteString(string(line.Op) + line.Text)
	}
	return text.String()
}

// split ends the last line too, so that adding after it does not change it.
func split(text string) []string { return slices.Collect(strings.Lines(EndLine(text))) }

// Newline returns the line ending that text uses.
func Newline(text string) string {
	if end := strings.IndexByte(text, '\n'); end > 0 && text[end-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}

// EndLine ends text's last line, if it has one that is open.
func EndLine(text string) string {
	if text == "" || strings.HasSuffix(text, "\n") {
		return text
	}
	return text + Newline(text)
}

// MatchNewlines gives text the line ending of model. Browsers send CRLF
// whatever they were given, which would otherwise change every line.
func MatchNewlines(text, model string) string {
	return strings.ReplaceAll(strings.ReplaceAll(text, "\r\n", "\n"), "\n", Newline(model))
}

// CommonEnds returns how many bytes a and b share at the start, and then at the end.
func CommonEnds[T string | []byte](a, b T) (head, tail int) {
	limit := min(len(a), len(b))
	for _, step := range [...]int{512, 1} {
		for head+step <= limit && string(a[head:head+step]) == string(b[head:head+step]) {
			head += step
		}
	}
	for _, step := range [...]int{512, 1} {
		for head+tail+step <= limit && string(a[len(a)-tail-step:len(a)-tail]) == string(b[len(b)-tail-step:len(b)-tail]) {
			tail += step
		}
	}
	return head, tail
}
