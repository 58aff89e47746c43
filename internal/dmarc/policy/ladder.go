// Package policy reads and rewrites DMARC records, and defines the ladder from
// p=none to p=reject.
//
// go-msgauth's parser drops the t, np and psd tags and the owner's own, so a
// record could not be written back from it.
package policy

import (
	"fmt"
	"slices"
	"strings"
)

// A Policy is what a domain asks receivers to do with mail that fails DMARC.
type Policy string

// The policies, weakest first.
const (
	None       Policy = "none"
	Quarantine Policy = "quarantine"
	Reject     Policy = "reject"
)

func (p Policy) strength() int { return slices.Index([]Policy{None, Quarantine, Reject}, p) }

// A Rung is a policy and the share of failing mail that it applies to. A
// published record may sit between the rungs of the Ladder.
type Rung struct {
	Policy  Policy `json:"policy"`
	Percent int    `json:"percent"`
	// Trial is t=y with no percentage: full for RFC 7489 receivers, and one
	// policy weaker for RFC 9989 receivers.
	Trial bool `json:"trial,omitempty"`
}

// NewRung returns the rung of a record or report with these p, pct and t values.
func NewRung(p Policy, percent int, testing bool) Rung {
	if p.strength() <= 0 {
		return Rung{Policy: None, Percent: 100}
	}
	return Rung{Policy: p, Percent: percent, Trial: testing && percent == 100}
}

// Ladder returns the rungs, lowest first.
func Ladder() []Rung {
	return []Rung{
		{Policy: None, Percent: 100},
		{Policy: Quarantine, Percent: 10},
		{Policy: Quarantine, Percent: 25},
		{Policy: Quarantine, Percent: 50},
		{Policy: Quarantine, Percent: 100},
		{Policy: Reject, Percent: 10},
		{Policy: Reject, Percent: 50},
		{Policy: Reject, Percent: 100},
	}
}

func (r Rung) height() int {
	h := 1000*r.Policy.strength() + 2*r.Percent
	if r.Trial {
		h--
	}
	return h
}

// Above reports whether r is stricter than other.
func (r Rung) Above(other Rung) bool { return r.height() > other.height() }

// Enforcing reports whether any receiver is asked to act on failures.
func (r Rung) Enforcing() bool { return r.Policy.strength() > 0 }

// Next returns the lowest rung of the ladder above r, if there is one.
func (r Rung) Next() (Rung, bool) {
	for _, rung := range Ladder() {
		if rung.Above(r) {
			return rung, true
		}
	}
	return r, false
}

// Previous returns the highest rung of the ladder below r, if there is one.
func (r Rung) Previous() (Rung, bool) {
	for _, rung := range slices.Backward(Ladder()) {
		if r.Above(rung) {
			return rung, true
		}
	}
	return r, false
}

func (r Rung) String() string {
	switch {
	case !r.Enforcing():
		return string(None)
	case r.Trial:
		return string(r.Policy) + " (t=y)"
	}
	return fmt.Sprintf("%s %d%%", r.Policy, r.Percent)
}

// ZoneLine returns a TXT record as a zone file holds it, in strings of at most
// 255 bytes.
func ZoneLine(name, value string) string {
	line := name + ". IN TXT"
	escape := strings.NewReplacer(`\`, `\\`, `"`, `\"`)
	for part := range slices.Chunk([]byte(value), 255) {
		line += ` "` + escape.Replace(string(part)) + `"`
	}
	return line
}
