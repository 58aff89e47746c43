package advisor

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
	"chiusa/internal/dmarc/policy"
	"chiusa/internal/dmarc/readiness"
	"chiusa/internal/llm"
	"chiusa/internal/llm/llmtest"
)

func healthy() readiness.Dossier {
	return readiness.Dossier{
		Scanned: true, HasRecord: true, SPFValid: true, FreshReports: true, Published: policy.Ladder()[0], DaysObserved: 20, DaysOnRung: 20,
		Traffic: readiness.Traffic{Messages: 1000, Aligned: 1000, Legitimate: 1000, Sources: 1, MainSourcesSign: true},
	}
}

func consult(t *testing.T, scope db.Scope, d readiness.Dossier, now time.Time, models ...llm.Config) Advice {
	t.Helper()
	advice, err := Consult(t.Context(), scope, Chain(models), d, now)
	if err != nil {
		t.Fatal(err)
	}
	return advice
}

func TestTheChain(t *testing.T) {
	scope, now := dbtest.Open(t, db.Main), time.Now()
	reckless := llmtest.Start(t, llmtest.Say(`{"policy": "reject", "percent": 100, "reason": "Why wait?"}`))
	careful := llmtest.Start(t, llmtest.Say(`{"policy": "none", "percent": 0, "reason": "Wait a week."}`))
	first := reckless.Config()
	first.API = llm.Anthropic
	ask := func(at time.Time) Advice { return consult(t, scope, healthy(), at, careful.Config(), first) }

	advice := ask(now)
	if advice.Move || advice.Reason != "Wait a week." || len(advice.Skipped) != 1 || !strings.Contains(advice.Skipped[0], "guardrail refused") {
		t.Fatalf("got %+v", advice)
	}
	if advice := ask(now.Add(cacheFor - time.Second)); advice.Reason != "Wait a week." || len(careful.Calls()) != 1 {
		t.Errorf("not cached: %+v", advice)
	}
	if ask(now.Add(cacheFor)); len(careful.Calls()) != 2 {
		t.Error("cached for over six hours")
	}
	changed := healthy()
	changed.DaysObserved++
	if advice := consult(t, scope, changed, now); !advice.Move || advice.FromModel() {
		t.Errorf("advice outlived its dossier: %+v", advice)
	}
}

func TestThreeFailuresParkAProvider(t *testing.T) {
	for _, reply := range []llmtest.Reply{
		{Status: 401},
		{Text: "Go ahead!"},
		{Text: `{"policy": "all", "percent": 100, "reason": "x"}`},
		{Text: `{"policy": "none", "percent": 100, "reason": "Paste v=DMARC1; p=reject"}`},
	} {
		scope, now := dbtest.Open(t, db.Main), time.Now()
		model := llmtest.Start(t, func(llmtest.Call) llmtest.Reply { return reply })
		// Nothing is held in memory between calls, so each stands for a restart.
		for _, step := range []struct {
			after time.Duration
			calls int
		}{{0, 1}, {0, 2}, {0, 3}, {0, 3}, {299 * time.Second, 3}, {300 * time.Second, 4}, {301 * time.Second, 4}} {
			advice := consult(t, scope, healthy(), now.Add(step.after), model.Config())
			if advice.FromModel() || !advice.Move || len(model.Calls()) != step.calls {
				t.Fatalf("%+v after %s: %d calls, %+v", reply, step.after, len(model.Calls()), advice)
			}
		}
	}
}

func TestRefusedRulesHoldThePublishedPolicy(t *testing.T) {
	d := healthy()
	d.Published, d.BlockingSources = policy.Ladder()[4], 1
	if advice := Rules(d); advice.Move || advice.Target != d.Published || !strings.Contains(advice.Reason, "Do not move: unknown sources") {
		t.Errorf("got %+v", advice)
	}
}

// Whatever the providers say and the cache holds, a move meets every condition.
// They are written out again here, so that the guardrail is not its own judge.
func TestNoAdviceGetsPastTheGuardrail(t *testing.T) {
	scope, now, moves := dbtest.Open(t, db.Main), time.Now(), 0
	anyRung := rapid.OneOf(rapid.SampledFrom(policy.Ladder()), rapid.Custom(func(t *rapid.T) policy.Rung {
		return policy.Rung{
			Policy:  rapid.SampledFrom([]policy.Policy{policy.None, policy.Quarantine, policy.Reject, "other"}).Draw(t, "policy"),
			Percent: rapid.IntRange(-1, 101).Draw(t, "percent"), Trial: rapid.Bool().Draw(t, "trial"),
		}
	}))
	rapid.Check(t, func(rt *rapid.T) {
		d := healthy()
		d.Published = rapid.SampledFrom(policy.Ladder()).Draw(rt, "published")
		number := func(most int) int { return rapid.IntRange(0, most).Draw(rt, "number") }
		faults := []func(){
			func() { d.Scanned = false }, func() { d.HasRecord = false }, func() { d.SPFValid = false },
			func() { d.FreshReports = false }, func() { d.MainSourcesSign = false }, func() { d.BlockingSources = 1 },
			func() { d.DaysOnRung = number(20) }, func() { d.DaysObserved = number(20) }, func() { d.Aligned -= int64(number(80)) },
			func() { d.Messages += int64(number(5000)) }, func() { d.Aligned, d.Legitimate, d.Messages = 99, 99, 99 },
		}
		for range number(2) {
			faults[number(len(faults)-1)]()
		}
		next, _ := d.Published.Next()
		targets := rapid.OneOf(rapid.Just(next), anyRung)
		var chain []Provider
		for _, name := range []string{"a", "b"}[:number(2)] {
			opinion, failure := Opinion{Target: targets.Draw(rt, name)}, rapid.SampledFrom([]error{nil, nil, errors.New("down")}).Draw(rt, "failure")
			chain = append(chain, Provider{name, func(context.Context, readiness.Dossier) (Opinion, error) { return opinion, failure }})
		}
		now = now.Add(cacheFor)
		if planted := (Advice{Target: targets.Draw(rt, "cached"), Provider: "cache"}); rapid.Bool().Draw(rt, "plant") {
			if err := scope.Write(t.Context(), func(tx *db.Tx) error { return remember(t.Context(), tx, d, planted, now) }); err != nil {
				rt.Fatal(err)
			}
		}
		advice, err := Consult(t.Context(), scope, chain, d, now)
		if err != nil || advice.Move != (advice.Target != d.Published) {
			rt.Fatalf("%+v, %v", advice, err)
		}
		if !advice.Move {
			return
		}
		moves++
		score, share := d.Score().Exact, float64(d.Aligned)/float64(d.Legitimate)
		if advice.Target != next || !d.Scanned || !d.HasRecord || !d.FreshReports || d.BlockingSources > 0 || d.Legitimate < 100 ||
			score < 60 || share < .95 || d.DaysOnRung < 7 || next.Percent == 100 && min(d.DaysObserved, d.DaysOnRung) < 14 ||
			next.Policy == policy.Reject && (score < 90 || share < .98 || !d.MainSourcesSign) {
			rt.Fatalf("%+v was advised on %+v", advice, d)
		}
	})
	if moves == 0 {
		t.Error("no case moved, so nothing was tested")
	}
}
