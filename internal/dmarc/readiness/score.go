package readiness

import (
	"fmt"
	"math"
)

// A Score is how ready a domain is, out of 100.
type Score struct {
	// Exact is what the guardrail compares. Rounded is only for show.
	Exact   float64 `json:"exact"`
	Rounded int     `json:"rounded"`
	Terms   []Term  `json:"terms"`
}

// A Term is one part of the score.
type Term struct {
	Name   string  `json:"name"`
	Label  string  `json:"label"`
	Points float64 `json:"points"`
	Of     float64 `json:"of"`
	Basis  string  `json:"basis"`
}

// Score scores the dossier. A share of nothing earns nothing.
func (d Dossier) Score() Score {
	sources, known := int64(d.Sources), int64(d.Sources-d.UnknownSources)
	s := Score{Terms: []Term{
		share("alignment", "Aligned mail", 40, d.Aligned, d.Messages, "%d of %d messages"),
		either("dkim", "Main sources sign with DKIM", 15, d.MainSourcesSign),
		either("spf", "SPF is valid, within 10 look-ups", 15, d.SPFValid),
		share("days", "Days observed", 10, int64(d.DaysObserved), fullDays, "%d days, %d needed"),
		share("sources", "Sources that are not unknown", 10, known, sources, "%d of %d sources"),
		share("spoofing", "Mail that is not likely spoofed", 10, d.Messages-d.Spoofed, d.Messages, "%d of %d messages"),
	}}
	for _, term := range s.Terms {
		s.Exact += term.Points
	}
	// A sum that is 90 on paper must not fall short by a rounding error.
	s.Exact = math.Round(s.Exact*1e9) / 1e9
	s.Rounded = int(math.RoundToEven(s.Exact))
	return s
}

func share(name, label string, of float64, part, whole int64, basis string) Term {
	t := Term{Name: name, Label: label, Of: of, Basis: fmt.Sprintf(basis, part, whole)}
	if whole > 0 {
		t.Points = of * min(max(float64(part)/float64(whole), 0), 1)
	}
	return t
}

func either(name, label string, of float64, earned bool) Term {
	if earned {
		return Term{name, label, of, of, "yes"}
	}
	return Term{name, label, 0, of, "no"}
}

// Percent words a share, rounded down so that a miss never reads as a pass.
func Percent(part, whole int64) string {
	if whole <= 0 {
		return "-"
	}
	return fmt.Sprintf("%g%%", math.Floor(1000*float64(part)/float64(whole))/10)
}
