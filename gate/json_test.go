package gate

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"testing"
)

// plain returns the value as encoding/json would decode it.
func (v value) plain() any {
	switch v.kind {
	case '{':
		object := map[string]any{}
		for _, item := range v.items {
			object[item.key] = item.plain()
		}
		return object
	case '[':
		array := []any{}
		for _, item := range v.items {
			array = append(array, item.plain())
		}
		return array
	case '"':
		return v.text
	}
	if literal, ok := map[string]any{"true": true, "false": false, "null": nil}[v.text]; ok {
		return literal
	}
	return json.Number(v.text)
}

// Arguments that the gate accepts mean to it what they mean to encoding/json,
// and the search for decoys sees every string in them.
func FuzzParseArgs(f *testing.F) {
	f.Add([]byte(`{"a": [1e3, -0.5, true, null, {"b": "\u00e8\n\"\/"}], "": "\ud83e\udd5a\ud800", "c": {}}`))
	f.Fuzz(func(t *testing.T, data []byte) {
		args, err := parseArgs(data)
		if err != nil || len(args.items) == 0 {
			return
		}
		var want any
		decoder := json.NewDecoder(bytes.NewReader(data))
		decoder.UseNumber()
		if err := decoder.Decode(&want); err != nil || !reflect.DeepEqual(args.plain(), want) {
			t.Fatalf("read as %#v, want %#v (%v)", args.plain(), want, err)
		}
		texts := Texts(data)
		for v := range args.scalars() {
			if v.kind == '"' && !slices.Contains(texts, v.text) {
				t.Errorf("%q is not among %q", v.text, texts)
			}
		}
	})
}
