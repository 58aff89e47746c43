package report

import (
	"net/netip"
	"slices"
	"strings"
	"sync"
)

// The two XSDs, written as rules. The RFC 7489 one is taken as its authors
// meant it: without a namespace, and accepting any IP address.

// A rule says what an element may hold: a value, or children.
type rule struct {
	name     string
	path     string
	optional bool
	repeats  bool

	value      func(string) bool // nil accepts any text
	expected   string            // what value accepts, in words
	children   []*rule
	ordered    bool
	extensible bool // unknown children are allowed after the known ones
}

func text(name string) *rule { return &rule{name: name} }

func oneOf(name, words string) *rule {
	allowed := strings.Fields(words)
	return &rule{name: name, expected: "one of " + strings.Join(allowed, ", "),
		value: func(s string) bool { return slices.Contains(allowed, s) }}
}

func integer(name string) *rule {
	return &rule{name: name, expected: "an integer", value: func(s string) bool { return digits(unsigned(s)) }}
}

func decimal(name string) *rule {
	return &rule{name: name, expected: "a decimal number",
		value: func(s string) bool { return digits(strings.Replace(unsigned(s), ".", "", 1)) }}
}

func address(name string) *rule {
	return &rule{name: name, expected: "an IP address", value: func(s string) bool {
		_, err := netip.ParseAddr(s)
		return err == nil
	}}
}

func unsigned(s string) string {
	if s = strings.TrimSpace(s); s != "" && (s[0] == '+' || s[0] == '-') {
		return s[1:]
	}
	return s
}

func digits(s string) bool { return s != "" && strings.Trim(s, "0123456789") == "" }

func all(name string, children ...*rule) *rule { return &rule{name: name, children: children} }

func sequence(name string, children ...*rule) *rule {
	return &rule{name: name, children: children, ordered: true}
}

func optional(r *rule) *rule   { r.optional = true; return r }
func repeated(r *rule) *rule   { r.repeats = true; return r }
func extensible(r *rule) *rule { r.extensible = true; return r }

func withPaths(r *rule, path string) *rule {
	r.path = path
	for _, child := range r.children {
		withPaths(child, path+"/"+child.name)
	}
	return r
}

const (
	namespace9990 = "urn:ietf:params:xml:ns:dmarc-2.0"
	policies      = "none quarantine reject"
	dkimResults   = "none pass fail policy neutral temperror permerror"
	spfResults    = "none neutral pass fail softfail temperror permerror"
)

var schema7489 = sync.OnceValue(func() *rule {
	return withPaths(sequence("feedback",
		decimal("version"),
		sequence("report_metadata",
			text("org_name"), text("email"), optional(text("extra_contact_info")), text("report_id"),
			all("date_range", integer("begin"), integer("end")),
			optional(repeated(text("error")))),
		all("policy_published",
			text("domain"), optional(oneOf("adkim", "r s")), optional(oneOf("aspf", "r s")),
			oneOf("p", policies), oneOf("sp", policies), integer("pct"), text("fo")),
		repeated(sequence("record",
			all("row", address("source_ip"), integer("count"),
				sequence("policy_evaluated",
					oneOf("disposition", policies), oneOf("dkim", "pass fail"), oneOf("spf", "pass fail"),
					optional(repeated(all("reason",
						oneOf("type", "forwarded sampled_out trusted_forwarder mailing_list local_policy other"),
						optional(text("comment"))))))),
			all("identifiers", optional(text("envelope_to")), text("envelope_from"), text("header_from")),
			sequence("auth_results",
				optional(repeated(all("dkim",
					text("domain"), optional(text("selector")), oneOf("result", dkimResults), optional(text("human_result"))))),
				repeated(all("spf", text("domain"), oneOf("scope", "helo mfrom"), oneOf("result", spfResults)))))),
	), "feedback")
})

var schema9990 = sync.OnceValue(func() *rule {
	return withPaths(sequence("feedback",
		optional(decimal("version")),
		all("report_metadata",
			text("org_name"), text("email"), optional(text("extra_contact_info")), text("report_id"),
			all("date_range", integer("begin"), integer("end")),
			optional(text("error")), optional(text("generator"))),
		all("policy_published",
			text("domain"), oneOf("p", policies), optional(oneOf("sp", policies)), optional(oneOf("np", policies)),
			optional(oneOf("adkim", "r s")), optional(oneOf("aspf", "r s")),
			optional(oneOf("discovery_method", "psl treewalk")), optional(text("fo")), optional(oneOf("testing", "n y"))),
		optional(extensible(sequence("extension"))),
		repeated(extensible(sequence("record",
			all("row", text("source_ip"), integer("count"),
				sequence("policy_evaluated",
					oneOf("disposition", policies+" pass"), oneOf("dkim", "pass fail"), oneOf("spf", "pass fail"),
					optional(repeated(all("reason",
						oneOf("type", "local_policy mailing_list other policy_test_mode trusted_forwarder"),
						optional(text("comment"))))))),
			all("identifiers", text("header_from"), optional(text("envelope_from")), optional(text("envelope_to"))),
			sequence("auth_results",
				optional(repeated(all("dkim",
					text("domain"), text("selector"), oneOf("result", dkimResults), optional(text("human_result"))))),
				optional(all("spf",
					text("domain"), optional(oneOf("scope", "mfrom")), oneOf("result", spfResults+" policy"),
					optional(text("human_result")))))))),
	), "feedback")
})
