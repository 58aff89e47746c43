// Package agent offers the workspace's tools to agents, from one registry, as
// REST and as MCP. It decodes, calls a method of workspace.Agent and encodes;
// it decides nothing.
package agent

import (
	"context"
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"chiusa/internal/workspace"
)

// MaxRequestBytes bounds a request's body: the largest page, fully escaped, fits.
const MaxRequestBytes = 8 << 20

// Effect tells a client what a tool may change.
type Effect int

// The effects.
const (
	Writes Effect = iota
	ReadOnly
)

// Tool is one operation of workspace.Agent, with its types.
type Tool struct {
	Name        string
	Description string
	Effect      Effect
	// In and Out are the types of its arguments and result. A field without
	// omitempty or omitzero is required; its jsonschema tag describes it.
	In, Out reflect.Type

	arguments, required []string
	call                func(context.Context, *workspace.Agent, json.RawMessage) (any, error)
}

// Call runs the tool on JSON arguments.
func (t Tool) Call(ctx context.Context, a *workspace.Agent, arguments json.RawMessage) (any, error) {
	return t.call(ctx, a, arguments)
}

// Tools returns the registry.
var Tools = sync.OnceValue(func() []Tool {
	return slices.Concat(mailTools(), wikiTools(), boardAndQueueTools())
})

// FindTool returns the tool of that name.
func FindTool(name string) (Tool, bool) {
	i := slices.IndexFunc(Tools(), func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return Tools()[i], true
}

// callAnnounced runs a model's tool in the session whose hook announced the call.
func callAnnounced(ctx context.Context, a *workspace.Agent, tool Tool, arguments json.RawMessage) (any, error) {
	a, err := a.Arrive(ctx, tool.Name, arguments)
	if err != nil {
		return nil, err
	}
	return tool.Call(ctx, a, arguments)
}

func define[In, Out any](name string, effect Effect, method func(*workspace.Agent, context.Context, In) (Out, error), description string) Tool {
	tool := Tool{Name: name, Description: description, Effect: effect, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out]()}
	tool.arguments, tool.required = fieldsOf(tool.In)
	tool.call = func(ctx context.Context, a *workspace.Agent, arguments json.RawMessage) (any, error) {
		var in In
		if err := tool.decode(arguments, &in); err != nil {
			return nil, workspace.InvalidRequest(fmt.Errorf("%s: %w", name, err))
		}
		return method(a, ctx, in)
	}
	return tool
}
