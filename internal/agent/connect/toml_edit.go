package connect

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/pelletier/go-toml/v2"
)

// editTOML puts a setting in a table of its own at the end of the file.
func editTOML(text string, s setting, remove bool) (string, error) {
	have, err := lookUpTOML(text, s.path)
	if err != nil {
		return "", err
	}
	if s.scalar {
		return setTOMLScalar(text, s, have)
	}
	server := s.value.(mcpServer)
	table := fmt.Sprintf("[%s]\ncommand = %s\nargs = %s\n", s.name(), compact(server.Command), compact(server.Args))
	want, err := lookUpTOML(table, s.path)
	if err != nil || remove && have == nil || !remove && covers(have, want) {
		return text, err
	}
	eol := lineEnd(text)
	if have != nil {
		rest := withoutTable(text, s.name())
		if left, err := lookUpTOML(rest, s.path); err != nil || left != nil || besides(rest, s.path[0]) != besides(text, s.path[0]) {
			return "", fmt.Errorf("%s is not in a table of its own", s.name())
		}
		text = rest
	}
	if remove {
		return text, nil
	}
	if text != "" {
		text = strings.TrimSuffix(text, eol) + eol + eol
	}
	text += strings.ReplaceAll(table, "\n", eol)
	if _, err := lookUpTOML(text, s.path); err != nil {
		return "", fmt.Errorf("%s is an inline table, which cannot be added to", s.path[0])
	}
	return text, nil
}

// setTOMLScalar sets a key at the top of the file or in a top-level table. It
// tries each spelling in turn, and keeps the first that changes nothing else.
func setTOMLScalar(text string, s setting, have any) (string, error) {
	if have == s.value {
		return text, nil
	}
	eol, key := lineEnd(text), s.path[len(s.path)-1]
	line := key + " = " + compact(s.value) + eol
	var candidates []string
	for _, m := range regexp.MustCompile(`(?m)^[ \t]*[\w."]*`+key+`"?[ \t]*=[ \t]*([^\s#]+)`).FindAllStringSubmatchIndex(text, -1) {
		candidates = append(candidates, text[:m[2]]+compact(s.value)+text[m[3]:])
	}
	if len(s.path) > 1 {
		for _, m := range regexp.MustCompile(`(?m)^[ \t]*\[[ \t]*`+s.path[0]+`[ \t]*\].*\n`).FindAllStringIndex(text, -1) {
			candidates = append(candidates, text[:m[1]]+line+text[m[1]:])
		}
		candidates = append(candidates, strings.TrimSuffix(text, eol)+eol+eol+"["+s.path[0]+"]"+eol+line)
	}
	for _, edited := range append(candidates, s.name()+strings.TrimPrefix(line, key)+text) {
		if now, _ := lookUpTOML(edited, s.path); now == s.value && besides(edited, s.path[0]) == besides(text, s.path[0]) {
			return edited, nil
		}
	}
	return "", fmt.Errorf("%s cannot be set to %s where it stands, such as in an inline table, so set that yourself", s.name(), compact(s.value))
}

func lookUpTOML(text string, path []string) (value any, err error) {
	if err := toml.Unmarshal([]byte(text), &value); err != nil {
		if at, ok := errors.AsType[*toml.DecodeError](err); ok {
			line, _ := at.Position()
			err = fmt.Errorf("line %d: %w", line, err)
		}
		return nil, err
	}
	for _, key := range path {
		table, _ := value.(map[string]any)
		value = table[key]
	}
	return value, nil
}

// besides spells out all but one section of a file that is known to be sound.
func besides(text, section string) string {
	all, _ := lookUpTOML(text, nil)
	sections, _ := all.(map[string]any)
	delete(sections, section)
	return fmt.Sprint(sections)
}

// withoutTable drops a table and those below it, and keeps the comments.
func withoutTable(text, name string) string {
	var kept []string
	inside := false
	for line := range strings.Lines(text) {
		bare := strings.NewReplacer(" ", "", "\t", "", `"`, "", "'", "", "\r", "", "\n", "").Replace(line)
		if strings.HasPrefix(bare, "[") {
			inside = strings.HasPrefix(bare, "["+name+"]") || strings.HasPrefix(bare, "["+name+".")
			if last := len(kept) - 1; inside && last >= 0 && strings.TrimSpace(kept[last]) == "" {
				kept = slices.Delete(kept, last, last+1)
			}
		}
		if !inside || bare == "" || bare[0] == '#' {
			kept = append(kept, line)
		}
	}
	return strings.Join(kept, "")
}
