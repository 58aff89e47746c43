package facts

import (
	"fmt"
	"strings"

	"chiusa/internal/content/words"
)

// clock is a time of day as it was written.
type clock struct {
	hour, minute int
	half         string // "am", "pm" or empty
	// certain reports that it cannot be just a number.
	certain bool
	// padded marks "08:00", which is not read as the evening.
	padded bool
	to     int
}

// addTimes gives each date the time written just after it or, failing that, just before.
func (r *reader) addTimes(dates []Date) {
	const reach = 7
	taken := 0
	for n := range dates {
		d := &dates[n]
		if d.term {
			continue
		}
		next := r.skip(d.tokens.to, timeFiller)
		if next < len(r.Tokens) && (n+1 == len(dates) || next < dates[n+1].tokens.from) && !strings.HasPrefix(r.Before(d.tokens.to), ". ") {
			if to, ok := r.timeAt(next, d); ok {
				d.End, taken = r.end(to-1), to
				continue
			}
		}
		for i := max(d.tokens.from-reach, taken, 0); i < d.tokens.from; i++ {
			timed := *d
			if to, ok := r.timeAt(i, &timed); ok && r.standsAlone(i) && to <= d.tokens.from && r.skip(to, timeFiller) >= d.tokens.from && r.sentence(i).holds(d.tokens.from) {
				*d = timed
				_, byThen := r.cueBefore(i, 0, deadline) // "by 5pm on Friday"
				d.Start, d.Deadline = r.start(i), d.Deadline || byThen
				break
			}
		}
		taken = d.tokens.to
	}
}

// timeAt reads a time or a range of times at token i into d.
func (r *reader) timeAt(i int, d *Date) (to int, ok bool) {
	m, introduced := r.At(i, at)
	if introduced {
		i = m.To
	}
	start, ok := r.clockAt(i)
	if !ok {
		return 0, false
	}
	var end clock
	hasEnd := false
	if m, ok := r.At(start.to, timeRange); ok {
		end, hasEnd = r.clockAt(m.To)
	} else if gap := strings.TrimSpace(r.Before(start.to)); gap == "-" || gap == "–" {
		end, hasEnd = r.clockAt(start.to)
	}
	if !start.certain && !introduced && (!hasEnd || !end.certain) {
		return 0, false
	}
	to = start.to
	if hasEnd {
		if start.half == "" && start.hour%12 <= end.hour%12 { // "2-3pm"
			start.half = end.half
		}
		d.EndTime, to = end.String(), end.to
	}
	d.Time = start.String()
	if d.EndTime <= d.Time {
		d.EndTime = ""
	}
	return to, true
}

func (r *reader) clockAt(i int) (c clock, ok bool) {
	if m, ok := r.At(i, namedTime); ok {
		return clock{hour: atoi(m.Value), certain: true, to: m.To}, true
	}
	if c.hour, ok = r.smallNumber(i, 2); !ok || c.hour > 23 {
		return c, false
	}
	c.to, c.padded = i+1, r.Word(i)[0] == '0'
	if minute, ok := r.smallNumber(c.to, 2); ok && len(r.Word(c.to)) == 2 && minute < 60 {
		if gap := r.Before(c.to); gap == ":" || gap == "." || gap == "," {
			c.minute, c.certain, c.to = minute, gap == ":", c.to+1
			if _, ok := r.smallNumber(c.to, 2); ok && r.Before(c.to) == ":" {
				c.to++ // seconds
			}
		}
	}
	if m, ok := r.At(c.to, halfDay); ok && r.adjacent(c.to) {
		c.half, c.certain, c.to = m.Value, true, m.To
		return c, true
	}
	if c.certain {
		return c, true
	}
	// "at 10% off", "at 20 euros", "at 12 Mill Lane"
	money, _ := r.currencyAfter(c.to)
	_, counted := r.At(c.to, notTime)
	street := r.adjacent(c.to) && r.Tokens[c.to].Break == words.NoBreak && r.Word(c.to)[0] < 'a' && r.Word(c.to) != strings.ToUpper(r.Word(c.to))
	return c, money == "" && !counted && !street && !r.glued(c.to) && !strings.HasPrefix(r.Before(c.to), "%") && !strings.HasPrefix(r.Before(c.to), "/")
}

func (c clock) String() string {
	hour := c.hour
	switch {
	case c.half == "am" && hour == 12:
		hour = 0
	case c.half == "pm" && hour < 12, c.half != "am" && !c.padded && hour >= 1 && hour <= 6: // nobody meets at 3 at night
		hour += 12
	}
	return fmt.Sprintf("%02d:%02d", hour, c.minute)
}
