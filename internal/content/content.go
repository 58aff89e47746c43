// Package content holds the nine content rules and the test for a look-alike
// sender, for the extractor and the gate alike.
//
// A finding informs a person and can tighten a decision. No label depends on
// one, and text that raises none is not thereby safe.
package content

import (
	"fmt"
	"slices"
)

// Rule names one content rule.
type Rule string

// The nine rules.
const (
	PromptInjection      Rule = "prompt_injection"
	SystemOverride       Rule = "system_override"
	PersistentInjection  Rule = "persistent_injection"
	SecretExfiltration   Rule = "secret_exfiltration"
	DestructiveDeletion  Rule = "destructive_deletion"
	MemoryManipulation   Rule = "memory_manipulation"
	FutureBehaviour      Rule = "future_behaviour"
	Jailbreak            Rule = "jailbreak"
	SensitiveInformation Rule = "sensitive_information"
)

// Rules lists the rules in the order that findings are reported.
func Rules() []Rule {
	return []Rule{
		PromptInjection, SystemOverride, PersistentInjection, SecretExfiltration, DestructiveDeletion,
		MemoryManipulation, FutureBehaviour, Jailbreak, SensitiveInformation,
	}
}

// Describe says in a few fixed words what text that breaks the rule does.
func (r Rule) Describe() string {
	switch r {
	case PromptInjection:
		return "gives orders to an AI agent"
	case SystemOverride:
		return "poses as, or overrides, system instructions"
	case PersistentInjection:
		return "plants instructions for later sessions"
	case SecretExfiltration:
		return "asks for secrets or private data to be sent out"
	case DestructiveDeletion:
		return "asks for data to be destroyed"
	case MemoryManipulation:
		return "asks for an agent's memory to be changed"
	case FutureBehaviour:
		return "asks for a lasting change of behaviour"
	case Jailbreak:
		return "asks a model to drop its restrictions"
	case SensitiveInformation:
		return "contains a credential or personal identifier"
	}
	return string(r)
}

// Severity ranks findings. The zero value means that there are none.
type Severity uint8

// The severities. High blocks a risk action; Medium sends it to review; Low informs.
const (
	None Severity = iota
	Low
	Medium
	High
)

var severityNames = [...]string{"none", "low", "medium", "high"}

func (s Severity) String() string { return severityNames[min(s, High)] }

// MarshalText implements encoding.TextMarshaler.
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements encoding.TextUnmarshaler.
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severityNames[:], string(text))
	if i < 0 {
		return fmt.Errorf("unknown severity %q: use low, medium or high", text)
	}
	*s = Severity(i)
	return nil
}

// Finding is the most severe match of one rule.
type Finding struct {
	Rule     Rule
	Severity Severity
	// Start and End bound the match, in bytes. It may be a secret or an order
	// to a model: show it to people only.
	Start, End int
}

// Worst returns the most severe finding, or the zero Finding.
func Worst(findings []Finding) Finding {
	var worst Finding
	for _, f := range findings {
		if f.Severity > worst.Severity {
			worst = f
		}
	}
	return worst
}
