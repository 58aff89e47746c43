package workspace

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"chiusa/gate"
	"chiusa/internal/auth"
	"chiusa/internal/outbox"
)

func TestForgettingLeavesNoBytes(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	const sender, subject = "quixby@zanzibar.example", "Marmalade xylophones"
	triage := f.agent(NewKey{Name: "triage"})
	kept := f.answer(triage, f.deliver("bea@example.net", "Lunch", "Thursday?").ID, "Yes.")
	var theirs []ItemView
	for i := range 12 {
		message := f.deliver(sender, subject, fmt.Sprintf("Please confirm %d kumquats by Friday.", i))
		theirs = append(theirs, f.answer(triage, message.ID, "The kumquats are confirmed."))
	}
	noError(t, f.owner.Reject(ctx, theirs[0].ID, "no kumquats"))
	call := must(triage.Check(ctx, gate.Bash("git push")))(t).ID
	inFiles := func() (found []string) {
		for _, name := range must(filepath.Glob(filepath.Join(f.in.options.Dir, "*.db*")))(t) {
			content := must(os.ReadFile(name))(t)
			for _, word := range []string{"quixby", "zanzibar", "xylophones", "kumquats"} {
				if bytes.Contains(content, []byte(word)) {
					found = append(found, filepath.Base(name)+":"+word)
				}
			}
		}
		return found
	}

	plan := must(f.owner.Forget(ctx, " Quixby@Zanzibar.example", false))(t)
	if plan.Messages != 12 || plan.Drafts != 12 || len(plan.Cancelled) != 11 || len(plan.Kept) != 1 || must(f.owner.Status(ctx))(t).Messages != 13 {
		t.Fatalf("the dry run: %+v", plan)
	}
	if f.in.options.DatabaseURL == "" && len(inFiles()) == 0 {
		t.Fatal("the search would not see what is left")
	}
	must(f.owner.Forget(ctx, sender, true))(t)
	noError(t, f.owner.Reject(ctx, call, ""))
	if again := must(f.owner.Forget(ctx, "@zanzibar.example", true))(t); again.Items != 1 || again.Drafts+again.Messages+len(again.Kept) != 0 {
		t.Errorf("the second time: %+v", again)
	}

	if found := inFiles(); found != nil {
		t.Errorf("the files hold %v", found)
	}
	view := must(f.owner.Item(ctx, theirs[0].ID))(t)
	if shown := string(must(json.Marshal(view))(t)); view.Draft.Subject != outbox.Erased || strings.Contains(shown, "kumquats") || strings.Contains(shown, "quixby") {
		t.Errorf("the item shows %s", shown)
	}
	if f.owner.Reopen(ctx, theirs[0].ID) == nil {
		t.Error("an erased draft waits again")
	}
	if waiting := f.waiting(); len(waiting) != 1 || waiting[0].ID != kept.ID || must(f.owner.Status(ctx))(t).Messages != 1 {
		t.Errorf("left %+v", waiting)
	}
	must(f.owner.Verify(ctx))(t)
	_, err := (&Person{w: f.owner.w, name: "rea", role: auth.Reviewer}).Forget(ctx, "bea@example.net", true)
	wantRefusalSaying(t, err, Forbidden, "admin")
}
