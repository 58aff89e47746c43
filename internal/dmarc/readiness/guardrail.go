package readiness

import (
	"fmt"
	"math"

	"chiusa/internal/dmarc/policy"
)

// What a step up needs.
const (
	quarantineScore, rejectScore = 60, 90
	quarantineFloor, rejectFloor = 95, 98 // percent of legitimate mail that is aligned

	minMessages = 100
	stayDays    = 7
	// fullDays is the stay before a rung at 100%. RFC 9989 receivers treat all the
	// partial rungs alike, so for them that step goes from nothing to everything.
	fullDays = 14

	// FreshDays is how old the last report and the last scan may be.
	FreshDays = 3
)

// A Blocker is one reason why a step is unsafe.
type Blocker struct {
	Code   string `json:"code"`
	Reason string `json:"reason"`
}

// Guardrail returns why the domain must not move to target, or nothing if it
// may. Staying put is always allowed, and moving down never is: see Rollback.
func Guardrail(d Dossier, target policy.Rung) []Blocker {
	if target == d.Published {
		return nil
	}
	var blockers []Blocker
	need := func(met bool, code, format string, args ...any) {
		if !met {
			blockers = append(blockers, Blocker{code, fmt.Sprintf(format, args...)})
		}
	}
	if next, exists := d.Published.Next(); !exists || target != next {
		need(false, "not_next_rung", "the only step from %s is one rung up", d.Published)
		return blockers
	}
	score, floor, stay := float64(quarantineScore), int64(quarantineFloor), stayDays
	if target.Policy == policy.Reject {
		score, floor = rejectScore, rejectFloor
	}
	if target.Percent == 100 {
		stay = fullDays
	}
	need(d.Scanned, "no_scan", "DNS has not been read in the last %d days; run 'chiusa dmarc scan'", FreshDays)
	need(d.HasRecord || !d.Scanned, "no_record", "no valid DMARC record is published; start with p=none")
	need(d.FreshReports, "stale_reports", "no report covers the last %d days", FreshDays)
	need(d.Legitimate >= minMessages, "low_volume", "reports cover %d legitimate messages, and %d are needed", d.Legitimate, minMessages)
	need(d.BlockingSources == 0, "unknown_source", "unknown sources that fail DMARC: %d; mend or classify each", d.BlockingSources)
	need(d.Score().Exact >= score, "score", "the score is %g, and %s needs %g", math.Floor(10*d.Score().Exact)/10, target.Policy, score)
	need(AtLeast(d.Aligned, d.Legitimate, floor), "alignment",
		"%s of legitimate mail is aligned, and %s needs %d%%; mend the failing sources, or mark them as abuse",
		Percent(d.Aligned, d.Legitimate), target.Policy, floor)
	need(!d.RecentlyFailing, "recent_failures", "under %d%% of your own mail of the last %d days is aligned", quarantineFloor, FreshDays)
	need(d.MainSourcesSign || target.Policy != policy.Reject, "dkim", "reject needs aligned DKIM from every main source")
	need(min(d.DaysOnRung, d.DaysObserved) >= stay, "stay", "reports cover %d days at %s, and %s needs %d",
		d.DaysOnRung, d.Published, target, stay)
	return blockers
}

// UnderFloor reports whether too little of some mail is aligned for any enforcement.
func UnderFloor(aligned, messages int64) bool { return !AtLeast(aligned, messages, quarantineFloor) }

// rollbackPercent is well under the floors, so that advice does not swing.
const rollbackPercent = 90

// Rollback returns the rung to step down to when enforcement is losing the
// owner's own recent mail. No model has a say in it.
func Rollback(published policy.Rung, ownAligned, ownMessages int64) (to policy.Rung, reason string, advised bool) {
	to, exists := published.Previous()
	if !exists || ownMessages < minMessages || AtLeast(ownAligned, ownMessages, rollbackPercent) {
		return published, "", false
	}
	return to, fmt.Sprintf("Only %s of your own recent mail is aligned, so receivers are acting on the rest. "+
		"Mend the failing source, or step down to %s meanwhile.", Percent(ownAligned, ownMessages), to), true
}
