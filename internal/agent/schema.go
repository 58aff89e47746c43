package agent

import (
	"encoding"
	"encoding/json"
	"fmt"
	"reflect"

	"github.com/google/jsonschema-go/jsonschema"

	"chiusa/internal/provenance"
)

// Schemas returns the JSON Schemas of the tool's arguments and result. MCP and
// the OpenAPI document both publish these.
func (t Tool) Schemas() (in, out *jsonschema.Schema) {
	in = schemaFor(t.In)
	fitForModels(in)
	return in, schemaFor(t.Out)
}

func schemaFor(t reflect.Type) *jsonschema.Schema {
	special := map[reflect.Type]*jsonschema.Schema{
		reflect.TypeFor[json.RawMessage]():         {},
		reflect.TypeFor[provenance.Capabilities](): {Type: "array", Items: &jsonschema.Schema{Type: "string"}},
	}
	findTextTypes(t, special)
	schema, err := jsonschema.ForType(t, &jsonschema.ForOptions{TypeSchemas: special})
	if err != nil {
		panic(fmt.Sprintf("%v has no JSON Schema: %v", t, err)) // a fault in the registry, which a test walks
	}
	allowOtherFields(schema)
	return schema
}

// findTextTypes notes the types within t that encoding/json writes as strings,
// which the schema library would describe by their Go kind.
func findTextTypes(t reflect.Type, found map[reflect.Type]*jsonschema.Schema) {
	switch kind := t.Kind(); {
	case found[t] != nil:
	case kind == reflect.Pointer:
		findTextTypes(t.Elem(), found)
	case t.Implements(reflect.TypeFor[encoding.TextMarshaler]()), kind == reflect.Slice && t.Elem() == reflect.TypeFor[byte]():
		found[t] = &jsonschema.Schema{Type: "string"}
	case kind == reflect.Slice, kind == reflect.Map:
		findTextTypes(t.Elem(), found)
	case kind == reflect.Struct:
		for field := range t.Fields() {
			if field.IsExported() || field.Anonymous {
				findTextTypes(field.Type, found)
			}
		}
	}
}

// allowOtherFields lets a result gain fields, and leaves a wrong argument to
// the server, which says what the right ones are.
func allowOtherFields(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if other := schema.AdditionalProperties; other != nil && other.Not != nil {
		schema.AdditionalProperties = nil
	}
	allowOtherFields(schema.Items)
	for _, property := range schema.Properties {
		allowOtherFields(property)
	}
}

// fitForModels keeps a schema of arguments to what every model's API takes, as
// runtimes pass it on and one refused tool fails the whole request. Gemini
// refuses a list of types, and OpenAI an object without "properties".
func fitForModels(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if len(schema.Types) == 2 && schema.Types[0] == "null" {
		schema.Type, schema.Types = schema.Types[1], nil
	}
	if schema.Type == "object" && schema.Properties == nil {
		schema.Properties = map[string]*jsonschema.Schema{}
	}
	fitForModels(schema.Items)
	for _, property := range schema.Properties {
		fitForModels(property)
	}
}
