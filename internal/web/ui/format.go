package ui

import (
	"fmt"
	"strconv"
	"strings"
	"time"
)

// Number writes n with thousands separators.
func Number[N ~int | ~int64 | ~uint64](n N) string {
	digits := fmt.Sprintf("%d", n)
	for i := len(digits) - 3; i > 0 && digits[i-1] != '-'; i -= 3 {
		digits = digits[:i] + "," + digits[i:]
	}
	return digits
}

// Plural writes "1 page" or "2,048 pages".
func Plural[N ~int | ~int64 | ~uint64](n N, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "x"):
		noun += "es"
	case strings.HasSuffix(noun, "y") && !strings.HasSuffix(noun, "ay") && !strings.HasSuffix(noun, "ey"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return Number(n) + " " + noun
}

// Words turns an identifier such as "user_confirmed" into "user confirmed".
func Words[S ~string](id S) string {
	return strings.ToLower(strings.ReplaceAll(strings.ReplaceAll(string(id), "_", " "), "-", " "))
}

// Relative says how far t is from now, or gives its date when that is over a week.
func Relative(t, now time.Time) string {
	d := now.Sub(t).Abs()
	var span string
	switch {
	case d < time.Minute:
		return "just now"
	case d < time.Hour:
		span = strconv.Itoa(int(d.Minutes())) + " min"
	case d < 48*time.Hour:
		span = strconv.Itoa(int(d.Hours())) + " h"
	case d < 8*24*time.Hour:
		span = strconv.Itoa(int(d.Hours()/24)) + " days"
	default:
		return t.In(now.Location()).Format("2 Jan 2006")
	}
	if t.After(now) {
		return "in " + span
	}
	return span + " ago"
}
