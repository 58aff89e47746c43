package scan

import (
	"cmp"
	"fmt"
	"strings"
)

// A Change is one record that differs between two snapshots.
type Change struct {
	Record string `json:"record"`
	Before string `json:"before"`
	After  string `json:"after"`
}

// Drift lists what changed and deserves an alert. A record that is known for
// the first time is not drift, and neither is a provider's reshuffling of its
// SPF includes while the whole stays valid.
func Drift(before, after Snapshot) []Change {
	var changes []Change
	compare := func(record, was, is string) {
		if was != is {
			changes = append(changes, Change{record, cmp.Or(was, "none"), cmp.Or(is, "none")})
		}
	}
	if before.DMARC != nil && after.DMARC != nil {
		compare(PartDMARC, before.DMARC.Record, after.DMARC.Record)
	}
	if before.SPF != nil && after.SPF != nil {
		compare(PartSPF, before.SPF.Record, after.SPF.Record)
		if before.SPF.Valid() != after.SPF.Valid() {
			compare("SPF errors", strings.Join(before.SPF.Errors, "; "), strings.Join(after.SPF.Errors, "; "))
		}
	}
	if before.MX != nil && after.MX != nil {
		compare("MX", strings.Join(before.MX.Hosts, ", "), strings.Join(after.MX.Hosts, ", "))
	}
	describe := func(k Key) string { return strings.TrimSpace(string(k.State) + " " + k.Fingerprint) }
	for _, is := range after.Keys {
		if was, known := before.Key(is.Selector); known {
			compare("DKIM "+is.Host(), describe(was), describe(is))
		}
	}
	for _, is := range after.Authorisations {
		for _, was := range before.Authorisations {
			if was.Name == is.Name {
				compare("consent of "+is.Host, fmt.Sprint(was.Granted), fmt.Sprint(is.Granted))
			}
		}
	}
	return changes
}
