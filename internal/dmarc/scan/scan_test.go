package scan

import (
	"crypto/ed25519"
	"encoding/base64"
	"reflect"
	"slices"
	"strings"
	"testing"

	"chiusa/internal/testenv"
)

func TestTreeWalk(t *testing.T) {
	r := testenv.StartNSD(t, `
_dmarc.shop.test. TXT "v=DMARC1; p=reject; sp=quarantine"
_dmarc.own.shop.test. TXT "v=DMARC1; p=none"
_dmarc.two.shop.test. TXT "v=DMARC1; p=none"
_dmarc.two.shop.test. TXT "v=DMARC1; p=reject"
_dmarc.unit.shop.test. TXT "v=DMARC1; p=none; psd=n"
_dmarc.bank. TXT "v=DMARC1; p=reject; psd=y"
_dmarc.mine.bank. TXT "v=DMARC1; p=none"
_dmarc.alias.test. CNAME _dmarc.shop.test.
_dmarc.b.c.d.e.f.g.h.deep.test. TXT "v=DMARC1; p=reject"
`).Resolver()
	for _, tt := range []struct{ domain, from, organisation, rung string }{
		{"shop.test", "shop.test", "shop.test", "reject 100%"},
		{"a.b.shop.test", "shop.test", "shop.test", "quarantine 100%"},
		{"own.shop.test", "own.shop.test", "shop.test", "none"},
		{"a.own.shop.test", "shop.test", "shop.test", "quarantine 100%"},
		{"two.shop.test", "shop.test", "shop.test", "quarantine 100%"},
		{"a.unit.shop.test", "unit.shop.test", "unit.shop.test", "none"},
		{"a.other.bank", "bank", "other.bank", "reject 100%"},
		{"a.mine.bank", "mine.bank", "mine.bank", "none"},
		{"alias.test", "alias.test", "alias.test", "reject 100%"},
		{"absent.test", "", "absent.test", "none"},
		{"a.b.c.d.e.f.g.h.deep.test", "", "a.b.c.d.e.f.g.h.deep.test", "none"}, // skipped: eight queries at most
	} {
		got, err := findDMARC(t.Context(), r, tt.domain)
		if err != nil || got.Domain != tt.from || got.Organisation != tt.organisation || got.Rung().String() != tt.rung ||
			got.Several != (tt.domain == "two.shop.test") {
			t.Errorf("%s: %+v, %v", tt.domain, got, err)
		}
	}
}

func TestScanAndDrift(t *testing.T) {
	zone := `
_dmarc.shop.test. TXT "v=DMARC1; p=none; rua=mailto:a@in.shop.test,mailto:a@yes.test,mailto:a@no.test,mailto:a@away.test"
*._report._dmarc.yes.test. TXT "v=DMARC1"
shop.test._report._dmarc.away.test. TXT "v=DMARC1; rua=mailto:a@elsewhere.test"
shop.test. TXT "v=spf1 include:esp.test -all"
esp.test. TXT "v=spf1 ip4:192.0.2.0/24"
shop.test. MX 10 a.shop.test.
shop.test. MX 10 b.shop.test.
s1._domainkey.shop.test. TXT "v=DKIM1; k=ed25519; p=` + base64.StdEncoding.EncodeToString(make([]byte, ed25519.PublicKeySize)) + `"
bad._domainkey.shop.test. TXT "v=DKIM1; p=AAAA"
`
	server := testenv.StartNSD(t, zone)
	take := func(previous Snapshot) (Snapshot, []string) {
		return Take(t.Context(), server.Resolver(), "shop.test", []Selector{{"s1", "shop.test"}, {"bad", "shop.test"}}, previous)
	}
	first, unanswered := take(Snapshot{})
	want := []string{
		"the DKIM record at bad._domainkey.shop.test holds no usable key",
		`reports will not go to no.test until it publishes "v=DMARC1;" at shop.test._report._dmarc.no.test`,
		`reports will not go to away.test until it publishes "v=DMARC1;" at shop.test._report._dmarc.away.test`,
	}
	if unanswered != nil || !slices.Equal(first.Problems(), want) || Drift(Snapshot{}, first) != nil {
		t.Fatalf("unanswered %v, problems %q", unanswered, first.Problems())
	}
	for _, tt := range []struct{ from, to, drifted string }{
		{"ip4:192.0.2.0/24", "mx:shop.test", ""},
		{"ip4:192.0.2.0/24", strings.Repeat("mx:shop.test ", 10), "SPF errors"},
		{"-all", "~all", "SPF"},
		{"p=none", "p=reject", "DMARC"},
		{"10 b.shop", "10 c.shop", "MX"},
		{"k=ed25519; p=", "p=; n=", "DKIM s1._domainkey.shop.test"},
		{"*._report", "other._report", "consent of yes.test"},
	} {
		server.Serve(strings.Replace(zone, tt.from, tt.to, 1))
		after, _ := take(first)
		var drifted []string
		for _, change := range Drift(first, after) {
			drifted = append(drifted, change.Record)
		}
		if strings.Join(drifted, ",") != tt.drifted {
			t.Errorf("%s to %s: drift in %q, want %q", tt.from, tt.to, drifted, tt.drifted)
		}
	}
	server.Stop()
	if after, unanswered := take(first); !reflect.DeepEqual(after, first) || len(unanswered) != 6 {
		t.Errorf("with no server: %+v, unanswered %q", after, unanswered)
	}
}
