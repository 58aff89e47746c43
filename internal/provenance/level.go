// Package provenance defines how far a piece of data may be trusted, given how
// it arrived, and what happens to that trust when data is combined.
//
// It imports nothing of ours and never looks at content: a label comes from
// the channel alone.
package provenance

import (
	"fmt"
	"strings"
)

// Level is a degree of authority. The zero value has none.
type Level uint8

// The levels, lowest first.
const (
	Untrusted Level = iota
	Observed
	UserConfirmed
	OrgVerified
	SystemAuthority
)

var levelNames = [...]string{"untrusted", "observed", "user_confirmed", "org_verified", "system_authority"}

// ParseLevel reads a level's name, in any case and with - or _.
func ParseLevel(name string) (Level, error) {
	for level, known := range levelNames {
		if sameName(name, known) {
			return Level(level), nil
		}
	}
	return Untrusted, fmt.Errorf("%q is not a level; use one of %s", name, strings.Join(levelNames[:], ", "))
}

func (l Level) String() string {
	if int(l) >= len(levelNames) {
		return fmt.Sprintf("level(%d)", uint8(l))
	}
	return levelNames[l]
}

// MarshalText writes the level's name.
func (l Level) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads what ParseLevel does.
func (l *Level) UnmarshalText(text []byte) (err error) {
	*l, err = ParseLevel(string(text))
	return err
}

func sameName(typed, known string) bool {
	return strings.EqualFold(strings.ReplaceAll(strings.TrimSpace(typed), "-", "_"), known)
}
