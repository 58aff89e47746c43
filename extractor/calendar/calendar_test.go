package calendar

import (
	"strings"
	"testing"

	"chiusa/extractor/facts"
)

const outlookZone = "BEGIN:VTIMEZONE\nTZID:W. Europe Standard Time\n" +
	"BEGIN:STANDARD\nDTSTART:16010101T030000\nTZOFFSETTO:+0100\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=10\nEND:STANDARD\n" +
	"BEGIN:DAYLIGHT\nDTSTART:16010101T020000\nTZOFFSETTO:+0200\nRRULE:FREQ=YEARLY;BYDAY=-1SU;BYMONTH=3\nEND:DAYLIGHT\nEND:VTIMEZONE\n"

func calendarOf(event string) string {
	return strings.ReplaceAll("BEGIN:VCALENDAR\n"+outlookZone+"BEGIN:VEVENT\n"+event+"\nBEGIN:VALARM\nSUMMARY:alarm\nEND:VALARM\nEND:VEVENT\nEND:VCALENDAR\n", "\n", "\r\n")
}

func TestRead(t *testing.T) {
	for event, want := range map[string]facts.Event{
		"SUMMARY;LANGUAGE=it:Riunione\\, bud\n get\nLOCATION:Sala 1\nDTSTART:20270315T130000Z\nDTEND:20270315T140000Z": {
			Title: "Riunione, budget", Location: "Sala 1", Start: "2027-03-15T13:00:00Z", End: "2027-03-15T14:00:00Z",
		},
		"DTSTART;TZID=America/New_York:20270315T090000\nDURATION:PT1H30M":  {Start: "2027-03-15T09:00:00-04:00", End: "2027-03-15T10:30:00-04:00"},
		`DTSTART;TZID="W. Europe Standard Time":20270327T090000`:           {Start: "2027-03-27T09:00:00+01:00"},
		"DTSTART;TZID=W. Europe Standard Time:20270328T090000":             {Start: "2027-03-28T09:00:00+02:00"},
		"DTSTART;TZID=W. Europe Standard Time:20271031T090000":             {Start: "2027-10-31T09:00:00+01:00"},
		"DTSTART;TZID=Tokyo Standard Time:20270315T090000\nnot a property": {Start: "2027-03-15T09:00:00+09:00"},
		"DTSTART;TZID=Nowhere:20270315T090000\nSTATUS:CANCELLED":           {Start: "2027-03-15T09:00", Cancelled: true},
		"DTSTART;VALUE=DATE:20270315\nDTEND;VALUE=DATE:20270316":           {Start: "2027-03-15"},
		"DTSTART;VALUE=DATE:20270315\nDTEND;VALUE=DATE:20270318":           {Start: "2027-03-15", End: "2027-03-17"},
	} {
		if got := Read(calendarOf(event)); got == nil || got.Event != want {
			t.Errorf("%s\ngot %+v, want %+v", event, got, want)
		}
	}
	typed := "begin:vcalendar \nBegin:VEvent \ndtstart:20270315 \ndescription:" + strings.Repeat(`a\,`, 400) + "\nend:vevent\nend:vcalendar"
	if got := Read(typed); got == nil || got.Start != "2027-03-15" || got.Description != strings.Repeat("a,", 400) {
		t.Errorf("a file typed by hand gave %+v", got)
	}
	if got := Read(calendarOf("DTSTART:soon")); got != nil {
		t.Errorf("an event with no start gave %+v", got)
	}
}

func FuzzRead(f *testing.F) {
	f.Add(calendarOf("DTSTART;TZID=W. Europe Standard Time:20270328T090000\nDURATION:P1DT2H"))
	f.Fuzz(func(t *testing.T, text string) {
		if got := Read(text); got != nil && len(got.Start) < len("2027-03-15") {
			t.Errorf("start = %q", got.Start)
		}
	})
}
