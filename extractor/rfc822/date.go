package rfc822

import (
	"strconv"
	"strings"
	"time"
)

// Date reads a Date field in the sender's zone, whatever the order of its
// pieces. It returns the zero time if there is no such date.
func Date(value string) time.Time {
	if value = strings.TrimSpace(value); len(value) > 10 && value[4] == '-' {
		for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05 -0700", time.DateTime} {
			if t, err := time.Parse(layout, value); err == nil {
				return t
			}
		}
	}
	d := date{year: -1}
	for value = skipSpaceAndComments(value[:min(len(value), 200)]); value != ""; value = skipSpaceAndComments(value) {
		end := strings.IndexAny(value, " \t,(")
		if end < 0 {
			end = len(value)
		}
		d.read(strings.ToLower(value[:end]))
		value = strings.TrimPrefix(value[end:], ",")
	}
	switch {
	case d.year < 0:
		return time.Time{}
	case d.year < 50:
		d.year += 2000
	case d.year < 1000: // RFC 5322 §4.3
		d.year += 1900
	}
	t := time.Date(d.year, d.month, d.day, d.clock[0], d.clock[1], min(d.clock[2], 59), 0, time.FixedZone("", d.offset))
	if d.year > 9998 || t.Month() != d.month || t.Day() != d.day || t.Minute() != d.clock[1] {
		return time.Time{}
	}
	return t
}

type date struct {
	year, day, offset int
	month             time.Month
	clock             [3]int
	timed, zoned      bool
}

func (d *date) read(token string) {
	if token == "" {
		return
	}
	if token[0] == '+' || token[0] == '-' {
		d.readOffset(token)
		return
	}
	if i := strings.IndexAny(token, "+-"); i > 0 { // 12-Jan-2024, 10:00:00+0100, GMT+1
		d.read(token[:i])
		if !d.timed {
			i++
		}
		d.read(token[i:])
		return
	}
	number, err := strconv.Atoi(strings.TrimSuffix(token, "."))
	switch {
	case isDigit(token[0]) && err != nil && !d.timed:
		d.timed = true
		for i, piece := range strings.SplitN(strings.ReplaceAll(token, ".", ":"), ":", 4) {
			if i < len(d.clock) {
				d.clock[i], _ = strconv.Atoi(piece)
			}
		}
	case err == nil && d.day == 0 && len(token) <= 2:
		d.day = number
	case err == nil && d.year < 0:
		d.year = number
	case err == nil && len(token) == 4:
		d.readOffset("+" + token)
	case token == "pm" && d.clock[0] < 12:
		d.clock[0] += 12
	case token == "am" && d.clock[0] == 12:
		d.clock[0] = 0
	case len(token) >= 3 && d.month == 0 && monthOf(token[:3]) != 0:
		d.month = monthOf(token[:3])
	case !d.zoned && d.timed && zoneHours(token) != 0:
		d.offset = zoneHours(token) * 3600
	}
}

func (d *date) readOffset(token string) {
	digits := strings.ReplaceAll(token[1:], ":", "")
	n, err := strconv.Atoi(digits)
	if len(digits) <= 2 {
		n *= 100
	}
	if err != nil || d.zoned || n < 0 || n >= 2400 {
		return
	}
	if d.offset, d.zoned = n/100*3600+n%100*60, true; token[0] == '-' {
		d.offset = -d.offset
	}
}

func monthOf(abbreviation string) time.Month {
	i := strings.Index("jan feb mar apr may jun jul aug sep oct nov dec", abbreviation)
	if i < 0 || i%4 != 0 {
		return 0
	}
	return time.Month(i/4 + 1)
}

// zoneHours knows the zones of RFC 5322 and the unambiguous ones in common use.
func zoneHours(name string) int {
	switch name {
	case "edt":
		return -4
	case "est", "cdt":
		return -5
	case "cst", "mdt":
		return -6
	case "mst", "pdt":
		return -7
	case "pst":
		return -8
	case "cet", "met", "bst":
		return 1
	case "cest", "mest", "eet":
		return 2
	case "eest", "msk":
		return 3
	case "jst", "kst":
		return 9
	}
	return 0
}
