// Package rotation makes DKIM keys and says how far the change from one key to
// the next has got. It signs nothing: the key is for the owner's mail server.
package rotation

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"time"

	"chiusa/internal/dmarc/policy"
	"chiusa/internal/dmarc/scan"
)

const (
	keyBits   = 2048
	cacheWait = 3 * time.Hour // for resolvers that remember the record as absent
	overlap   = 14 * 24 * time.Hour
	lifetime  = 183 * 24 * time.Hour
)

// A Key is the public side of a key that we made.
type Key struct {
	scan.Selector
	Record   string    `json:"record"`
	Replaces string    `json:"replaces,omitempty"` // a selector of the same domain
	Created  time.Time `json:"created"`
	// Published is since when scans have found this very key.
	Published time.Time `json:"published,omitzero"`
}

// Generate makes an RSA key, and returns its private half as PKCS #8 PEM.
func Generate(selector scan.Selector, replaces string, now time.Time) (Key, []byte, error) {
	private, err := rsa.GenerateKey(rand.Reader, keyBits)
	if err != nil {
		return Key{}, nil, err
	}
	public, err := x509.MarshalPKIXPublicKey(&private.PublicKey)
	if err != nil {
		return Key{}, nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(private)
	key := Key{Selector: selector, Replaces: replaces, Created: now, Record: "v=DKIM1; k=rsa; p=" + base64.StdEncoding.EncodeToString(public)}
	return key, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der}), err
}

// ZoneLine returns the record to publish, as a zone file holds it.
func (k Key) ZoneLine() string { return policy.ZoneLine(k.Host(), k.Record) }

// Old returns the selector that the key replaces.
func (k Key) Old() scan.Selector { return scan.Selector{Name: k.Replaces, Domain: k.Domain} }

// ServedIn reports whether DNS holds this very key.
func (k Key) ServedIn(dns scan.Snapshot) bool {
	served, _ := dns.Key(k.Selector)
	return served.Fingerprint == scan.ParseKey(k.Selector, k.Record).Fingerprint
}

// A Stage is what a rotation waits for.
type Stage string

// The stages, in order.
const (
	Publish Stage = "publish"
	Wait    Stage = "wait"
	Switch  Stage = "switch"
	Overlap Stage = "overlap"
	Retire  Stage = "retire"
	Done    Stage = "done"
	Retired Stage = "retired" // a later key has replaced this one
)

// Seen is the span of the reports in which a selector's signatures passed.
type Seen struct{ First, Last time.Time }

// Progress is a key, and what its owner should do next.
type Progress struct {
	Key
	Stage Stage  `json:"stage"`
	Next  string `json:"next"`
}

// Track works out the progress of each of a domain's keys. reportsUntil is the
// end of the latest report: silence proves nothing unless reports kept coming.
func Track(keys []Key, dns scan.Snapshot, seen map[scan.Selector]Seen, reportsUntil, now time.Time) []Progress {
	all := make([]Progress, len(keys))
	for i, key := range keys {
		stage, next := key.stage(dns, seen, reportsUntil, now)
		for _, later := range keys {
			if later.Old() == key.Selector && !seen[later.Selector].First.IsZero() {
				stage, next = Retired, "replaced by "+later.Name
			}
		}
		all[i] = Progress{key, stage, next}
	}
	return all
}

func (k Key) stage(dns scan.Snapshot, seen map[scan.Selector]Seen, reportsUntil, now time.Time) (Stage, string) {
	served, _ := dns.Key(k.Selector)
	old, oldKnown := dns.Key(k.Old())
	used := seen[k.Selector]
	oldGoes := used.First.Add(overlap)
	if last := seen[k.Old()].Last; last.After(used.First) {
		oldGoes = last.Add(overlap)
	}
	switch {
	case !k.ServedIn(dns) && (served.State == scan.KeyLive || served.State == scan.KeyInvalid):
		return Publish, fmt.Sprintf("DNS serves something else at %s; publish the record again, whole", k.Host())
	case !k.ServedIn(dns):
		return Publish, "publish the record, then run 'chiusa dmarc scan'"
	case used.First.IsZero() && now.Before(k.Published.Add(cacheWait)):
		return Wait, "published; let DNS caches expire, and start signing after " + k.Published.Add(cacheWait).UTC().Format("2006-01-02 15:04 UTC")
	case used.First.IsZero():
		return Switch, fmt.Sprintf("sign with it ('chiusa dmarc dkim export %s %s'); no report shows it yet", k.Domain, k.Name)
	case k.Replaces == "" || oldKnown && old.State != scan.KeyLive:
		return Done, "in use; rotate again from " + k.Created.Add(lifetime).Format(time.DateOnly)
	case reportsUntil.Before(oldGoes):
		return Overlap, fmt.Sprintf("reports show it; keep %s published until reports reach %s without it", k.Replaces, oldGoes.Format(time.DateOnly))
	}
	return Retire, fmt.Sprintf("%s can go; revoke it with: %s", k.Replaces, policy.ZoneLine(k.Old().Host(), "v=DKIM1; p="))
}
