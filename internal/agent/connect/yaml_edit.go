package connect

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// editYAML edits a setting whose path is a top-level section and a key in it.
// Only that section is written anew, with its comments; the rest keeps every byte.
func editYAML(text string, s setting, remove bool) (string, error) {
	// YAML's parser counts these as line ends too, so its line numbers would not be ours.
	if strings.ContainsAny(strings.ReplaceAll(text, "\r\n", ""), "\r\u0085\u2028\u2029") {
		return "", errors.New("it has a line end that is neither LF nor CRLF; save it with one of those")
	}
	lines := slices.Collect(strings.Lines(text))
	from, to, err := findSection(lines, s.path[0])
	if err != nil {
		return "", err
	}
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(strings.ReplaceAll(strings.Join(lines[from:to], ""), "\r\n", "\n")), &document); err != nil {
		return "", fmt.Errorf("%s cannot be edited apart from the rest: %w", s.path[0], err)
	}
	top := &yaml.Node{Kind: yaml.MappingNode}
	if len(document.Content) > 0 {
		top = document.Content[0]
	}
	if changed, err := editSection(top, s, remove); err != nil || !changed {
		return text, err
	}
	var section strings.Builder
	if len(top.Content) > 0 {
		encoder := yaml.NewEncoder(&section)
		encoder.SetIndent(2)
		if err := errors.Join(encoder.Encode(top), encoder.Close()); err != nil {
			return "", err
		}
	}
	before := strings.Join(lines[:from], "")
	if before != "" && !strings.HasSuffix(before, "\n") {
		before += lineEnd(text)
	}
	edited := before + strings.ReplaceAll(section.String(), "\n", lineEnd(text)) + strings.Join(lines[to:], "")
	var was, is map[string]any
	err = errors.Join(yaml.Unmarshal([]byte(text), &was), yaml.Unmarshal([]byte(edited), &is))
	_, written := is[s.path[0]]
	delete(was, s.path[0])
	delete(is, s.path[0])
	if err != nil || !written && !remove || len(was)+len(is) > 0 && !reflect.DeepEqual(was, is) {
		return "", fmt.Errorf("%s cannot be edited apart from the rest", s.path[0])
	}
	return edited, nil
}

// findSection returns the lines of a top-level key, less the comments that lead to the next.
func findSection(lines []string, key string) (from, to int, err error) {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(strings.Join(lines, "")), &document); err != nil {
		return 0, 0, err
	}
	from, to = len(lines), len(lines)
	if len(document.Content) == 0 || document.Content[0].Tag == "!!null" {
		return from, to, nil
	}
	top := document.Content[0]
	if top.Kind != yaml.MappingNode || top.Style == yaml.FlowStyle {
		return 0, 0, errors.New("it is not a YAML mapping with a key on each line")
	}
	i := keyIndex(top, key)
	if i < 0 {
		return from, to, nil
	}
	from = min(top.Content[i].Line-1, from)
	if i+2 < len(top.Content) {
		to = min(top.Content[i+2].Line-1, to)
	}
	for to > from+1 && (strings.TrimSpace(lines[to-1]) == "" || strings.TrimSpace(lines[to-1])[0] == '#') {
		to--
	}
	return from, to, nil
}

func keyIndex(mapping *yaml.Node, key string) int {
	for i := 0; i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

// child returns the container under a key, making it if it is absent or empty.
func child(mapping *yaml.Node, key string, kind yaml.Kind) (*yaml.Node, error) {
	if keyIndex(mapping, key) < 0 {
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{Kind: kind})
	}
	i := keyIndex(mapping, key)
	name, value := mapping.Content[i], mapping.Content[i+1]
	if value.Tag == "!!null" || value.Kind == kind && len(value.Content) == 0 {
		name.LineComment += value.LineComment
		*value = yaml.Node{Kind: kind}
	}
	if value.Kind != kind {
		return nil, fmt.Errorf("%q holds another kind of value than the runtime documents", key)
	}
	return value, nil
}

func hasMapping(node *yaml.Node, path []string) bool {
	if node.Kind != yaml.MappingNode || len(path) == 0 {
		return node.Kind == yaml.MappingNode
	}
	i := keyIndex(node, path[0])
	return i >= 0 && hasMapping(node.Content[i+1], path[1:])
}

func editSection(top *yaml.Node, s setting, remove bool) (changed bool, err error) {
	if s.optional && !hasMapping(top, s.path[:len(s.path)-1]) {
		return false, nil
	}
	section, err := child(top, s.path[0], yaml.MappingNode)
	if err != nil {
		return false, err
	}
	if s.scalar {
		for _, key := range s.path[1 : len(s.path)-1] {
			if section, err = child(section, key, yaml.MappingNode); err != nil {
				return false, err
			}
		}
		return setScalar(section, s.path[len(s.path)-1], s.value)
	}
	kind := yaml.MappingNode
	if s.owns != nil {
		kind = yaml.SequenceNode
	}
	place, err := child(section, s.path[1], kind)
	if err != nil {
		return false, err
	}
	var entry yaml.Node
	if err := entry.Encode(s.value); err != nil {
		return false, err
	}
	current := func(have *yaml.Node) bool {
		var had, want any
		return !remove && have.Decode(&had) == nil && entry.Decode(&want) == nil && covers(had, want)
	}
	size, added := len(place.Content), entry.Content
	if s.owns == nil {
		if current(place) {
			return false, nil
		}
		place.Content = nil
	} else {
		if slices.ContainsFunc(place.Content, current) {
			return false, nil
		}
		added = []*yaml.Node{&entry}
		place.Content = slices.DeleteFunc(place.Content, func(item *yaml.Node) bool {
			var hook struct{ Command string }
			return s.owns(item.Value) || item.Decode(&hook) == nil && s.owns(hook.Command)
		})
	}
	if !remove {
		place.Content = append(place.Content, added...)
		return true, nil
	}
	dropIfEmpty(section, s.path[1])
	dropIfEmpty(top, s.path[0])
	return len(place.Content) < size, nil
}

func setScalar(mapping *yaml.Node, key string, value any) (changed bool, err error) {
	if keyIndex(mapping, key) < 0 {
		mapping.Content = append(mapping.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &yaml.Node{Kind: yaml.ScalarNode})
	}
	node := mapping.Content[keyIndex(mapping, key)+1]
	var had any
	if node.Decode(&had) == nil && had == value {
		return false, nil
	}
	comment := node.LineComment
	err = node.Encode(value)
	node.LineComment = comment
	return true, err
}

func dropIfEmpty(mapping *yaml.Node, key string) {
	i := keyIndex(mapping, key)
	name, value := mapping.Content[i], mapping.Content[i+1]
	switch {
	case len(value.Content) > 0:
	case name.HeadComment+name.LineComment+name.FootComment == "":
		mapping.Content = slices.Delete(mapping.Content, i, i+2)
	default:
		value.Style, value.LineComment, name.LineComment = yaml.FlowStyle, name.LineComment, ""
	}
}
