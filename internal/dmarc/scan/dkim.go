package scan

import (
	"cmp"
	"context"
	"crypto/ed25519"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"slices"
	"strings"

	"chiusa/internal/dmarc/spf"
)

// A Selector names a DKIM key.
type Selector struct {
	Name   string `json:"selector"`
	Domain string `json:"domain"`
}

// Host returns the name at which the key is published.
func (s Selector) Host() string { return s.Name + "._domainkey." + s.Domain }

// KeyState is what DNS holds for a selector.
type KeyState string

// The states.
const (
	KeyAbsent  KeyState = "absent"
	KeyLive    KeyState = "live"
	KeyRevoked KeyState = "revoked"
	KeyInvalid KeyState = "invalid"
)

// A Key is a selector's record.
type Key struct {
	Selector
	State       KeyState `json:"state"`
	Algorithm   string   `json:"algorithm,omitempty"`
	Bits        int      `json:"bits,omitempty"`
	Fingerprint string   `json:"fingerprint,omitempty"`
}

// Receivers refuse an RSA key under the first length, and RFC 8301 advises the second.
const (
	leastRSABits   = 1024
	advisedRSABits = 2048
)

// Weak reports whether the key is shorter than is advised.
func (k Key) Weak() bool { return k.Algorithm == "rsa" && k.Bits < advisedRSABits }

// Key returns what the snapshot knows of a selector.
func (s Snapshot) Key(selector Selector) (Key, bool) {
	if i := slices.IndexFunc(s.Keys, func(k Key) bool { return k.Selector == selector }); i >= 0 {
		return s.Keys[i], true
	}
	return Key{}, false
}

func findKey(ctx context.Context, r Resolver, selector Selector) (Key, error) {
	records, err := spf.TXT(ctx, r, selector.Host())
	key := Key{Selector: selector, State: KeyAbsent}
	for _, record := range records {
		if key = ParseKey(selector, record); key.State == KeyLive {
			break
		}
	}
	return key, err
}

// ParseKey reads a DKIM key record (RFC 6376 section 3.6.1). A key is live only
// if a receiver may verify mail with it. One key has one fingerprint, however it is encoded.
func ParseKey(selector Selector, record string) Key {
	tags, wellFormed := keyTags(record)
	encoded, hasKey := tags["p"]
	public, err := base64.StdEncoding.DecodeString(encoded)
	// A list that is left out allows everything.
	allows := func(tag string, values ...string) bool {
		list, given := tags[tag]
		return !given || slices.ContainsFunc(strings.Split(list, ":"), func(v string) bool { return slices.Contains(values, v) })
	}
	key := Key{Selector: selector, State: KeyInvalid}
	switch {
	case !hasKey && tags["v"] != "DKIM1", tags["v"] == "DMARC1": // a wildcard's answer, perhaps
		key.State = KeyAbsent
		return key
	case hasKey && encoded == "":
		key.State = KeyRevoked
		return key
	case !wellFormed || err != nil || !allows("h", "sha256") || !allows("s", "email", "*"):
		return key
	case tags["k"] == "ed25519" && len(public) == ed25519.PublicKeySize:
		key.Algorithm, key.Bits = "ed25519", 8*ed25519.PublicKeySize
	default:
		rsaKey := parseRSA(public)
		if rsaKey == nil || cmp.Or(tags["k"], "rsa") != "rsa" || rsaKey.N.BitLen() < leastRSABits {
			return key
		}
		key.Algorithm, key.Bits, public = "rsa", rsaKey.N.BitLen(), x509.MarshalPKCS1PublicKey(rsaKey)
	}
	sum := sha256.Sum256(public)
	key.State, key.Fingerprint = KeyLive, hex.EncodeToString(sum[:16])
	return key
}

// keyTags splits a record, and reports whether each tag occurs once and a
// version, if there is one, comes first and is ours.
func keyTags(record string) (tags map[string]string, wellFormed bool) {
	tags, wellFormed = map[string]string{}, true
	for tag := range strings.FieldsFuncSeq(strings.Join(strings.Fields(record), ""), func(r rune) bool { return r == ';' }) {
		name, value, isTag := strings.Cut(tag, "=")
		if _, repeated := tags[name]; repeated || !isTag || name == "v" && (len(tags) > 0 || value != "DKIM1") {
			wellFormed = false
		}
		tags[name] = value
	}
	return tags, wellFormed
}

func parseRSA(der []byte) *rsa.PublicKey {
	if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return key
	}
	key, _ := x509.ParsePKIXPublicKey(der)
	rsaKey, _ := key.(*rsa.PublicKey)
	return rsaKey
}
