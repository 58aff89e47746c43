// Package scan reads a domain's mail records from DNS and says how two readings
// differ. Its only way to DNS is a Resolver, which cannot write.
package scan

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	"chiusa/internal/dmarc/spf"
)

// A Resolver answers look-ups; *net.Resolver is one.
type Resolver = spf.Resolver

// A Snapshot is a domain's mail records. A nil part has never been answered.
// The records are outside text.
type Snapshot struct {
	DMARC          *DMARC          `json:"dmarc"`
	SPF            *spf.Result     `json:"spf"`
	MX             *MX             `json:"mx"`
	Keys           []Key           `json:"dkim"`
	Authorisations []Authorisation `json:"report_authorisations"`
}

// MX lists a domain's mail servers, as "preference host".
type MX struct {
	Hosts []string `json:"hosts"`
}

// Take reads a domain's records, and the DKIM keys of those selectors. A part
// that DNS did not answer keeps its previous value, so that a time-out is never
// drift, and is named in unanswered.
func Take(ctx context.Context, r Resolver, domain string, selectors []Selector, previous Snapshot) (s Snapshot, unanswered []string) {
	s = Snapshot{DMARC: previous.DMARC, SPF: previous.SPF, MX: previous.MX}
	answered := func(part string, err error) bool {
		if err != nil {
			unanswered = append(unanswered, part)
		}
		return err == nil
	}
	if found, err := findDMARC(ctx, r, domain); answered(PartDMARC, err) {
		s.DMARC = &found
	}
	if result, err := spf.Check(ctx, r, domain); answered(PartSPF, err) {
		s.SPF = &result
	}
	if mx, err := findMX(ctx, r, domain); answered("MX", err) {
		s.MX = &mx
	}
	for _, selector := range selectors {
		if key, err := findKey(ctx, r, selector); answered("DKIM "+selector.Name, err) {
			s.Keys = append(s.Keys, key)
		} else if key, known := previous.Key(selector); known {
			s.Keys = append(s.Keys, key)
		}
	}
	slices.SortFunc(s.Keys, func(a, b Key) int { return strings.Compare(a.Host(), b.Host()) })
	var err error
	if s.Authorisations, err = findAuthorisations(ctx, r, s.DMARC); !answered("report authorisation", err) {
		s.Authorisations = previous.Authorisations
	}
	return s, unanswered
}

// The parts without which a scan says nothing about readiness.
const (
	PartDMARC = "DMARC"
	PartSPF   = "SPF"
)

func findMX(ctx context.Context, r Resolver, domain string) (MX, error) {
	records, err := r.LookupMX(ctx, domain+".")
	if spf.Absent(err) {
		return MX{}, nil
	}
	var mx MX
	for _, record := range records {
		mx.Hosts = append(mx.Hosts, fmt.Sprintf("%d %s", record.Pref, strings.ToLower(record.Host)))
	}
	slices.Sort(mx.Hosts)
	return mx, err
}

// A Line is one record in words.
type Line struct{ Name, Value string }

// Describe words the records that are known.
func (s Snapshot) Describe() []Line {
	var lines []Line
	if d := s.DMARC; d != nil && d.Inherited {
		lines = append(lines, Line{"DMARC, from " + d.Domain, d.Record})
	} else if d != nil {
		lines = append(lines, Line{PartDMARC, cmp.Or(d.Record, "none")})
	}
	if s.SPF != nil {
		lines = append(lines, Line{PartSPF, cmp.Or(s.SPF.Record, "none")}, Line{"SPF look-ups", fmt.Sprintf("%d of %d", s.SPF.Lookups, spf.MaxLookups)})
	}
	if s.MX != nil {
		lines = append(lines, Line{"MX", cmp.Or(strings.Join(s.MX.Hosts, ", "), "none")})
	}
	for _, key := range s.Keys {
		value := string(key.State)
		if key.State == KeyLive {
			value = fmt.Sprintf("%s, %d bits", key.Algorithm, key.Bits)
		}
		lines = append(lines, Line{"DKIM " + key.Name, value})
	}
	for _, a := range s.Authorisations {
		value := "not authorised"
		if a.Granted {
			value = "authorised"
		}
		lines = append(lines, Line{"Reports to " + a.Host, value})
	}
	return lines
}

// Problems says what the owner should mend.
func (s Snapshot) Problems() []string {
	var problems []string
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if s.DMARC != nil {
		if s.DMARC.Several {
			add("there are several DMARC records at one name, so receivers ignore them all")
		}
		if record, found := s.DMARC.Parsed(); found {
			problems = append(problems, record.Problems()...)
		} else {
			add("no DMARC record is in force")
		}
	}
	if s.SPF != nil {
		if s.SPF.Record == "" {
			add("there is no SPF record")
		}
		if s.SPF.Open {
			add("SPF lets anyone pass; look for +all, or a network of length 0, in it and its includes")
		}
		for _, problem := range s.SPF.Errors {
			add("SPF is invalid: %s", problem)
		}
	}
	for _, key := range s.Keys {
		if key.State == KeyInvalid {
			add("the DKIM record at %s holds no key that receivers accept", key.Host())
		} else if key.Weak() {
			add("the DKIM key at %s has only %d bits; rotate it", key.Host(), key.Bits)
		}
	}
	for _, a := range s.Authorisations {
		if !a.Granted {
			add("reports will not go to %s until it publishes \"v=DMARC1;\" at %s", a.Host, a.Name)
		}
	}
	return problems
}
