package workspace

import (
	"errors"
	"fmt"
)

// RefusalKind says whose move it is after a Refusal.
type RefusalKind int

// The kinds of refusal. The zero value is a fault of ours, not a refusal.
const (
	Internal        RefusalKind = iota
	Invalid                     // the request is wrong in itself
	Unauthenticated             // the credential is not one
	Forbidden                   // the credential, the policy or a freeze rules it out
	NotFound
	Conflict // something changed since the caller looked
	TooMany  // a rate, quota or budget is used up
	Unavailable
)

// Refusal is an error whose words are meant for the caller. Agents are shown
// no other error, so one made for an agent holds only our own words and what
// that same call sent.
type Refusal struct {
	Kind RefusalKind
	err  error
}

func refuse(kind RefusalKind, format string, args ...any) error {
	return &Refusal{kind, fmt.Errorf(format, args...)}
}

func (r *Refusal) Error() string { return r.err.Error() }
func (r *Refusal) Unwrap() error { return r.err }

// AsRefusal returns the refusal in err's chain, or one of kind Internal that
// says nothing of the cause.
func AsRefusal(err error) *Refusal {
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		return refusal
	}
	return &Refusal{Internal, errors.New("chiusa could not complete the call; try again, and if it persists its log has the cause")}
}

// InvalidRequest refuses a request that could not be decoded.
func InvalidRequest(err error) error { return &Refusal{Invalid, err} }

// NoSuchCall refuses a tool or path that does not exist.
func NoSuchCall(name string) error {
	return refuse(NotFound, "there is no %.80q; GET /api/v1/openapi.json lists the calls and tools", name)
}
