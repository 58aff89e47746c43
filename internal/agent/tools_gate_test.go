package agent

import (
	"testing"

	"chiusa/gate"
)

// A tool that the gate does not know as ours would be held at every hook.
func TestTheGateKnowsEveryToolAsOurs(t *testing.T) {
	for _, tool := range Tools() {
		if _, ok := gate.OwnTool("mcp__chiusa__" + tool.Name); !ok {
			t.Errorf("add %s to gate.OwnTools", tool.Name)
		}
	}
}
