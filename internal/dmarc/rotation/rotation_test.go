package rotation

import (
	"testing"
	"time"

	"chiusa/internal/dmarc/scan"
)

func TestStages(t *testing.T) {
	start := time.Date(2027, 1, 1, 0, 0, 0, 0, time.UTC)
	day := func(n int) time.Time { return start.AddDate(0, 0, n) }
	key, _, err := Generate(scan.Selector{Name: "new", Domain: "example.org"}, "old", start)
	if err != nil {
		t.Fatal(err)
	}
	key.Published = start
	served, oldLive := scan.ParseKey(key.Selector, key.Record), scan.Key{Selector: key.Old(), State: scan.KeyLive}
	both := []scan.Key{served, oldLive}
	used := func(oldUntil int) map[scan.Selector]Seen {
		return map[scan.Selector]Seen{key.Selector: {day(2), day(20)}, key.Old(): {day(-30), day(oldUntil)}}
	}
	for _, tt := range []struct {
		name              string
		dns               []scan.Key
		seen              map[scan.Selector]Seen
		reportsUntil, now time.Time
		want              Stage
	}{
		{"not in DNS", nil, nil, start, start, Publish},
		{"another key in DNS", []scan.Key{{Selector: key.Selector, State: scan.KeyLive, Fingerprint: "other"}}, nil, start, day(1), Publish},
		{"only its first 255 bytes", []scan.Key{scan.ParseKey(key.Selector, key.Record[:255])}, nil, start, day(1), Publish},
		{"just published", both, nil, start, start.Add(time.Hour), Wait},
		{"caches have expired", both, nil, start, day(1), Switch},
		{"13 days since the old one", both, used(3), day(16), day(16), Overlap},
		{"14 days since the old one", both, used(3), day(17), day(17), Retire},
		{"a server still uses the old one", both, used(19), day(20), day(20), Overlap},
		{"reports stopped coming", both, used(3), day(5), day(25), Overlap},
		{"revoked", []scan.Key{served, scan.ParseKey(key.Old(), "v=DKIM1; p=")}, used(3), day(20), day(20), Done},
	} {
		if got := Track([]Key{key}, scan.Snapshot{Keys: tt.dns}, tt.seen, tt.reportsUntil, tt.now)[0]; got.Stage != tt.want {
			t.Errorf("%s: %s (%s), want %s", tt.name, got.Stage, got.Next, tt.want)
		}
	}
}
