// Package auth knows who is calling: people, with a role in each workspace,
// and agents' keys. The two never stand in for each other. Credentials are
// stored only as hashes.
package auth

import (
	"fmt"
	"strings"

	"chiusa/internal/provenance"
)

// Role is what a person may do in a workspace. Each role includes those below
// it; the zero value may do nothing.
type Role uint8

// The roles, lowest first.
const (
	NoRole   Role = iota
	Auditor       // reads everything, changes nothing
	Reviewer      // clears the queue and edits the wiki
	Admin         // also mailboxes, keys, senders and policy
	Owner         // also people and signing keys
)

var roleNames = [...]string{"none", "auditor", "reviewer", "admin", "owner"}

func (r Role) String() string { return roleNames[r] }

// MarshalText writes the role's name.
func (r Role) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads a role's name, in any case.
func (r *Role) UnmarshalText(text []byte) error {
	for role := Auditor; role <= Owner; role++ {
		if strings.EqualFold(strings.TrimSpace(string(text)), role.String()) {
			*r = role
			return nil
		}
	}
	return fmt.Errorf("%q is not a role; use one of %s", text, strings.Join(roleNames[Auditor:], ", "))
}

// Authority returns the highest level that the role can give to data. No
// person gives system_authority: that comes only from a deploy.
func (r Role) Authority() provenance.Level {
	switch {
	case r >= Admin:
		return provenance.OrgVerified
	case r == Reviewer:
		return provenance.UserConfirmed
	}
	return provenance.Untrusted
}
