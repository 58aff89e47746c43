package scan

import (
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

// Weak reports whether the key is shorter than RFC 8301 advises.
func (k Key) Weak() bool { return k.Algorithm == "rsa" && k.Bits < 2048 }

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

// ParseKey reads a DKIM key record. One key has one fingerprint, however it is encoded.
func ParseKey(selector Selector, record string) Key {
	tags := map[string]string{}
	for tag := range strings.SplitSeq(strings.Join(strings.Fields(record), ""), ";") {
		name, value, _ := strings.Cut(tag, "=")
		tags[name] = value
	}
	encoded, hasKey := tags["p"]
	public, err := base64.StdEncoding.DecodeString(encoded)
	key := Key{Selector: selector, State: KeyInvalid}
	switch {
	case !hasKey && tags["v"] != "DKIM1":
		key.State = KeyAbsent // a wildcard's answer, perhaps
		return key
	case !hasKey || err != nil:
		return key
	case encoded == "":
		key.State = KeyRevoked
		return key
	case tags["k"] == "ed25519" && len(public) == ed25519.PublicKeySize:
		key.Algorithm, key.Bits = "ed25519", 256
	default:
		rsaKey := parseRSA(public)
		if rsaKey == nil || tags["k"] != "" && tags["k"] != "rsa" {
			return key
		}
		key.Algorithm, key.Bits, public = "rsa", rsaKey.N.BitLen(), x509.MarshalPKCS1PublicKey(rsaKey)
	}
	sum := sha256.Sum256(public)
	key.State, key.Fingerprint = KeyLive, hex.EncodeToString(sum[:16])
	return key
}

func parseRSA(der []byte) *rsa.PublicKey {
	if key, err := x509.ParsePKCS1PublicKey(der); err == nil {
		return key
	}
	key, _ := x509.ParsePKIXPublicKey(der)
	rsaKey, _ := key.(*rsa.PublicKey)
	return rsaKey
}
