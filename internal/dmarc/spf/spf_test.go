package spf

import (
	"fmt"
	"strings"
	"testing"

	"chiusa/internal/testenv"
)

func TestCheck(t *testing.T) {
	zone := `
host.test. A 192.0.2.1
host.test. MX 10 host.test.
three.test. TXT "v=spf1 a:host.test mx:host.test include:leaf.test ~all"
leaf.test. TXT "v=spf1 ip4:192.0.2.0/24 -all"
loop.test. TXT "v=spf1 include:loop.test -all"
twice.test. TXT "v=spf1 -all"
twice.test. TXT "v=spf1 +all"
wide.test. TXT "v=spf1 include:wider.test include:wider.test include:wider.test include:wider.test"
wider.test. TXT "v=spf1 include:three.test include:three.test include:three.test include:three.test"
`
	for i := range 11 {
		zone += fmt.Sprintf("many.test. MX %d mx%[1]d.test.\n", i)
	}
	tests := []struct {
		terms   string
		lookups int
		problem string
	}{
		{"ip4:192.0.2.1 ip6:2001:db8::/32 -all", 0, ""},
		{`include:three.test" " include:THREE.test. ptr exists:%{i}.test -all`, 10, ""},
		{"include:three.test include:three.test a:host.test/24 mx:host.test ptr -all", 11, "11 DNS look-ups"},
		{"redirect=three.test exp=why.test", 4, ""},
		{"-all include:three.test redirect=three.test", 0, ""},
		{"include:loop.test", 2, "leads back"},
		{"include:absent.test", 1, "has no SPF record"},
		{"include:twice.test", 1, "2 SPF records"},
		{"a mx", 2, ""},
		{"a mx exists:absent.test", 3, "find nothing"},
		{"mx:many.test", 1, "11 MX hosts"},
		{"ip4:192.0.2.300", 0, "malformed"},
		{"-all inclde:three.test", 0, "malformed"},
		{"include:wide.test", countUpTo, "the limit is 10"},
		{strings.Repeat(`ip4:192.0.2.200" " `, 150) + "a:host.test", 1, ""}, // only TCP can carry it
	}
	for i, tt := range tests {
		zone += fmt.Sprintf("d%d.test. TXT \"v=spf1 %s\"\nd%[1]d.test. TXT \"v=spf10 other\"\n", i, tt.terms)
	}
	server := testenv.StartNSD(t, zone)
	for i, tt := range tests {
		got, err := Check(t.Context(), server.Resolver(), fmt.Sprintf("d%d.test", i))
		if err != nil || got.Lookups != tt.lookups || got.Valid() != (tt.problem == "") || !strings.Contains(strings.Join(got.Errors, "\n"), tt.problem) {
			t.Errorf("%.80s: %d look-ups, %v, %v", tt.terms, got.Lookups, got.Errors, err)
		}
	}
	if got, err := Check(t.Context(), server.Resolver(), "absent.test"); err != nil || got.Valid() {
		t.Errorf("no record: %+v, %v", got, err)
	}
	server.Stop()
	if _, err := Check(t.Context(), server.Resolver(), "leaf.test"); err == nil {
		t.Error("silence was taken for an answer")
	}
}

func FuzzTerm(f *testing.F) {
	f.Add("-a:example.org/24//64")
	f.Add("redirect=example.org")
	f.Fuzz(func(t *testing.T, record string) {
		for _, text := range strings.Fields(record) {
			if term, valid := parseTerm(text); valid && (term.name == "include" || term.name == "redirect") && term.target == "" {
				t.Fatalf("%q leads nowhere", text)
			}
		}
	})
}
