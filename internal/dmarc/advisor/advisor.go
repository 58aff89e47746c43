// Package advisor says whether a domain should take its next step. It asks the
// configured models in turn and then the rules, and passes every answer through
// readiness.Guardrail, so a model can hold a domain back but never hurry it.
package advisor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"chiusa/internal/db"
	"chiusa/internal/dmarc/policy"
	"chiusa/internal/dmarc/readiness"
)

const (
	cacheFor     = 6 * time.Hour
	parkAfter    = 3 // failures in a row
	parkFor      = 300 * time.Second
	rulesAdvisor = "rules"
)

// Advice is a step that the guardrail allows, or staying put.
type Advice struct {
	Move   bool        `json:"move"`
	Target policy.Rung `json:"target"`
	// Reason is a model's own words, unless Provider is "rules".
	Reason   string `json:"reason"`
	Provider string `json:"provider"`
	// Skipped says why providers earlier in the chain gave no advice.
	Skipped []string `json:"skipped,omitempty"`
}

// FromModel reports whether a model gave the advice.
func (a Advice) FromModel() bool { return a.Provider != rulesAdvisor }

// An Opinion is advice that has not been checked.
type Opinion struct {
	Target policy.Rung
	Reason string
}

// A Provider is one link of the chain.
type Provider struct {
	Name string
	Ask  func(context.Context, readiness.Dossier) (Opinion, error)
}

// vet is the only way from an Opinion to Advice.
func vet(d readiness.Dossier, provider string, o Opinion) (Advice, error) {
	blockers := readiness.Guardrail(d, o.Target)
	if len(blockers) == 0 {
		return Advice{Move: o.Target != d.Published, Target: o.Target, Reason: o.Reason, Provider: provider}, nil
	}
	reasons := make([]string, len(blockers))
	for i, b := range blockers {
		reasons[i] = b.Reason
	}
	return Advice{}, errors.New(strings.Join(reasons, ". Also, "))
}

// Rules advises the next rung whenever the guardrail allows it.
func Rules(d readiness.Dossier) Advice {
	opinion := Opinion{d.Published, "The domain is at the top of the ladder."}
	if next, exists := d.Published.Next(); exists {
		opinion = Opinion{next, fmt.Sprintf("Every condition for %s is met.", next)}
	}
	advice, err := vet(d, rulesAdvisor, opinion)
	if err != nil {
		return Advice{Target: d.Published, Reason: fmt.Sprintf("Do not move: %v.", err), Provider: rulesAdvisor}
	}
	return advice
}

// Current returns a model's recent advice on this very dossier, checked afresh,
// or else that of the rules. It asks nobody.
func Current(ctx context.Context, q db.Querier, d readiness.Dossier, now time.Time) (Advice, error) {
	cached, err := db.One(ctx, q, func(row db.Row) (a Advice, err error) {
		err = row.Scan(&a.Provider, db.JSON(&a.Target), &a.Reason)
		return a, err
	}, `SELECT provider, target, reason FROM dmarc_advice WHERE workspace = $1 AND dossier = $2 AND given_at > $3`,
		digest(d), now.Add(-cacheFor))
	if errors.Is(err, db.ErrNotFound) {
		return Rules(d), nil
	} else if err != nil {
		return Advice{}, err
	}
	if advice, refused := vet(d, cached.Provider, Opinion{cached.Target, cached.Reason}); refused == nil {
		return advice, nil
	}
	return Rules(d), nil
}

// Consult is Current, but asks the chain if no model's advice stands. Only
// storage or the context can make it fail.
func Consult(ctx context.Context, scope db.Scope, chain []Provider, d readiness.Dossier, now time.Time) (Advice, error) {
	fallback, err := Current(ctx, scope, d, now)
	if err != nil || fallback.FromModel() {
		return fallback, err
	}
	var skipped []string
	for _, provider := range chain {
		parked, err := db.Value[bool](ctx, scope, `SELECT COUNT(*) > 0 FROM dmarc_providers
			WHERE workspace = $1 AND name = $2 AND failures >= $3 AND failed_at > $4`, provider.Name, parkAfter, now.Add(-parkFor))
		if err != nil {
			return Advice{}, err
		}
		if parked {
			skipped = append(skipped, fmt.Sprintf("%s: parked for %.0f seconds after %d failures", provider.Name, parkFor.Seconds(), parkAfter))
			continue
		}
		advice, failure := provider.advise(ctx, d)
		if failure == nil {
			advice.Skipped = skipped
			return advice, scope.Write(ctx, func(tx *db.Tx) error { return remember(ctx, tx, d, advice, now) })
		}
		skipped = append(skipped, fmt.Sprintf("%s: %v", provider.Name, failure))
		if err := scope.Write(ctx, func(tx *db.Tx) error {
			return tx.Exec(ctx, `INSERT INTO dmarc_providers (workspace, name, failures, failed_at) VALUES ($1, $2, 1, $3)
				ON CONFLICT (workspace, name) DO UPDATE SET failures = dmarc_providers.failures + 1, failed_at = $3`, provider.Name, now)
		}); err != nil {
			return Advice{}, err
		}
	}
	fallback.Skipped = skipped
	return fallback, nil
}

func (p Provider) advise(ctx context.Context, d readiness.Dossier) (Advice, error) {
	opinion, err := p.Ask(ctx, d)
	if err != nil {
		return Advice{}, err
	}
	advice, err := vet(d, p.Name, opinion)
	if err != nil {
		return Advice{}, fmt.Errorf("the guardrail refused its advice: %w", err)
	}
	return advice, nil
}

func remember(ctx context.Context, tx *db.Tx, d readiness.Dossier, a Advice, now time.Time) error {
	if err := tx.Exec(ctx, `DELETE FROM dmarc_providers WHERE workspace = $1 AND name = $2`, a.Provider); err != nil {
		return err
	}
	if err := tx.Exec(ctx, `DELETE FROM dmarc_advice WHERE workspace = $1 AND (dossier = $2 OR given_at <= $3)`,
		digest(d), now.Add(-cacheFor)); err != nil {
		return err
	}
	return tx.Exec(ctx, `INSERT INTO dmarc_advice (workspace, dossier, provider, target, reason, given_at) VALUES ($1, $2, $3, $4, $5, $6)`,
		digest(d), a.Provider, db.JSON(a.Target), a.Reason, now)
}

// Forget drops cached advice and failures, for when the chain changes.
func Forget(ctx context.Context, tx *db.Tx) error {
	if err := tx.Exec(ctx, `DELETE FROM dmarc_advice WHERE workspace = $1`); err != nil {
		return err
	}
	return tx.Exec(ctx, `DELETE FROM dmarc_providers WHERE workspace = $1`)
}

// canonical encodes a dossier one way only: a struct's fields keep their order.
func canonical(d readiness.Dossier) []byte {
	data, _ := json.Marshal(d) // integers, booleans and strings cannot fail
	return data
}

func digest(d readiness.Dossier) string {
	sum := sha256.Sum256(canonical(d))
	return hex.EncodeToString(sum[:])
}
