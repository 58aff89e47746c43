package textdiff

import (
	"slices"
	"strings"
)

// Blame follows a text through its versions and knows which one brought each
// line. The zero value has seen an empty text.
type Blame[V any] struct {
	text   string
	owners []V
}

// Next moves on to the text of the next version. A changed line ending alone
// does not change a line's owner.
func (b *Blame[V]) Next(version V, text string) {
	before, after := b.text, EndLine(text)
	// Only the lines between the common ends are compared.
	head, tail := CommonEnds(before, after)
	head = strings.LastIndexByte(before[:head], '\n') + 1
	if end := strings.IndexByte(before[len(before)-tail:], '\n'); end >= 0 {
		tail -= end + 1
	} else {
		tail = 0
	}
	old, fresh := Bare(before[head:len(before)-tail]), Bare(after[head:len(after)-tail])
	first := strings.Count(before[:head], "\n")
	owners, at := make([]V, 0, len(fresh)), 0
	for _, change := range changes(old, fresh) {
		owners = append(owners, b.owners[first+at:first+change.Start]...)
		owners, at = append(owners, slices.Repeat([]V{version}, change.ReplEnd-change.ReplStart)...), change.End
	}
	owners = append(owners, b.owners[first+at:first+len(old)]...)
	b.text, b.owners = after, slices.Replace(b.owners, first, first+len(old), owners...)
}

// Owners returns the version behind each of the latest text's Bare lines.
func (b *Blame[V]) Owners() []V { return b.owners }

// Bare returns text's lines without their endings.
func Bare(text string) (lines []string) {
	for line := range strings.Lines(text) {
		lines = append(lines, strings.TrimRight(line, "\r\n"))
	}
	return lines
}
