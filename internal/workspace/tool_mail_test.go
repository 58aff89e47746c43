package workspace

import "testing"

func TestASearchThatFindsNothingTaints(t *testing.T) {
	ctx, f := t.Context(), newFixture(t)
	runtime := f.agent(NewKey{Name: "runtime", Runtime: true})
	wantTaint := func(want bool, all ...MailListArgs) {
		t.Helper()
		for _, args := range all {
			agent := f.inNewSession(runtime)
			found := must(agent.MailList(ctx, args))(t).Messages
			if tainted := must(agent.WikiBoot(ctx, struct{}{}))(t).Tainted; len(found) > 0 || tainted != want {
				t.Errorf("%+v found %d; tainted: %t, want %t", args, len(found), tainted, want)
			}
		}
	}
	searches := []MailListArgs{{Query: "banana"}, {From: "@other.example"}, {Thread: "t_01"}, {Cursor: "c_1_1"}, {Query: "banana", Unhandled: true}}
	wantTaint(false, append(searches, MailListArgs{})...)

	id := f.deliver("eve@example.org", "Hello", "Apple.").ID
	wantTaint(true, searches...)
	wantTaint(false, MailListArgs{Since: "2099-01-01"}, MailListArgs{Since: "2099-01-01", Query: "apple"})

	must(f.inNewSession(runtime).MailDone(ctx, MessageArgs{id}))(t)
	wantTaint(false, MailListArgs{Unhandled: true}, MailListArgs{Unhandled: true, Query: "apple"})
}
