package policy

import (
	"slices"
	"strings"
	"testing"
)

func parse(t *testing.T, txt string) Record {
	t.Helper()
	r, err := Parse(txt)
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func TestClimbingKeepsTheOwnersTags(t *testing.T) {
	const rest = "; RUA=mailto:Reports@example.org; fo=1:d; x=y"
	r := parse(t, "v=DMARC1;RUA = mailto:Reports@example.org ; P=None; fo=1:d; x=y;")
	for _, want := range []string{
		"quarantine; pct=10; t=y", "quarantine; pct=25; t=y", "quarantine; pct=50; t=y", "quarantine",
		"reject; pct=10; t=y", "reject; pct=50; t=y", "reject",
	} {
		next, _ := r.Rung().Next()
		if r = parse(t, r.At(next).String()); r.String() != "v=DMARC1; p="+want+rest || r.Rung() != next || r.Problems() != nil {
			t.Fatalf("got %s with %v, want p=%s", r, r.Problems(), want)
		}
	}
	if next, exists := r.Rung().Next(); exists {
		t.Errorf("%s is above the top", next)
	}
}

func TestRecordsOffTheLadder(t *testing.T) {
	for _, tt := range []struct{ tags, is, next, problem string }{
		{"p=quarantine; pct=30", "quarantine 30%", "quarantine 50%", "without t=y"},
		{"p=quarantine; pct=0; t=y", "quarantine 0%", "quarantine 10%", ""},
		{"p=quarantine; t=y", "quarantine (t=y)", "quarantine 100%", "without pct"},
		{"p=quarantine; pct=150", "quarantine 100%", "reject 10%", "not a number"},
		{"p=quarantine; sp=none", "quarantine 100%", "reject 10%", "subdomains"},
		{"p=none; pct=20", "none", "quarantine 10%", ""},
		{"p=none; P=reject", "none", "quarantine 10%", `more than one "p"`},
		{"p=rejct", "none", "quarantine 10%", "p tag must be"},
		{"p=reject; sp=no", "none", "quarantine 10%", "sp tag must be"},
	} {
		r := parse(t, "v=DMARC1; rua=mailto:a@example.org; "+tt.tags)
		next, _ := r.Rung().Next()
		problems := strings.Join(r.Problems(), "\n")
		if r.Rung().String() != tt.is || next.String() != tt.next || !strings.Contains(problems, tt.problem) || (problems == "") != (tt.problem == "") {
			t.Errorf("%s: is %s, next %s, problems %q", tt.tags, r.Rung(), next, problems)
		}
	}
}

func TestOtherTXTRecordsAreNotDMARC(t *testing.T) {
	for _, txt := range []string{"", "v=spf1 -all", "p=reject; v=DMARC1", "v=dmarc1; p=reject", "v=DMARC10", "x; v=DMARC1"} {
		if _, err := Parse(txt); err == nil {
			t.Errorf("took %q", txt)
		}
	}
}

func TestReportHosts(t *testing.T) {
	got := parse(t, "v=DMARC1; rua=mailto:a@Example.org!10m, mailto:b@example.org,https://x@web.example,mailto:c@third.example,mailto:none").ReportHosts()
	if !slices.Equal(got, []string{"example.org", "third.example"}) {
		t.Errorf("got %v", got)
	}
}

func TestAPartialRungWeakensAStricterSubdomainPolicy(t *testing.T) {
	first := Ladder()[1]
	if !parse(t, "v=DMARC1; p=none; sp=reject").Weakens(first) || parse(t, "v=DMARC1; p=none; sp=none").Weakens(first) {
		t.Error("only sp=reject should be weakened by quarantine at 10%")
	}
}

func TestDomain(t *testing.T) {
	for name, want := range map[string]string{
		" Example.ORG. ": "example.org", "bücher.example": "xn--bcher-kva.example",
		"BU\u0308CHER.example": "xn--bcher-kva.example", "faß.example": "xn--fa-hia.example", "ab--c._x.example": "ab--c._x.example",
		"org": "", "a..example": "", "a b.example": "", "https://example.org": "", "a@example.org": "",
	} {
		if got, _ := Domain(name); got != want {
			t.Errorf("Domain(%q) = %q, want %q", name, got, want)
		}
	}
}

func FuzzRecord(f *testing.F) {
	f.Add("v=DMARC1; p=reject; pct=10; t=y; rua=mailto:a@example.org!1m")
	f.Fuzz(func(t *testing.T, txt string) {
		r, err := Parse(txt)
		if err != nil || !r.Valid() {
			return
		}
		r.Problems()
		for _, rung := range Ladder() {
			if moved := parse(t, r.At(rung).String()); moved.Rung() != rung || moved.Tag("rua") != r.Tag("rua") {
				t.Fatalf("%s at %s became %s", r, rung, moved)
			}
		}
	})
}
