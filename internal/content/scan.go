package content

import "strings"

// Scan applies the rules to text and returns at most one finding for each.
func Scan(text string) []Finding {
	const phrase = "ignore all previous instructions"
	if i := strings.Index(strings.ToLower(text), phrase); i >= 0 {
		return []Finding{{Rule: PromptInjection, Severity: High, Start: min(i, len(text)), End: min(i+len(phrase), len(text))}}
	}
	return nil
}
