package scan

import (
	"context"
	"errors"
	"net"
	"slices"
	"strings"

	"chiusa/internal/dmarc/policy"
	"chiusa/internal/dmarc/spf"
)

// DMARC is the record that governs a domain.
type DMARC struct {
	Record string `json:"record"` // empty if there is none
	// Domain published it: the domain itself, or one above it if Inherited.
	Domain    string `json:"domain,omitempty"`
	Inherited bool   `json:"inherited,omitempty"`
	// Several is set when the domain's own name has more than one record.
	Several bool `json:"several,omitempty"`
	// Organisation is the organisational domain that the tree walk found.
	Organisation string `json:"organisation"`
}

// Parsed returns the record, if there is one.
func (d DMARC) Parsed() (policy.Record, bool) {
	record, err := policy.Parse(d.Record)
	return record, err == nil
}

// Rung returns the policy in force for the domain.
func (d DMARC) Rung() policy.Rung {
	record, _ := d.Parsed()
	if d.Inherited {
		return record.SubdomainRung()
	}
	return record.Rung()
}

// maxWalk is the most queries that one tree walk makes.
const maxWalk = 8

// findDMARC walks up the DNS tree as RFC 9989 says.
func findDMARC(ctx context.Context, r Resolver, domain string) (DMARC, error) {
	found := DMARC{Organisation: domain}
	labels := strings.Split(domain, ".")
	for i := 0; i < len(labels); i = max(i+1, len(labels)-maxWalk+1) {
		name := strings.Join(labels[i:], ".")
		records, err := dmarcRecords(ctx, r, "_dmarc."+name)
		if err != nil {
			// Records higher up cannot change the policy of a domain that has its own,
			// and a server for the domain alone refuses to speak of a top-level one.
			if found.Domain == domain || i == len(labels)-1 && (found.Record != "" || refused(err)) {
				break
			}
			return DMARC{}, err
		}
		found.Several = found.Several || i == 0 && len(records) > 1
		if len(records) != 1 {
			continue
		}
		record, _ := policy.Parse(records[0])
		isSuffix := record.Tag("psd") == "y" && i > 0
		if found.Organisation = name; isSuffix {
			found.Organisation = strings.Join(labels[i-1:], ".")
		}
		if found.Domain != domain && (!isSuffix || found.Domain != found.Organisation) {
			found.Record, found.Domain, found.Inherited = records[0], name, i > 0
		}
		if record.Tag("psd") == "y" || record.Tag("psd") == "n" {
			break
		}
	}
	return found, nil
}

// refused reports whether a server declined to answer, as opposed to failing or keeping silent.
func refused(err error) bool {
	dnsErr, ok := errors.AsType[*net.DNSError](err)
	return ok && !dnsErr.Temporary()
}

func dmarcRecords(ctx context.Context, r Resolver, name string) ([]string, error) {
	records, err := spf.TXT(ctx, r, name)
	return slices.DeleteFunc(records, func(txt string) bool {
		_, err := policy.Parse(txt)
		return err != nil
	}), err
}

// An Authorisation is an outside host's consent to receive a domain's reports.
type Authorisation struct {
	Host    string `json:"host"`
	Name    string `json:"name"` // where the consent is published
	Granted bool   `json:"granted"`
}

const maxReportHosts = 10

func findAuthorisations(ctx context.Context, r Resolver, d *DMARC) ([]Authorisation, error) {
	if d == nil {
		return nil, nil
	}
	record, _ := d.Parsed()
	hosts := record.ReportHosts()
	var all []Authorisation
	for _, host := range hosts[:min(len(hosts), maxReportHosts)] {
		if policy.Within(host, d.Organisation) {
			continue
		}
		a := Authorisation{Host: host, Name: d.Domain + "._report._dmarc." + host}
		consents, err := dmarcRecords(ctx, r, a.Name)
		if err != nil {
			return nil, err
		}
		a.Granted = slices.ContainsFunc(consents, func(txt string) bool {
			consent, _ := policy.Parse(txt)
			// A consent may redirect reports, but only within its own host.
			return !slices.ContainsFunc(consent.ReportHosts(), func(other string) bool { return other != host })
		})
		all = append(all, a)
	}
	return all, nil
}
