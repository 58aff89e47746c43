// Package spf finds out whether a domain's SPF record is valid and how many
// DNS look-ups it costs on its longest path (RFC 7208 section 4.6.4).
package spf

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"slices"
	"strings"

	"chiusa/internal/dmarc/policy"
)

// Receivers fail a record that passes any of these.
const (
	MaxLookups = 10
	maxVoid    = 2
	maxMXHosts = 10
)

// countUpTo is where counting stops: the record is long past its limit.
const countUpTo = 50

// A Resolver can only ask; *net.Resolver is one.
type Resolver interface {
	LookupTXT(ctx context.Context, name string) ([]string, error)
	LookupMX(ctx context.Context, name string) ([]*net.MX, error)
	LookupNetIP(ctx context.Context, network, host string) ([]netip.Addr, error)
}

// Absent reports whether a look-up's error means that there is no such record.
// After any other error, nothing is known.
func Absent(err error) bool {
	dnsErr, ok := errors.AsType[*net.DNSError](err)
	return ok && dnsErr.IsNotFound
}

// TXT returns the records at a name, sorted, or none if it has none.
func TXT(ctx context.Context, r Resolver, name string) ([]string, error) {
	records, err := r.LookupTXT(ctx, name+".") // rooted, so that no search domain is tried
	if Absent(err) {
		return nil, nil
	}
	slices.Sort(records)
	return records, err
}

// A Result describes a domain's SPF record.
type Result struct {
	Record  string `json:"record"` // empty if there is none
	Lookups int    `json:"lookups"`
	// Errors make receivers answer permerror.
	Errors []string `json:"errors,omitempty"`
	// Authorises is whether any sender at all can pass; Open, whether all can.
	Authorises bool `json:"authorises"`
	Open       bool `json:"open,omitempty"`
}

// Valid reports whether there is a record that receivers can evaluate.
func (r Result) Valid() bool { return r.Record != "" && len(r.Errors) == 0 }

// Check follows a domain's record. It fails if any answer is unknown.
func Check(ctx context.Context, r Resolver, domain string) (Result, error) {
	w := walk{resolver: r}
	if _, err := w.follow(ctx, domain, nil); err != nil {
		return Result{}, err
	}
	if w.Lookups > MaxLookups {
		w.fail("it needs %d DNS look-ups, and the limit is %d", w.Lookups, MaxLookups)
	}
	if w.void > maxVoid {
		w.fail("%d of its look-ups find nothing, and the limit is %d", w.void, maxVoid)
	}
	return w.Result, nil
}

type walk struct {
	Result
	resolver Resolver
	void     int
}

func (w *walk) fail(format string, args ...any) {
	if problem := fmt.Sprintf(format, args...); len(w.Errors) < MaxLookups && !slices.Contains(w.Errors, problem) {
		w.Errors = append(w.Errors, problem)
	}
}

func isSPF(txt string) bool {
	version, _, _ := strings.Cut(txt, " ")
	return strings.EqualFold(version, "v=spf1")
}

// follow counts the record at domain, which the records in path led to.
func (w *walk) follow(ctx context.Context, domain string, path []string) (found bool, err error) {
	records, err := TXT(ctx, w.resolver, domain)
	if records = slices.DeleteFunc(records, func(txt string) bool { return !isSPF(txt) }); err != nil || len(records) == 0 {
		return false, err
	}
	if len(path) == 0 {
		w.Record = records[0]
	}
	if len(records) > 1 {
		w.fail("%s has %d SPF records, and may have only one", domain, len(records))
		return true, nil
	}
	path = append(slices.Clip(path), domain)
	redirect, ended := "", false
	for _, text := range strings.Fields(strings.ToLower(records[0]))[1:] {
		t, valid := parseTerm(text)
		switch {
		case !valid:
			w.fail("%s has the malformed term %.60q", domain, text) // an error even after "all"
		case t.name == "redirect":
			redirect = t.target
		case ended || t.name == "":
		case t.name == "all":
			ended = true
			w.Open, w.Authorises = w.Open || t.passes, w.Authorises || t.passes
		default:
			w.Authorises = w.Authorises || t.passes
			if err := w.count(ctx, t, path); err != nil {
				return true, err
			}
		}
	}
	if redirect != "" && !ended {
		err = w.count(ctx, term{name: "redirect", target: redirect}, path)
	}
	return true, err
}

func (w *walk) count(ctx context.Context, t term, path []string) error {
	if t.name == "ip4" || t.name == "ip6" || w.Lookups == countUpTo {
		return nil
	}
	w.Lookups++
	if t.target == "" {
		t.target = path[len(path)-1]
	}
	// What a macro or ptr asks for depends on the sender, so it cannot be followed.
	if t.name == "ptr" || strings.Contains(t.target, "%") {
		return nil
	}
	var err error
	switch t.name {
	case "include", "redirect":
		if slices.Contains(path, t.target) {
			w.fail("%s leads back to itself", t.target)
			return nil
		}
		found, err := w.follow(ctx, t.target, path)
		if err == nil && !found {
			w.fail("%s is named by %s but has no SPF record", t.target, t.name)
		}
		return err
	case "mx":
		var hosts []*net.MX
		if hosts, err = w.resolver.LookupMX(ctx, t.target+"."); len(hosts) > maxMXHosts {
			w.fail("%s has %d MX hosts, and the limit is %d", t.target, len(hosts), maxMXHosts)
		}
	default:
		_, err = w.resolver.LookupNetIP(ctx, "ip", t.target+".")
	}
	if Absent(err) {
		w.void++
		return nil
	}
	return err
}

type term struct {
	name   string // empty for a modifier that costs nothing
	target string
	passes bool
}

func parseTerm(text string) (t term, valid bool) {
	if name, value, isModifier := strings.Cut(text, "="); isModifier && !strings.ContainsAny(name, ":/") {
		if name != "redirect" {
			return term{}, true
		}
		t = term{name: name, target: strings.TrimSuffix(value, ".")}
		return t, isTarget(t.target)
	}
	t.passes = !strings.ContainsAny(text[:1], "-~?")
	if strings.ContainsAny(text[:1], "+-~?") {
		text = text[1:]
	}
	withoutLength, _, _ := strings.Cut(text, "/")
	t.name, t.target, _ = strings.Cut(withoutLength, ":")
	t.target = strings.TrimSuffix(t.target, ".")
	switch t.name {
	case "all":
		return t, text == "all"
	case "ip4", "ip6":
		_, network, _ := strings.Cut(text, ":")
		address, err := netip.ParseAddr(t.target)
		if err == nil && network != t.target {
			_, err = netip.ParsePrefix(network)
		}
		return t, err == nil && address.Is4() == (t.name == "ip4")
	case "a", "mx", "ptr":
		return t, withoutLength == t.name || isTarget(t.target)
	case "include", "exists":
		return t, isTarget(t.target)
	}
	return t, false
}

func isTarget(s string) bool { return strings.Contains(s, "%") || policy.IsName(s) }
