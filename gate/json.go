package gate

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"
)

const (
	maxDepth  = 32
	maxValues = 20000
	maxKey    = 256
)

var (
	errNotObject    = errors.New("the arguments must be one JSON object, in UTF-8")
	errAmbiguousKey = errors.New("a key occurs twice, or in another case than the tool's; the tool might read it differently")
	errTooComplex   = fmt.Errorf("the arguments nest deeper than %d, hold more than %d values or have a key over %d bytes", maxDepth, maxValues, maxKey)
)

// A value is JSON as it was sent. encoding/json would let the later of two
// keys win and match keys in any case, which the tool itself may not.
type value struct {
	kind  byte    // '{', '[', '"', or 'x' for a number, true, false or null
	key   string  // in the object that holds it
	text  string  // a string's content, or another scalar's spelling
	items []value // of an object, sorted by key
}

func parseArgs(data []byte) (value, error) {
	if data = bytes.Trim(data, " \t\r\n"); len(data) == 0 || string(data) == "null" {
		return value{kind: '{'}, nil
	}
	if data[0] != '{' || !utf8.Valid(data) || !json.Valid(data) {
		return value{}, errNotObject
	}
	r := reader{rest: string(data)}
	args := r.value(0)
	return args, r.err
}

// A reader walks JSON that is known to be valid.
type reader struct {
	rest   string
	values int
	err    error
}

func (r *reader) peek() byte {
	r.rest = strings.TrimLeft(r.rest, " \t\r\n,:")
	return r.rest[0]
}

func (r *reader) value(depth int) value {
	if r.values++; depth > maxDepth || r.values > maxValues {
		r.err = errTooComplex
		return value{}
	}
	v := value{kind: r.peek()}
	switch v.kind {
	case '"':
		v.text = r.string()
	case '{', '[':
		for r.rest = r.rest[1:]; r.peek() != '}' && r.peek() != ']'; {
			var key string
			if v.kind == '{' {
				key = r.string()
			}
			item := r.value(depth + 1)
			if len(key) > maxKey {
				r.err = errTooComplex
			}
			if r.err != nil {
				return value{}
			}
			item.key = key
			v.items = append(v.items, item)
		}
		r.rest = r.rest[1:]
		if v.kind == '{' && !sortKeys(v.items) {
			r.err = errAmbiguousKey
		}
	default:
		end := strings.IndexAny(r.rest, " \t\r\n,]}")
		v.kind, v.text, r.rest = 'x', r.rest[:end], r.rest[end:]
	}
	return v
}

func (r *reader) string() string {
	end, escaped := 1, false
	for ; r.rest[end] != '"'; end++ {
		if r.rest[end] == '\\' {
			end, escaped = end+1, true
		}
	}
	quoted := r.rest[:end+1]
	r.rest = r.rest[end+1:]
	if !escaped {
		return quoted[1:end]
	}
	// Go's escapes are JSON's but for \/ and surrogates, and are undone much faster.
	text, err := strconv.Unquote(quoted)
	if err != nil {
		var decoded string
		_ = json.Unmarshal([]byte(quoted), &decoded) // valid, as its document is
		return decoded
	}
	return text
}

// sortKeys reports whether the keys differ by more than case.
func sortKeys(items []value) bool {
	fold := func(key string) string { return strings.ToLower(strings.ToUpper(key)) }
	if len(items) > 8 {
		seen := make(map[string]bool, len(items))
		for _, item := range items {
			seen[fold(item.key)] = true
		}
		if len(seen) < len(items) {
			return false
		}
	} else {
		for i, item := range items {
			if slices.ContainsFunc(items[:i], func(other value) bool { return strings.EqualFold(other.key, item.key) }) {
				return false
			}
		}
	}
	slices.SortFunc(items, func(a, b value) int { return strings.Compare(a.key, b.key) })
	return true
}

// checkKeys makes sure that an object has each known key once at most, in its
// exact spelling.
func checkKeys(object []byte, known ...string) error {
	decoder := json.NewDecoder(bytes.NewReader(object))
	seen := make([]bool, len(known))
	if _, err := decoder.Token(); err != nil {
		return errNotObject
	}
	for decoder.More() {
		token, err := decoder.Token()
		var skipped json.RawMessage
		if err != nil || decoder.Decode(&skipped) != nil {
			return errNotObject
		}
		key, _ := token.(string)
		if i := slices.IndexFunc(known, func(name string) bool { return strings.EqualFold(name, key) }); i >= 0 {
			if seen[i] || key != known[i] {
				return errAmbiguousKey
			}
			seen[i] = true
		}
	}
	return nil
}

func (v value) isNull() bool { return v.kind == 0 || v.kind == 'x' && v.text == "null" }

// scalars yields every string, number and boolean, with the key of the nearest
// object that holds it.
func (v value) scalars() iter.Seq[value] {
	return func(yield func(value) bool) { v.walk("", yield) }
}

func (v value) walk(key string, yield func(value) bool) bool {
	if v.key == "" {
		v.key = key
	}
	if v.kind != '{' && v.kind != '[' {
		return v.isNull() || yield(v)
	}
	for _, item := range v.items {
		if !item.walk(v.key, yield) {
			return false
		}
	}
	return true
}

// appendCanonical spells the value so that neither spacing, escapes nor the
// order of keys matter.
func (v value) appendCanonical(out []byte) []byte {
	out = fmt.Appendf(out, "%c%d:%s%d:%s%d,", v.kind, len(v.key), v.key, len(v.text), v.text, len(v.items))
	for _, item := range v.items {
		out = item.appendCanonical(out)
	}
	return out
}

// Texts returns the keys and scalars of any JSON, decoded and in order, so
// that they can be searched. What does not parse is returned as it is.
func Texts(data []byte) []string {
	var keys, scalars []string
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	for {
		token, err := decoder.Token()
		if err != nil {
			// Keys come last, so that they do not part a text spread over several values.
			return append(append(scalars, keys...), string(data[decoder.InputOffset():]))
		}
		switch token := token.(type) {
		case json.Number:
			scalars = append(scalars, string(token))
		case string:
			if bytes.HasPrefix(bytes.TrimLeft(data[decoder.InputOffset():], " \t\r\n"), []byte(":")) {
				keys = append(keys, token)
			} else {
				scalars = append(scalars, token)
			}
		}
	}
}
