package workspace

import (
	"strconv"
	"strings"
	"time"

	"chiusa/mailin"
)

// MailListArgs are a search of the mail as it is typed: the arguments of
// mail_list, and of the command and the page that search.
type MailListArgs struct {
	Query     string `json:"query,omitempty" jsonschema:"words that must all occur; put a phrase in double quotes"`
	From      string `json:"from,omitempty" jsonschema:"an address, @domain, or words of the sender's name"`
	To        string `json:"to,omitempty" jsonschema:"the same, for To and Cc"`
	Since     string `json:"since,omitempty" jsonschema:"a date (2027-01-31), an RFC 3339 time, or an age (24h)"`
	Until     string `json:"until,omitempty" jsonschema:"the same; a date includes its day"`
	Thread    string `json:"thread,omitempty" jsonschema:"a card's thread, to get the conversation"`
	Label     string `json:"label,omitempty" jsonschema:"only mail with it"`
	Unhandled bool   `json:"unhandled,omitempty" jsonschema:"only mail not yet finished"`
	Unread    bool   `json:"unread,omitempty" jsonschema:"only unopened mail"`
	Flagged   bool   `json:"flagged,omitempty" jsonschema:"only starred mail"`
	Limit     int    `json:"limit,omitempty" jsonschema:"20 unless given, and at most 200"`
	Cursor    string `json:"cursor,omitempty" jsonschema:"the cursor of the page before"`
}

// Filter returns the search as the mail store takes it.
func (args MailListArgs) Filter() (f mailin.Filter, err error) {
	f = mailin.Filter{
		Query: args.Query, From: args.From, To: args.To, Thread: args.Thread, Label: strings.TrimSpace(args.Label),
		Unhandled: args.Unhandled, Unread: args.Unread, Flagged: args.Flagged, Limit: args.Limit, Cursor: args.Cursor,
	}
	if f.Since, err = ParseSince(args.Since); err != nil {
		return f, err
	}
	if day, err := time.Parse(time.DateOnly, strings.TrimSpace(args.Until)); err == nil {
		f.Until = day.AddDate(0, 0, 1)
	} else if f.Until, err = parseTime("until", args.Until); err != nil {
		return f, err
	}
	if !f.Until.IsZero() && !f.Until.After(f.Since) {
		return f, refuse(Invalid, "the search ends before it starts; give an until that is later than since")
	}
	return f, nil
}

// ParseSince reads a date, a time or an age. A time with no zone is in UTC, as
// cards are. The empty text is the zero time.
func ParseSince(text string) (time.Time, error) { return parseTime("since", text) }

func parseTime(argument, text string) (time.Time, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return time.Time{}, nil
	}
	for _, layout := range []string{time.DateOnly, time.RFC3339, "2006-01-02T15:04:05", time.DateTime} {
		if at, err := time.Parse(layout, strings.ToUpper(text)); err == nil {
			return at, nil
		}
	}
	if age, err := time.ParseDuration(text); err == nil && age >= 0 {
		return time.Now().Add(-age), nil
	}
	if days, err := strconv.ParseUint(strings.TrimSuffix(text, "d"), 10, 15); err == nil && strings.HasSuffix(text, "d") {
		return time.Now().AddDate(0, 0, -int(days)), nil
	}
	return time.Time{}, refuse(Invalid, "%s: %.40q is not a time; write 2027-01-31, 2027-01-31T08:00:00Z, 24h or 7d", argument, text)
}
