package policy

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A Record is a DMARC record. It keeps every tag, known or not, in the owner's
// order and spelling.
type Record struct{ tags []tag }

type tag struct{ name, value string }

// ErrNotRecord marks a TXT record that is not DMARC's.
var ErrNotRecord = errors.New("does not begin with v=DMARC1")

// Parse reads a TXT record. As receivers do, it passes over faulty tags; see Problems.
func Parse(txt string) (Record, error) {
	var r Record
	for part := range strings.SplitSeq(txt, ";") {
		if name, value, ok := strings.Cut(part, "="); ok {
			r.tags = append(r.tags, tag{strings.TrimSpace(name), strings.TrimSpace(value)})
		} else if len(r.tags) == 0 {
			break
		}
	}
	if len(r.tags) == 0 || !strings.EqualFold(r.tags[0].name, "v") || r.tags[0].value != "DMARC1" {
		return Record{}, ErrNotRecord
	}
	return r, nil
}

// Monitoring returns a first record, which only asks for reports.
func Monitoring(reportAddress string) Record {
	return Record{[]tag{{"v", "DMARC1"}, {"p", string(None)}, {"rua", "mailto:" + reportAddress}}}
}

func (r Record) String() string {
	parts := make([]string, len(r.tags))
	for i, t := range r.tags {
		parts[i] = t.name + "=" + t.value
	}
	return strings.Join(parts, "; ")
}

// Tag returns a tag's value in lower case, or "".
func (r Record) Tag(name string) string {
	if i := slices.IndexFunc(r.tags, named(name)); i >= 0 {
		return strings.ToLower(r.tags[i].value)
	}
	return ""
}

func named(names ...string) func(tag) bool {
	return func(t tag) bool { return slices.Contains(names, strings.ToLower(t.name)) }
}

// Rung returns the policy for the name at which the record is published.
func (r Record) Rung() Rung { return r.rung("p") }

// SubdomainRung returns the policy for the existing names below it.
func (r Record) SubdomainRung() Rung {
	if r.Tag("sp") == "" {
		return r.Rung()
	}
	return r.rung("sp")
}

func (r Record) rung(tag string) Rung {
	// One invalid policy voids them all (RFC 7489 section 6.6.3).
	if r.invalidPolicyTag() != "" {
		return NewRung(None, 100, false)
	}
	percent, _ := r.percent()
	return NewRung(Policy(r.Tag(tag)), percent, r.Tag("t") == "y")
}

func (r Record) invalidPolicyTag() string {
	for _, name := range []string{"p", "sp", "np"} {
		if value := r.Tag(name); Policy(value).strength() < 0 && (value != "" || name == "p") {
			return name
		}
	}
	return ""
}

func (r Record) repeatedTag() string {
	seen := map[string]bool{}
	for _, t := range r.tags {
		name := strings.ToLower(t.name)
		if seen[name] {
			return name
		}
		seen[name] = true
	}
	return ""
}

func (r Record) percent() (percent int, valid bool) {
	percent, err := strconv.Atoi(r.Tag("pct"))
	if err != nil || percent < 0 || percent > 100 {
		return 100, r.Tag("pct") == ""
	}
	return percent, true
}

// At returns the record moved to a rung, with every other tag kept.
//
// RFC 7489 receivers ignore t and RFC 9989 receivers ignore pct, so a partial
// rung carries both: either alone is full enforcement for half the world.
func (r Record) At(rung Rung) Record {
	tags := []tag{{"v", "DMARC1"}, {"p", string(rung.Policy)}}
	if rung.Enforcing() && rung.Percent < 100 {
		tags = append(tags, tag{"pct", strconv.Itoa(rung.Percent)}, tag{"t", "y"})
	}
	return Record{append(tags, slices.DeleteFunc(slices.Clone(r.tags), named("v", "p", "pct", "t"))...)}
}

// ForSubdomain returns r without the tags that only make sense on a parent.
func (r Record) ForSubdomain() Record {
	return Record{slices.DeleteFunc(slices.Clone(r.tags), named("sp", "np", "psd"))}
}

// ReportHosts returns the distinct hosts of the aggregate report addresses.
func (r Record) ReportHosts() []string {
	var hosts []string
	for uri := range strings.SplitSeq(r.Tag("rua"), ",") {
		address, isMail := strings.CutPrefix(strings.TrimSpace(uri), "mailto:")
		address, _, _ = strings.Cut(address, "!") // a size limit
		address, _, _ = strings.Cut(address, "?")
		at := strings.LastIndexByte(address, '@')
		if host, err := Domain(address[at+1:]); isMail && at > 0 && err == nil && !slices.Contains(hosts, host) {
			hosts = append(hosts, host)
		}
	}
	return hosts
}

// Valid reports whether receivers will apply the record's policies.
func (r Record) Valid() bool { return r.invalidPolicyTag() == "" }

// Problems says, in words, where the record will not do what its owner meant.
func (r Record) Problems() []string {
	var problems []string
	add := func(format string, args ...any) { problems = append(problems, fmt.Sprintf(format, args...)) }
	if name := r.invalidPolicyTag(); name != "" {
		add("the DMARC record's %s tag must be none, quarantine or reject; until it is, receivers apply no policy", name)
	}
	if name := r.repeatedTag(); name != "" {
		add("the DMARC record has more than one %.20q tag, so receivers may take either or ignore the record", name)
	}
	if _, valid := r.percent(); !valid {
		add("the DMARC record's pct is not a number from 0 to 100, so receivers take it as 100")
	}
	if len(r.ReportHosts()) == 0 {
		add("the DMARC record has no usable rua=mailto: address, so no reports will arrive")
	}
	switch rung := r.Rung(); {
	case rung.Trial:
		add("t=y without pct: RFC 7489 receivers ignore t and apply %s in full", rung.Policy)
	case rung.Percent < 100 && r.Tag("t") != "y":
		add("pct=%d without t=y: RFC 9989 receivers ignore pct and apply %s in full", rung.Percent, rung.Policy)
	}
	if r.Rung().Above(r.SubdomainRung()) {
		add("sp=%s leaves subdomains less protected than the domain itself", r.Tag("sp"))
	}
	return problems
}

// Weakens reports whether moving to rung would dilute a stricter policy for
// subdomains: pct and t apply to sp and np too.
func (r Record) Weakens(rung Rung) bool {
	stricter := func(tag string) bool { return Policy(r.Tag(tag)).strength() >= rung.Policy.strength() }
	percent, _ := r.percent()
	return rung.Percent < percent && (stricter("sp") || stricter("np"))
}
