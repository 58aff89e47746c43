package ledger

import (
	"crypto/ed25519"
	"encoding/base64"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"
)

// KeyID is the first 16 hex digits of the SHA-256 of a public key.
type KeyID string

// Purpose is put before what is signed, with a newline, so that a signature
// made for one use is worthless for another.
type Purpose string

const (
	entryPurpose     Purpose = "chiusa-entry-1"
	headPurpose      Purpose = "chiusa-head-1"
	successorPurpose Purpose = "chiusa-successor-1"
)

func (p Purpose) before(message []byte) []byte {
	return slices.Concat([]byte(p), []byte{'\n'}, message)
}

// ErrUnknownKey means that a signature names a key which the workspace never had.
var ErrUnknownKey = errors.New("signed by a key that is not this workspace's")

// Key is a public signing key, current or past.
type Key struct {
	ID        KeyID             `json:"id"`
	Algorithm string            `json:"algorithm"`
	Public    ed25519.PublicKey `json:"public_key"`
	// SSH is the same key as git's allowed signers file takes it.
	SSH      string    `json:"ssh"`
	FirstSeq int64     `json:"first_seq,omitempty"`
	Created  time.Time `json:"created,omitzero"`
}

func newKey(public ed25519.PublicKey) (Key, error) {
	wire, err := ssh.NewPublicKey(public)
	if err != nil {
		return Key{}, err
	}
	return Key{
		ID: KeyID(Digest([]byte(public))[:16]), Algorithm: "ed25519", Public: public,
		SSH: strings.TrimSpace(string(ssh.MarshalAuthorizedKey(wire))),
	}, nil
}

// Verify reports whether signature is this key's, over message, for purpose.
func (k Key) Verify(purpose Purpose, message, signature []byte) bool {
	return ed25519.Verify(k.Public, purpose.before(message), signature)
}

// ParseKey finds the last public key in text: an answer of the keys API, an
// allowed signers file, an SSH public key, or the bare key in base64.
func ParseKey(text string) (Key, error) {
	// An SSH key is a fixed prefix and then the 32 bytes.
	found := regexp.MustCompile(`AAAAC3NzaC1lZDI1NTE5AAAAI[A-Za-z0-9+/]{43}|[A-Za-z0-9+/]{43}=`).FindAllString(text, -1)
	if len(found) == 0 {
		return Key{}, errors.New("no Ed25519 public key found; 'chiusa ledger key' prints one")
	}
	raw, err := base64.StdEncoding.DecodeString(found[len(found)-1])
	if err != nil {
		return Key{}, err
	}
	return newKey(raw[len(raw)-ed25519.PublicKeySize:])
}

// Signer is the current key with its private half.
type Signer struct {
	Key
	private ed25519.PrivateKey
}

// Sign signs message for purpose.
func (s Signer) Sign(purpose Purpose, message []byte) []byte {
	return ed25519.Sign(s.private, purpose.before(message))
}

// SSHSigner signs in the format that git checks.
func (s Signer) SSHSigner() (ssh.Signer, error) { return ssh.NewSignerFromKey(s.private) }

// String keeps the private half out of logs.
func (s Signer) String() string { return string(s.ID) }

// Successor hands the chain to a new key. The old key signs the entry and the
// new one signs this, so an auditor who holds either can trust both.
type Successor struct {
	Public    ed25519.PublicKey `json:"public_key"`
	Signature []byte            `json:"signature"`
}

// handover is what a successor signs: the old key, at one point of the chain.
func handover(old KeyID, prev string) []byte { return fmt.Appendf(nil, "%s %s", old, prev) }
