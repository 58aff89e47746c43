package workspace

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestAQuietWorkspacePollsSeldomAndWakesAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var q quietness
		rests := func(pause, want time.Duration) {
			t.Helper()
			start := time.Now()
			if noError(t, q.rest(t.Context(), pause, nil)); time.Since(start) != want {
				t.Errorf("a pause of %v took %v, want %v", pause, time.Since(start), want)
			}
		}
		q.observe(0, time.Now())
		rests(time.Second, time.Second)
		time.Sleep(quietAfter)
		q.observe(0, time.Now())
		rests(time.Second, quietPause)
		rests(time.Hour, time.Hour)
		time.AfterFunc(3*time.Second, func() { q.observe(1, time.Now()) })
		rests(time.Second, 3*time.Second)
		rests(time.Second, time.Second)
	})
}
