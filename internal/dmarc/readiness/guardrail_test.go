package readiness

import (
	"strings"
	"testing"

	"chiusa/internal/dmarc/policy"
	"chiusa/internal/dmarc/source"
)

func sender(class source.Class, messages, aligned int64) source.Source {
	return source.Source{Class: class, Counts: source.Counts{Messages: messages, Aligned: aligned, DKIM: aligned}}
}

func dossier(rung int, sources ...source.Source) Dossier {
	return Dossier{
		Scanned: true, HasRecord: true, SPFValid: true, FreshReports: true,
		Published: policy.Ladder()[rung], DaysObserved: 30, DaysOnRung: 30, Traffic: Sum(sources),
	}
}

func TestScore(t *testing.T) {
	d := dossier(0, sender(source.Aligned, 3000, 3000), sender(source.SpoofingLikely, 900, 0),
		sender(source.Unknown, 60, 0), sender(source.UnknownLowVolume, 40, 0))
	d.DaysObserved = 7
	score := d.Score()
	for i, want := range []float64{30, 15, 15, 5, 5, 7.75} {
		if term := score.Terms[i]; term.Points != want {
			t.Errorf("%s: %g, want %g", term.Name, term.Points, want)
		}
	}
	if score.Exact != 77.75 || score.Rounded != 78 {
		t.Errorf("score %g, shown as %d", score.Exact, score.Rounded)
	}
	if got := (Dossier{}).Score().Exact; got != 0 {
		t.Errorf("no data scores %g", got)
	}
	if got := (Dossier{DaysObserved: 140}).Score().Exact; got != 10 {
		t.Errorf("140 days score %g", got)
	}
	d.Traffic, d.DaysObserved = Traffic{Messages: 10000, Aligned: 7125, Sources: 1, MainSourcesSign: true}, 14
	if score := d.Score(); score.Exact != 88.5 || score.Rounded != 88 {
		t.Errorf("score %g, shown as %d", score.Exact, score.Rounded)
	}
}

func TestGuardrail(t *testing.T) {
	const none, quarantine10, quarantine50, quarantine100, reject50 = 0, 1, 3, 4, 6
	good := sender(source.Trusted, 1000, 1000)
	with := func(d Dossier, change func(*Dossier)) Dossier { change(&d); return d }
	for _, tt := range []struct {
		name string
		d    Dossier
		want string
	}{
		{"healthy", dossier(none, good), ""},
		{"the last step", dossier(reject50, good), ""},
		{"nothing known", Dossier{Published: policy.Ladder()[none]}, "no_scan stale_reports low_volume score stay"},
		{"no record", with(dossier(none, good), func(d *Dossier) { d.HasRecord = false }), "no_record"},
		{"one message", dossier(none, sender(source.Aligned, 1, 1)), "low_volume"},
		{"known senders that all fail", dossier(none, sender(source.Trusted, 1000, 0)), "score alignment"},
		{"95% for quarantine", dossier(none, sender(source.Trusted, 1000, 950)), ""},
		{"94.9% for quarantine", dossier(none, sender(source.Trusted, 1000, 949)), "alignment"},
		{"98% for reject", dossier(quarantine100, sender(source.Trusted, 1000, 980)), ""},
		{"97.9% for reject", dossier(quarantine100, sender(source.Trusted, 1000, 979)), "alignment"},
		{"exactly 90", dossier(quarantine100, good, sender(source.Forwarder, 1000, 500)), ""},
		{"89.5, shown as 90", dossier(quarantine100, good, sender(source.Forwarder, 1000, 475)), "score"},
		{"SPF alone for quarantine", with(dossier(none, good), func(d *Dossier) { d.MainSourcesSign = false }), ""},
		{"SPF alone for reject", with(dossier(quarantine100, good), func(d *Dossier) { d.MainSourcesSign = false }), "score dkim"},
		{"an unknown source", dossier(none, good, sender(source.Unknown, 50, 0)), "unknown_source"},
		{"a small unknown source", dossier(none, good, sender(source.UnknownLowVolume, 49, 0)), ""},
		{"likely spoofing", dossier(none, good, sender(source.SpoofingLikely, 600, 0)), "alignment"},
		{"confirmed abuse", dossier(quarantine100, good, sender(source.Abuse, 1e6, 0)), ""},
		{"just broken", with(dossier(none, good), func(d *Dossier) { d.RecentlyFailing = true }), "recent_failures"},
		{"six days", with(dossier(quarantine10, good), func(d *Dossier) { d.DaysOnRung = 6 }), "stay"},
		{"seven days", with(dossier(quarantine10, good), func(d *Dossier) { d.DaysOnRung = 7 }), ""},
		{"13 days before 100%", with(dossier(quarantine50, good), func(d *Dossier) { d.DaysOnRung = 13 }), "stay"},
		{"14 days before 100%", with(dossier(quarantine50, good), func(d *Dossier) { d.DaysOnRung = 14 }), ""},
	} {
		next, _ := tt.d.Published.Next()
		var codes []string
		for _, blocker := range Guardrail(tt.d, next) {
			codes = append(codes, blocker.Code)
		}
		if got := strings.Join(codes, " "); got != tt.want {
			t.Errorf("%s: blocked by %q, want %q", tt.name, got, tt.want)
		}
	}
	for i, rung := range policy.Ladder() {
		if allowed := Guardrail(dossier(quarantine50, good), rung) == nil; allowed != (i == quarantine50 || i == quarantine100) {
			t.Errorf("from quarantine 50%% to %s: allowed is %v", rung, allowed)
		}
	}
}

func TestOnlyTheMainSourcesMustSign(t *testing.T) {
	unsigned := func(n int64) source.Source {
		return source.Source{Class: source.Aligned, Counts: source.Counts{Messages: n, Aligned: n, SPF: n}}
	}
	if !Sum([]source.Source{sender(source.Trusted, 900, 900), unsigned(100)}).MainSourcesSign {
		t.Error("a tenth of the mail counted as a main source")
	}
	if Sum([]source.Source{sender(source.Trusted, 800, 800), unsigned(200)}).MainSourcesSign {
		t.Error("a fifth of the mail did not count as a main source")
	}
}
