package outbox

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"chiusa/internal/db"
)

// offer drafts a reply and approves it if the valve lets it out.
func (f *fixture) offer(s Settings, p Passage, to, message string) (why string) {
	d := Draft{Message: message, Letter: Letter{To: []string{to}, Body: "Yes.\n"}}
	f.write(func(tx *db.Tx) (err error) {
		if err := Add(f.Context(), tx, &d, f.now); err != nil {
			return err
		}
		if why, err = s.Stops(f.Context(), tx, d, p, f.now); why != "" || err != nil {
			return err
		}
		return Approve(f.Context(), tx, &d, ByValve, f.now)
	})
	return why
}

func TestTheValveHasACapOnAllSendersTogether(t *testing.T) {
	f := setUp(t)
	open, good := Settings{ValveOpened: f.now, PerSender: 1}, Passage{f.now, true, true, true, true, true}
	for i := range valvePerDay + 1 {
		if why := f.offer(open, good, fmt.Sprintf("s%d@example.com", i), fmt.Sprint(i)); (why == "") != (i < valvePerDay) {
			t.Fatalf("reply %d: %q", i+1, why)
		}
	}
}

func TestTheValveNeedsEveryCondition(t *testing.T) {
	f := setUp(t)
	good := Passage{f.now, true, true, true, true, true}
	if why := f.offer(Settings{}, good, "bea@example.com", "m"); why != "the valve is closed" {
		t.Errorf("by default: %q", why)
	}
	open := Settings{ValveOpened: f.now.Add(time.Second / 2), PerSender: 1}
	for want, spoil := range map[string]func(*Passage){
		"did not arrive":    func(p *Passage) { p.Arrived = f.now.Add(-time.Second) },
		"not authenticated": func(p *Passage) { p.Authenticated = false },
		"list or a robot":   func(p *Passage) { p.Personal = false },
		"your own":          func(p *Passage) { p.FromOthers = false },
		"has a warning":     func(p *Passage) { p.Unflagged = false },
		"has read more":     func(p *Passage) { p.OnlyShared = false },
	} {
		p := good
		spoil(&p)
		if why := f.offer(open, p, "bea@example.com", want); !strings.Contains(why, want) {
			t.Errorf("got %q, want %q", why, want)
		}
	}
	for i, step := range []struct {
		wait     time.Duration
		to, want string
	}{
		{0, "No-Reply@example.com", "robot"},
		{0, "bea@example.com", ""},
		{0, "Bea+2@example.com", "this sender has had"},
		{0, "carlo@example.com", ""},
		{24 * time.Hour, "bea@example.com", ""},
	} {
		f.now = f.now.Add(step.wait)
		if why := f.offer(open, good, step.to, fmt.Sprint(i)); !strings.Contains(why, step.want) || step.want == "" && why != "" {
			t.Errorf("to %s: got %q, want %q", step.to, why, step.want)
		}
	}
	if why := f.offer(open, good, "dora@example.com", "1"); !strings.Contains(why, "had a reply before") {
		t.Errorf("a second reply to one message: %q", why)
	}
}
