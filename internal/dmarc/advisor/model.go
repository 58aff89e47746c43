package advisor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"chiusa/internal/dmarc/policy"
	"chiusa/internal/dmarc/readiness"
	"chiusa/internal/dmarc/report"
	"chiusa/internal/llm"
)

const instructions = `You advise the owner of a mail domain who is moving its DMARC policy towards reject, one rung at a time.
The dossier sums 30 days of aggregate reports. Choose the published rung to stay, or the next rung to step up.
Stay if anything suggests that legitimate mail would be lost.
Answer with one JSON object: "policy" (none, quarantine or reject), "percent", and "reason" (one sentence, with no DNS record in it).`

const answerSchema = `{"type":"object","additionalProperties":false,"required":["policy","percent","reason"],"properties":{
"policy":{"type":"string","enum":["none","quarantine","reject"]},"percent":{"type":"integer"},"reason":{"type":"string"}}}`

// Chain returns the models as providers: Anthropic's first, and otherwise in
// the order given.
func Chain(models []llm.Config) []Provider {
	place := func(c llm.Config) int { return slices.Index([]llm.API{llm.Anthropic, llm.OpenAI}, c.API) }
	models = slices.Clone(models)
	slices.SortStableFunc(models, func(a, b llm.Config) int { return cmp.Compare(place(a), place(b)) })
	chain := make([]Provider, len(models))
	for i, config := range models {
		chain[i] = Provider{Name(config), func(ctx context.Context, d readiness.Dossier) (Opinion, error) { return ask(ctx, config, d) }}
	}
	return chain
}

// Name names a model in advice and in the chain.
func Name(c llm.Config) string { return string(c.API) + "/" + c.Model }

func ask(ctx context.Context, config llm.Config, d readiness.Dossier) (Opinion, error) {
	client, err := llm.New(config)
	if err != nil {
		return Opinion{}, err
	}
	next, _ := d.Published.Next()
	prompt := fmt.Sprintf("Dossier: %s\nScore: %.1f of 100\nPublished rung: %s\nNext rung: %s\n", canonical(d), d.Score().Exact, d.Published, next)
	for _, blocker := range readiness.Guardrail(d, next) {
		prompt += "The next rung is not allowed: " + blocker.Reason + "\n"
	}
	var answer struct {
		Policy  policy.Policy
		Percent int
		Reason  string
	}
	if err := client.Decode(ctx, llm.Request{System: instructions, Prompt: prompt, Schema: []byte(answerSchema)}, &answer); err != nil {
		return Opinion{}, err
	}
	// Words are not checked by the guardrail, so they may not offer a record of their own.
	reason := report.Clean(answer.Reason)
	if reason == "" || strings.Contains(strings.ToLower(reason), "dmarc1") ||
		!slices.Contains([]policy.Policy{policy.None, policy.Quarantine, policy.Reject}, answer.Policy) {
		return Opinion{}, llm.ErrBadAnswer
	}
	return Opinion{policy.NewRung(answer.Policy, answer.Percent, false), reason}, nil
}
