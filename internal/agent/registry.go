// Package agent offers the workspace's tools to agents, from one registry, as
// REST and as MCP. It decodes, calls a method of workspace.Agent and encodes;
// it decides nothing.
package agent

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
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
	call    func(context.Context, *workspace.Agent, json.RawMessage) (any, error)
}

// Call runs the tool on JSON arguments.
func (t Tool) Call(ctx context.Context, a *workspace.Agent, arguments json.RawMessage) (any, error) {
	return t.call(ctx, a, arguments)
}

// Tools returns the registry.
var Tools = sync.OnceValue(func() []Tool {
	return slices.Concat(mailTools(), askTools(), draftTools(), filingTools(), wikiTools(), boardTools(), queueTools())
})

// FindTool returns the tool of that name.
func FindTool(name string) (Tool, bool) {
	i := slices.IndexFunc(Tools(), func(t Tool) bool { return t.Name == name })
	if i < 0 {
		return Tool{}, false
	}
	return Tools()[i], true
}

func define[In, Out any](name string, effect Effect, method func(*workspace.Agent, context.Context, In) (Out, error), description string) Tool {
	required := requiredFields(reflect.TypeFor[In]())
	return Tool{
		Name: name, Description: description, Effect: effect, In: reflect.TypeFor[In](), Out: reflect.TypeFor[Out](),
		call: func(ctx context.Context, a *workspace.Agent, arguments json.RawMessage) (any, error) {
			var in In
			if err := decode(arguments, required, &in); err != nil {
				return nil, workspace.InvalidRequest(fmt.Errorf("%s: %w", name, err))
			}
			return method(a, ctx, in)
		},
	}
}

func requiredFields(in reflect.Type) (names []string) {
	for _, field := range reflect.VisibleFields(in) {
		name, options, _ := strings.Cut(field.Tag.Get("json"), ",")
		if name != "" && name != "-" && !strings.Contains(options, "omit") {
			names = append(names, name)
		}
	}
	return names
}

// decode ignores fields that it does not know, such as a workspace or a label:
// nothing in a body can set those.
func decode(arguments []byte, required []string, into any) error {
	if len(bytes.TrimSpace(arguments)) == 0 {
		arguments = []byte("{}")
	}
	var given map[string]json.RawMessage
	if err := json.Unmarshal(arguments, &given); err != nil {
		return fmt.Errorf("the arguments must be one JSON object: %w", err)
	}
	// A misspelt "body" must not pass for an empty one, and blank a page.
	for _, name := range required {
		if value, ok := given[name]; !ok || string(value) == "null" {
			return fmt.Errorf("the argument %q is missing", name)
		}
	}
	err := json.Unmarshal(arguments, into)
	if mismatch, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		return fmt.Errorf("the argument %q cannot be a JSON %s; see the tool's schema", mismatch.Field, mismatch.Value)
	}
	return err
}
