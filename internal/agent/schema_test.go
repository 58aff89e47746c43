package agent

import (
	"encoding/json"
	"regexp"
	"testing"
)

// publishedSchema fails to decode a list of types, or a schema that is just true.
type publishedSchema struct {
	Type       string
	Properties map[string]publishedSchema
	Items      *publishedSchema
}

func (s publishedSchema) complete() bool {
	for _, property := range s.Properties {
		if !property.complete() {
			return false
		}
	}
	return s.Type != "" && (s.Type != "object" || s.Properties != nil) && (s.Type != "array" || s.Items != nil && s.Items.complete())
}

func TestToolsSuitTheStrictestClients(t *testing.T) {
	for _, tool := range Tools() {
		in, out := tool.Schemas()
		encoded := must(json.Marshal(in))(t)
		var published publishedSchema
		if err := json.Unmarshal(encoded, &published); err != nil || published.Type != "object" || !published.complete() {
			t.Errorf("%s takes %s (%v)", tool.Name, encoded, err)
		}
		if out.Type != "object" {
			t.Errorf("%s does not return an object", tool.Name)
		}
		if !regexp.MustCompile(`^[a-z0-9_]{1,64}$`).MatchString("mcp__chiusa__" + tool.Name) {
			t.Errorf("runtimes would change or refuse the name %q", tool.Name)
		}
	}
}
