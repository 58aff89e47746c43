package mailin

import (
	"fmt"
	"time"
)

// Progress says how far a sync or an import has come.
type Progress struct {
	Done int `json:"done"`
	// Total is zero if it is not known.
	Total     int     `json:"total"`
	PerSecond float64 `json:"per_second"`
}

func progressSince(start time.Time, done, total int) Progress {
	return Progress{done, total, float64(done) / max(time.Since(start).Seconds(), 0.001)}
}

// Left estimates the time to go, or returns zero.
func (p Progress) Left() time.Duration {
	if p.PerSecond <= 0 || p.Total <= p.Done {
		return 0
	}
	return time.Duration(float64(p.Total-p.Done)/p.PerSecond+1) * time.Second
}

// String is such as "1200 of 40000 messages, 800 a second, 49s left".
func (p Progress) String() string {
	switch {
	case p.Total == 0:
		return fmt.Sprintf("%d messages, %.0f a second", p.Done, p.PerSecond)
	case p.Left() == 0:
		return fmt.Sprintf("%d of %d messages", p.Done, p.Total)
	}
	return fmt.Sprintf("%d of %d messages, %.0f a second, %s left", p.Done, p.Total, p.PerSecond, p.Left())
}
