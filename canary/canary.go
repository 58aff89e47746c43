// Package canary mints decoy credentials and finds them in outgoing bytes.
//
// A decoy opens nothing, so nobody has a reason to send one anywhere: finding
// it in a call proves that the agent is copying secrets out. The search undoes
// the disguises that a model can apply by hand or with stock tools. It is an
// alarm and no barrier: an encrypted decoy is not found.
package canary

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
)

const (
	prefix    = "sk_live_"
	secretLen = 32
	alphabet  = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"
)

// A Decoy looks like a payment provider's secret key.
type Decoy string

// Mint returns a new random decoy.
func Mint() Decoy {
	const unbiased = 256 / len(alphabet) * len(alphabet)
	text := []byte(prefix)
	var random [1]byte
	for len(text) < len(prefix)+secretLen {
		_, _ = rand.Read(random[:]) // documented never to fail
		if n := int(random[0]); n < unbiased {
			text = append(text, alphabet[n%len(alphabet)])
		}
	}
	return Decoy(text)
}

// ID names the decoy in records and alerts without giving it away.
func (d Decoy) ID() string {
	sum := sha256.Sum256([]byte(d))
	return "c_" + hex.EncodeToString(sum[:6])
}

// secret is the random part: the prefix is shared with real keys.
func (d Decoy) secret() string {
	return string(d[max(0, len(d)-secretLen):])
}
