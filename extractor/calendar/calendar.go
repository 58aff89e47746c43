// Package calendar reads the event of an iCalendar file (RFC 5545).
//
// It parses outside bytes, so it may be called only inside a sandboxed worker.
package calendar

import (
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a worker cannot open the system's zone files

	"chiusa/extractor/facts"
)

// An Invitation is the first event of a calendar.
type Invitation struct {
	facts.Event
	Description string
	// IsReply marks an attendee's answer, which invites nobody.
	IsReply bool
}

type property struct{ value, zone string }

// A component is the properties between BEGIN and END, and the components among them.
type component struct {
	name       string
	properties map[string]property
	children   []*component
}

func (c *component) get(name string) string { return c.properties[name].value }

// Read returns the first event that has a start, or nil.
func Read(text string) *Invitation {
	calendar := parse(text)
	for _, event := range calendar.children {
		if event.name != "VEVENT" {
			continue
		}
		start, layout := calendar.time(event.properties["DTSTART"])
		if layout == "" {
			continue
		}
		method := strings.ToUpper(calendar.get("METHOD"))
		found := &Invitation{Description: unescape(event.get("DESCRIPTION")), IsReply: method == "REPLY", Event: facts.Event{
			Title: unescape(event.get("SUMMARY")), Location: unescape(event.get("LOCATION")), Start: start.Format(layout),
			Cancelled: method == "CANCEL" || strings.EqualFold(event.get("STATUS"), "CANCELLED"),
		}}
		end, endLayout := calendar.time(event.properties["DTEND"])
		if endLayout == "" {
			end, endLayout = start.Add(duration(event.get("DURATION"))), layout
		}
		if endLayout == time.DateOnly { // the day after the last
			end = end.AddDate(0, 0, -1)
		}
		if end.After(start) && end.Year() <= 9999 {
			found.End = end.Format(endLayout)
		}
		return found
	}
	return nil
}

func parse(text string) *component {
	unfold := strings.NewReplacer("\r\n ", "", "\r\n\t", "", "\n ", "", "\n\t", "")
	open := []*component{{properties: map[string]property{}}}
	for line := range strings.Lines(unfold.Replace(text)) {
		name, p := parseLine(strings.TrimSpace(line))
		switch top := open[len(open)-1]; {
		case strings.EqualFold(p.value, "VCALENDAR"):
		case name == "BEGIN" && len(open) < 8 && len(top.children) < 200:
			child := &component{name: strings.ToUpper(p.value), properties: map[string]property{}}
			top.children, open = append(top.children, child), append(open, child)
		case name == "BEGIN":
			return open[0]
		case name == "END" && len(open) > 1:
			open = open[:len(open)-1]
		default:
			top.properties[name] = p
		}
	}
	return open[0]
}

// parseLine splits NAME;TZID="a:b":value.
func parseLine(line string) (name string, p property) {
	quoted := false
	colon := strings.IndexFunc(line, func(r rune) bool {
		quoted = quoted != (r == '"')
		return r == ':' && !quoted
	})
	if colon < 0 {
		return "", p
	}
	name, params, _ := strings.Cut(line[:colon], ";")
	for param := range strings.SplitSeq(params, ";") {
		if key, value, _ := strings.Cut(param, "="); strings.EqualFold(key, "TZID") {
			p.zone = strings.Trim(value, `"`)
		}
	}
	p.value = line[colon+1:]
	return strings.ToUpper(name), p
}

func unescape(s string) string {
	return strings.NewReplacer(`\n`, "\n", `\N`, "\n", `\,`, ",", `\;`, ";", `\\`, `\`).Replace(s)
}

const (
	wallClock = "20060102T150405"
	unzoned   = "2006-01-02T15:04"
)

// time returns a time and the layout that says as much as is known of it, or "".
func (c *component) time(p property) (time.Time, string) {
	if t, err := time.Parse("20060102", p.value); err == nil {
		return t, time.DateOnly
	}
	value, isUTC := strings.CutSuffix(p.value, "Z")
	t, err := time.Parse(wallClock, value)
	switch {
	case err != nil:
		return t, ""
	case isUTC:
		return t, time.RFC3339
	}
	zone, err := time.LoadLocation(p.zone)
	if err != nil || p.zone == "" || p.zone == "Local" {
		if zone = c.definedZone(p.zone, t); zone == nil {
			return t, unzoned
		}
	}
	t, _ = time.ParseInLocation(wallClock, value, zone)
	return t, time.RFC3339
}

// definedZone finds the offset at a wall-clock time from the calendar's own
// VTIMEZONE, which is how Outlook's zone names are understood.
func (c *component) definedZone(id string, t time.Time) *time.Location {
	var zone *time.Location
	var latest time.Time
	for _, definition := range c.children {
		if definition.name != "VTIMEZONE" || unescape(definition.get("TZID")) != id {
			continue
		}
		for _, period := range definition.children {
			offset, err := time.Parse("-0700", period.get("TZOFFSETTO"))
			if onset := period.lastOnset(t); err == nil && !onset.After(t) && (zone == nil || onset.After(latest)) {
				_, seconds := offset.Zone()
				zone, latest = time.FixedZone("", seconds), onset
			}
		}
	}
	return zone
}

// lastOnset returns when a STANDARD or DAYLIGHT period last began, by a rule such
// as FREQ=YEARLY;BYMONTH=10;BYDAY=-1SU.
func (c *component) lastOnset(t time.Time) time.Time {
	first, _ := time.Parse(wallClock, c.get("DTSTART"))
	rule := map[string]string{}
	for part := range strings.SplitSeq(c.get("RRULE"), ";") {
		key, value, _ := strings.Cut(part, "=")
		rule[key] = value
	}
	month, err := strconv.Atoi(rule["BYMONTH"])
	day := rule["BYDAY"]
	if err != nil || len(day) < 3 || rule["UNTIL"] != "" && rule["UNTIL"] < t.Format(wallClock) {
		return first
	}
	nth, _ := strconv.Atoi(day[:len(day)-2])
	weekday := strings.Index("SU MO TU WE TH FR SA", day[len(day)-2:]) / 3
	if nth < 0 { // count back from the next month's first
		month, nth = month+1, nth+1
	}
	in := func(year int) time.Time {
		start := time.Date(year, time.Month(month), 1, first.Hour(), first.Minute(), 0, 0, time.UTC)
		return start.AddDate(0, 0, (weekday-int(start.Weekday())+7)%7+7*(nth-1))
	}
	if onset := in(t.Year()); !onset.After(t) {
		return onset
	}
	return in(t.Year() - 1)
}

// duration reads P1DT2H30M.
func duration(s string) time.Duration {
	var total, n time.Duration
	for _, c := range []byte(s[:min(len(s), 20)]) {
		if unit := strings.IndexByte("SMHDW", c); unit >= 0 {
			total, n = total+n*time.Second*[...]time.Duration{1, 60, 3600, 86400, 604800}[unit], 0
		} else if c >= '0' && c <= '9' {
			n = min(n*10+time.Duration(c-'0'), 10_000)
		}
	}
	return total
}
