package web

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"chiusa/gate"
	"chiusa/internal/web/ui"
	"chiusa/internal/workspace"
)

func readCallChoice(r *request, choice *workspace.CallChoice) (err error) {
	for _, id := range r.fields("listed") {
		if !slices.Contains(r.fields("archive"), id) {
			choice.Keep = append(choice.Keep, id)
		}
	}
	switch widen := r.form("widen"); widen {
	case "":
		return nil
	case "session":
		choice.Session = true
	case "always":
		choice.Always = true
	default:
		if choice.For, err = time.ParseDuration(widen); err != nil {
			return fmt.Errorf("%q is not a length of time", widen)
		}
	}
	// Each grant is a field named for its kind, which the person may have made wider.
	for _, kind := range []gate.GrantKind{gate.GrantHost, gate.GrantFolder, gate.GrantCommand, gate.GrantTool} {
		for _, value := range r.fields("grant-" + string(kind)) {
			if slices.Contains(r.fields("offered-"+string(kind)), value) {
				continue
			}
			grant, err := gate.NewGrant(kind, strings.TrimSpace(value))
			if err != nil {
				return err
			}
			choice.Wider = append(choice.Wider, grant)
		}
	}
	return nil
}

// stepLook returns a step's tone and its outcome in a word.
func stepLook(step gate.Step) (ui.Tone, string) {
	switch {
	case step.Skipped:
		return ui.Neutral, "skipped"
	case step.Verdict == gate.Allow:
		return ui.Good, "passed"
	case step.Verdict == gate.Review:
		return ui.Warn, "held"
	}
	return ui.Danger, "blocked"
}

// inFours groups an account's number as banks print it, so that two can be compared by eye.
func inFours(account string) string {
	var groups []string
	for group := range slices.Chunk([]rune(account), 4) {
		groups = append(groups, string(group))
	}
	return strings.Join(groups, " ")
}
