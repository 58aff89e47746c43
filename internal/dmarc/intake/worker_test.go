package intake

import (
	"strings"
	"testing"
)

func TestAWorkersAnswerIsOutsideInput(t *testing.T) {
	const sound = `{"reports": [{"org_name": "x", "domain": "example.org", "begin": "2027-01-01T00:00:00Z", "end": "2027-01-02T00:00:00Z",
		"outcomes": [{"header_from": "y"}], "rows": [{"ip": "2001:db8::1", "n": 1, "o": 0}]}]}`
	if _, err := decode([]byte(sound)); err != nil {
		t.Fatal(err)
	}
	for from, to := range map[string]string{
		`"o": 0`: `"o": 1`, `"n": 1`: `"n": -1`, `"x"`: `"\u001b[2J"`, `"y"`: `"` + strings.Repeat("y", 300) + `"`,
		"::1": "::1%words", "example.org": "", "2027-01-02": "2026-01-02", `"reports"`: `"other"`,
		`{"reports"`: `{"refusal": {"cause": "not_our_domain"}, "reports"`, `"rows"`: `"repairs": ["words"], "rows"`,
	} {
		if _, err := decode([]byte(strings.Replace(sound, from, to, 1))); err == nil {
			t.Errorf("took %s", to)
		}
	}
}
