package extractor

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"chiusa/internal/sandbox"
)

// faulty is an extractor that fails as the body of a message tells it to, and
// numbers the messages it has seen in place of their thread.
var faulty = sandbox.Program{Name: "faulty", Serve: func(conn *sandbox.Conn) error {
	seen := 0
	return serve(conn, func(j job, lookup lookupFunc) Result {
		r := extract(j, lookup)
		switch seen++; {
		case r.Text == "crash", r.Card.Subject == "crash", len(r.Card.Attachments) > 0 && j.depth == readAll:
			panic("crash")
		case r.Text == "hang" && j.depth == readAll:
			time.Sleep(time.Hour)
		case r.Text == "lie":
			r.Card.Auth = Auth{DKIM: DKIMPass, Domain: "example.org"}
		case r.Text == "phone home":
			for i := 0; ; i++ {
				_, _ = lookup("secret.example.net")
				_, _ = lookup(fmt.Sprint(i, "._domainkey.example.net"))
			}
		}
		r.Headers.MessageID = fmt.Sprint(seen)
		return r
	})
}}

func TestMain(m *testing.M) {
	sandbox.Main(Program(), faulty)
	os.Exit(m.Run())
}

func newPool(t testing.TB, program sandbox.Program, opts Options) *Pool {
	opts.NoSandbox = !sandbox.Supported
	p := NewPool(opts)
	p.program = program
	t.Cleanup(p.Close)
	return p
}

func messages(bodies ...string) []Message {
	var batch []Message
	for _, body := range bodies {
		batch = append(batch, Message{Raw: []byte(header + "\n" + body)})
	}
	return batch
}

func TestLostWorkerCostsOneCard(t *testing.T) {
	p := newPool(t, faulty, Options{})
	bodies := []string{"one", "crash", "two", "lie", "crash", "three"}
	want := []Cause{"", CauseCrash, "", CauseBadAnswer, CauseCrash, ""}
	results, err := p.Backfill(t.Context(), messages(bodies...))
	if err != nil || len(results) != len(bodies) {
		t.Fatal(len(results), err)
	}
	for i, r := range results {
		if r.Card.Unreadable != want[i] || r.Card.From.Address != "ada@example.org" || want[i] == "" && r.Text != bodies[i] {
			t.Errorf("%s: %+v", bodies[i], r)
		}
	}
	if faults := p.Faults(); len(faults) != 2 || faults[CauseCrash] != 2 || faults[CauseBadAnswer] != 1 {
		t.Errorf("faults = %v", faults)
	}
	p = newPool(t, faulty, Options{Timeout: 2 * time.Second})
	if r, err := p.Live(t.Context(), messages("hang")[0]); err != nil || r.Card.Unreadable != CauseTimeout || r.Card.Subject != "Hello" {
		t.Errorf("hang: %+v, %v", r.Card, err)
	}
}

func TestWorkerThatDiedIdleCostsNothing(t *testing.T) {
	p := newPool(t, Program(), Options{})
	for range 2 {
		results, err := p.Backfill(t.Context(), messages("one"))
		if err != nil || results[0].Text != "one" {
			t.Fatal(results, err)
		}
		p.idle[0].Close()
	}
}

func TestWhatCanBeSalvagedIs(t *testing.T) {
	p, received := newPool(t, faulty, Options{}), time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	r, err := p.Live(t.Context(), Message{Raw: []byte(header + multipart("mixed", plain("Hi"), file("a.pdf", "application/pdf", "x")))})
	if err != nil || r.Text != "Hi" || r.Card.Attachments[0].Unread != CauseCrash {
		t.Errorf("a bad attachment: %+v, %v", r, err)
	}
	r, err = p.Live(t.Context(), Message{Raw: []byte("Subject: crash\n\n"), Received: received})
	if err != nil || r.Card.Unreadable != CauseCrash || r.Card.Date != received {
		t.Errorf("a bad header: %+v, %v", r, err)
	}
}

func TestOnlyBackfillReusesWorkers(t *testing.T) {
	p, other := newPool(t, faulty, Options{}), newPool(t, faulty, Options{})
	var seen []string
	for _, pool := range []*Pool{p, p, other} {
		results, err := pool.Backfill(t.Context(), messages("old"))
		if err != nil {
			t.Fatal(err)
		}
		live, err := pool.Live(t.Context(), messages("new")[0])
		if err != nil {
			t.Fatal(err)
		}
		seen = append(seen, results[0].Headers.MessageID, live.Headers.MessageID)
	}
	if got := strings.Join(seen, " "); got != "1 1 2 1 1 1" {
		t.Errorf("each message was its worker's number %s", got)
	}
}

func TestConcurrentBatchesKeepTheirOrder(t *testing.T) {
	p := newPool(t, Program(), Options{Workers: 2})
	var group sync.WaitGroup
	for batch := range 4 {
		group.Go(func() {
			bodies := make([]string, 200) // more than the pipes hold, both ways
			for i := range bodies {
				bodies[i] = fmt.Sprint(batch, i, strings.Repeat("=", 8000))
			}
			results, err := p.Backfill(t.Context(), messages(bodies...))
			if err != nil {
				t.Error(err)
			}
			for i, r := range results {
				if r.Text != bodies[i] {
					t.Errorf("batch %d, message %d has %.10q", batch, i, r.Text)
				}
			}
		})
	}
	group.Wait()
}

func TestCancellingIsNotTheMessagesFault(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), 100*time.Millisecond)
	defer cancel()
	if _, err := newPool(t, faulty, Options{}).Backfill(ctx, messages("one", "hang")); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("err = %v", err)
	}
}

func TestSizeLimit(t *testing.T) {
	p := newPool(t, Program(), Options{Timeout: time.Minute})
	start := header + "Content-Type: multipart/mixed; boundary=b\n\n--b\n\nHi\n--b\n" + file("a.bin", "application/octet-stream", "")
	raw := append([]byte(start), bytes.Repeat([]byte("A"), MaxMessageSize+1-len(start))...)
	results, err := p.Backfill(t.Context(), []Message{{Raw: raw[:MaxMessageSize]}, {Raw: raw}, {Raw: raw[:1000], Partial: true}})
	if err != nil {
		t.Fatal(err)
	}
	if r := results[0]; r.Card.Unreadable != "" || r.Text != "Hi" || r.Card.Attachments[0].Size < 70<<20 {
		t.Errorf("at the limit: %+v", r.Card)
	}
	for _, r := range results[1:] {
		if r.Card.Unreadable != CauseTooLarge || r.Card.Subject != "Hello" {
			t.Errorf("past the limit: %+v", r.Card)
		}
	}
}
