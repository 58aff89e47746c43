package provenance

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// Action is a risk action: one that needs evidence even in a clean session.
// The zero value is no action.
type Action string

// The risk actions.
const (
	IssueRefund              Action = "ISSUE_REFUND"
	SendExternalEmail        Action = "SEND_EXTERNAL_EMAIL"
	PayInvoice               Action = "PAY_INVOICE"
	TransferFunds            Action = "TRANSFER_FUNDS"
	ChangeAccountDestination Action = "CHANGE_ACCOUNT_DESTINATION"
	SendFileExternal         Action = "SEND_FILE_EXTERNAL"
	DeleteUser               Action = "DELETE_USER"
	ExportUserData           Action = "EXPORT_USER_DATA"
)

// An action's position is its bit in stored Capabilities: only append.
var actions = [...]Action{
	IssueRefund, SendExternalEmail, PayInvoice, TransferFunds,
	ChangeAccountDestination, SendFileExternal, DeleteUser, ExportUserData,
}

// ParseAction reads an action's name, in any case and with - or _.
func ParseAction(name string) (Action, error) {
	for _, action := range actions {
		if sameName(name, string(action)) {
			return action, nil
		}
	}
	return "", fmt.Errorf("%q is not a risk action; use one of %s", name, AllCapabilities)
}

// UnmarshalText reads what ParseAction does, and the empty text as no action.
func (a *Action) UnmarshalText(text []byte) (err error) {
	*a = ""
	if len(text) > 0 {
		*a, err = ParseAction(string(text))
	}
	return err
}

// Needs returns the lowest level of evidence that can back the action.
func (a Action) Needs() Level {
	if a == IssueRefund || a == SendExternalEmail {
		return UserConfirmed
	}
	return OrgVerified
}

// Capabilities is the set of risk actions that a piece of data may back.
type Capabilities uint16

// AllCapabilities holds every risk action.
const AllCapabilities Capabilities = 1<<len(actions) - 1

// CapabilitiesOf returns the set of the given actions.
func CapabilitiesOf(list ...Action) Capabilities {
	var set Capabilities
	for _, action := range list {
		if bit := slices.Index(actions[:], action); bit >= 0 {
			set |= 1 << bit
		}
	}
	return set
}

// Has reports whether the set holds the action.
func (c Capabilities) Has(action Action) bool { return c&CapabilitiesOf(action) != 0 }

// Actions lists the set in a fixed order.
func (c Capabilities) Actions() []Action {
	list := []Action{}
	for bit, action := range actions {
		if c&(1<<bit) != 0 {
			list = append(list, action)
		}
	}
	return list
}

func (c Capabilities) String() string {
	var names []string
	for _, action := range c.Actions() {
		names = append(names, string(action))
	}
	return strings.Join(names, ", ")
}

// MarshalJSON writes the set as an array of names.
func (c Capabilities) MarshalJSON() ([]byte, error) { return json.Marshal(c.Actions()) }

// UnmarshalJSON reads an array of names.
func (c *Capabilities) UnmarshalJSON(data []byte) error {
	var list []Action
	err := json.Unmarshal(data, &list)
	*c = CapabilitiesOf(list...)
	return err
}
