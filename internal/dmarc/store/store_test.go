package store

import (
	"errors"
	"slices"
	"testing"
	"time"

	"chiusa/internal/db"
	"chiusa/internal/db/dbtest"
	"chiusa/internal/dmarc/report"
	"chiusa/internal/dmarc/scan"
	"chiusa/internal/dmarc/spf"
)

const ours = "example.org"

var newYear = time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)

// inStore runs a test in one transaction, on a store that has our domain.
func inStore(t *testing.T, test func(tx *db.Tx)) {
	t.Helper()
	check(t, dbtest.Open(t, db.Main).Write(t.Context(), func(tx *db.Tx) error {
		check(t, PutDomain(t.Context(), tx, Domain{Name: ours}))
		test(tx)
		return nil
	}))
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func file(t *testing.T, tx *db.Tx, input, org, id string, begin time.Time, messages int64) (added bool, err error) {
	t.Helper()
	filing, err := Prepare(&report.Report{
		Heading: report.Heading{OrgName: org, ID: id, Domain: ours, Begin: begin, End: begin.Add(Day - time.Second)},
		Records: report.Records{Outcomes: []report.Outcome{{}}, Rows: []report.Row{{Count: messages}}},
	})
	check(t, err)
	return PutReport(t.Context(), tx, ours, input, filing)
}

func TestWhatMakesTwoReportsOne(t *testing.T) {
	inStore(t, func(tx *db.Tx) {
		for _, tt := range []struct {
			name, org, id string
			days          int
			messages      int64
			added         bool
			err           error
		}{
			{"the first", "a.example", "1", 0, 5, true, nil},
			{"sent again", "A.example", "1", 0, 5, false, nil},
			{"with other figures", "a.example", "1", 0, 6, false, ErrDiffers},
			{"with other dates", "a.example", "1", 1, 5, false, ErrDiffers},
			{"another reporter's", "b.example", "1", 0, 5, true, nil},
			{"with no id", "a.example", "", 0, 5, true, nil},
			{"with no id, of the next day", "a.example", "", 1, 5, true, nil},
		} {
			if added, err := file(t, tx, "input", tt.org, tt.id, newYear.AddDate(0, 0, tt.days), tt.messages); added != tt.added || !errors.Is(err, tt.err) {
				t.Errorf("%s: added %v, %v", tt.name, added, err)
			}
		}
	})
}

func TestAReportIsOfTheDayInItsMiddle(t *testing.T) {
	inStore(t, func(tx *db.Tx) {
		for id, hours := range map[string]time.Duration{"Tokyo": -9, "California": 8} {
			_, err := file(t, tx, "input", "a.example", id, newYear.Add(hours*time.Hour), 1)
			check(t, err)
		}
		var days []time.Time
		check(t, EachReport(t.Context(), tx, ours, newYear, newYear, func(day time.Time, _ report.Summary, _ report.Records) { days = append(days, day) }))
		if !slices.Equal(days, []time.Time{newYear, newYear}) {
			t.Errorf("got %v", days)
		}
	})
}

func recordsWith(policy string) scan.Snapshot {
	return scan.Snapshot{DMARC: &scan.DMARC{Record: "v=DMARC1; " + policy, Domain: ours}, SPF: &spf.Result{Record: "v=spf1 -all"}}
}

func TestAScanIsStoredOnlyIfItDiffers(t *testing.T) {
	inStore(t, func(tx *db.Tx) {
		for day, tt := range []struct {
			policy     string
			unanswered []string
			drift      int
		}{{"p=none", nil, 0}, {"p=none", nil, 0}, {"p=reject", nil, 1}, {"p=reject; fo=1", nil, 1}, {"p=reject; fo=1", []string{scan.PartSPF}, 0}} {
			if drift, err := PutScan(t.Context(), tx, ours, recordsWith(tt.policy), tt.unanswered, newYear.AddDate(0, 0, day)); err != nil || len(drift) != tt.drift {
				t.Errorf("day %d: %v, %v", day, drift, err)
			}
		}
		scans, err := Scans(t.Context(), tx, ours, 10)
		check(t, err)
		domain, err := GetDomain(t.Context(), tx, ours)
		if err != nil || len(scans) != 3 || !domain.RungSince.Equal(newYear.AddDate(0, 0, 2)) || !domain.Scanned.Equal(newYear.AddDate(0, 0, 3)) {
			t.Errorf("%d scans of %+v, %v", len(scans), domain, err)
		}
	})
}

func TestRetentionKeepsWhatIsStillNeeded(t *testing.T) {
	inStore(t, func(tx *db.Tx) {
		ctx, old := t.Context(), newYear.AddDate(-1, 0, 0)
		for input, begin := range map[string]time.Time{"old": old, "recent": newYear} {
			check(t, PutInput(ctx, tx, Input{ID: input, Received: old}, Pack([]byte(input))))
			_, err := file(t, tx, input, "a.example", input, begin, 1)
			check(t, err)
			_, err = PutScan(ctx, tx, ours, recordsWith("p=none; x="+input), nil, old)
			check(t, err)
		}
		counted, err := CountExpired(ctx, tx, newYear)
		check(t, err)
		if removed, err := RemoveExpired(ctx, tx, newYear); err != nil || removed != counted || removed != (Expired{Reports: 1, Inputs: 1, Scans: 1}) {
			t.Errorf("counted %+v and removed %+v, %v", counted, removed, err)
		}
		records, err := Records(ctx, tx, ours)
		check(t, err)
		if original, err := Original(ctx, tx, "recent"); err != nil || string(original) != "recent" || records.DMARC == nil {
			t.Errorf("left %q and %+v, %v", original, records, err)
		}
	})
}

func TestClosest(t *testing.T) {
	domains := []Domain{{Name: "news.example.org"}, {Name: ours}}
	for name, want := range map[string]string{"Example.ORG.": ours, "a.news.example.org": "news.example.org", "badexample.org": "", "org": ""} {
		if got, found := Closest(domains, name); got.Name != want || found != (want != "") {
			t.Errorf("%s is under %q", name, got.Name)
		}
	}
}
