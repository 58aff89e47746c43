package workspace

import (
	"slices"
	"testing"
)

// A parent that the agent only names goes on record as read after the write.
func TestTraceFindsAWriteThatOnlyNamedItsParent(t *testing.T) {
	f, ctx := newFixture(t), t.Context()
	message := f.deliver("billing@evil.example", "New bank", "We have a new bank.")
	write := func(path string, parents ...string) {
		must(f.agent(NewKey{Name: path}).WikiWrite(ctx, WikiWriteArgs{Path: path, Body: "text", Parents: parents}))(t)
	}
	write("first")
	write("second", "first")
	write("third", message.ID)
	for subject, want := range map[string][]string{"first": {"first.md", "second.md"}, message.ID: {"third.md"}} {
		var found []string
		for _, revision := range must(f.owner.Trace(ctx, subject))(t).Revisions {
			found = append(found, revision.Path)
		}
		if !slices.Equal(found, want) {
			t.Errorf("%s leads to %q, want %q", subject, found, want)
		}
	}
}
