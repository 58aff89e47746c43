// Package intake opens files and messages in a sandboxed worker, checks what
// comes back, and files the reports under the owner's domains.
package intake

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"chiusa/internal/dmarc/report"
	"chiusa/internal/dmarc/store"
	"chiusa/internal/sandbox"
)

// A Refusal says why an input gave no reports.
type Refusal struct {
	Cause  store.Cause `json:"cause"`
	Detail string      `json:"detail"`
}

func (r *Refusal) Error() string { return r.Detail }

type answer struct {
	Reports []report.Report `json:"reports"`
	Refusal *Refusal        `json:"refusal"`
}

// Program returns the worker's side, for sandbox.Main.
func Program() sandbox.Program {
	return sandbox.Func("dmarc", func(input []byte) []byte {
		reports, err := report.Open(input)
		a := answer{Reports: reports}
		switch {
		case errors.Is(err, report.ErrTooLarge):
			a.Refusal = &Refusal{store.TooLarge, err.Error()}
		case errors.Is(err, report.ErrNotReport):
			a.Refusal = &Refusal{store.NotReport, err.Error()}
		case err != nil:
			a.Refusal = &Refusal{store.Damaged, err.Error()}
		}
		data, _ := json.Marshal(a) // the parent refuses an empty answer
		return data
	})
}

// inputsPerWorker bounds what one subverted worker gets to answer for.
const inputsPerWorker = 500

// An Opener opens one input at a time. Close it when done.
type Opener struct {
	NoSandbox bool

	worker *sandbox.Worker
	opened int
}

// Close ends the worker. The next Open starts another.
func (o *Opener) Close() {
	if o.worker != nil {
		o.worker.Close()
	}
	o.worker, o.opened = nil, 0
}

// Open returns an input's reports. The error is a *Refusal if the input is to blame.
func (o *Opener) Open(ctx context.Context, input []byte) ([]report.Report, error) {
	if len(input) > report.MaxBytes {
		return nil, &Refusal{store.TooLarge, report.ErrOversize.Error()}
	}
	frame, err := o.exchange(ctx, input)
	switch {
	case errors.Is(err, sandbox.ErrTimeout), errors.Is(err, sandbox.ErrMemory):
		return nil, &Refusal{store.TooLarge, fmt.Sprintf("%v: %v; if the machine was busy, 'chiusa dmarc accept' tries again", report.ErrTooLarge, err)}
	case errors.Is(err, sandbox.ErrCrashed):
		return nil, &Refusal{store.Damaged, fmt.Sprintf("it could not be read: %v", err)}
	case err != nil:
		return nil, err
	}
	a, err := decode(frame)
	if err != nil {
		o.Close()
		return nil, &Refusal{store.Damaged, report.Clean("the worker's answer is unusable: " + err.Error())}
	}
	if a.Refusal != nil {
		return nil, &Refusal{a.Refusal.Cause, report.Clean(a.Refusal.Detail)}
	}
	return a.Reports, nil
}

func (o *Opener) exchange(ctx context.Context, input []byte) (frame []byte, err error) {
	if o.opened == inputsPerWorker {
		o.Close()
	}
	if o.worker == nil {
		if o.worker, err = sandbox.Start(Program(), sandbox.Options{NoSandbox: o.NoSandbox}); err != nil {
			return nil, err
		}
	}
	o.opened++
	worker, sent := o.worker, make(chan error, 1)
	go func() { sent <- errors.Join(worker.Send(input), worker.Flush()) }()
	frame, err = worker.Receive(ctx)
	// A worker that answers without reading must not leave the sender blocked.
	defer context.AfterFunc(ctx, worker.Close)()
	defer time.AfterFunc(sandbox.DefaultTimeout, worker.Close).Stop()
	if sendErr := <-sent; err == nil && sendErr != nil {
		err = sandbox.ErrCrashed
	}
	if err != nil {
		o.Close()
	}
	return frame, err
}

// decode treats the worker's answer as the outside input that it is.
func decode(frame []byte) (a answer, err error) {
	if err := json.Unmarshal(frame, &a); err != nil {
		return a, err
	}
	if a.Refusal != nil {
		if !slices.Contains([]store.Cause{store.TooLarge, store.NotReport, store.Damaged}, a.Refusal.Cause) {
			return a, errors.New("unknown cause")
		}
		return a, nil
	}
	if len(a.Reports) == 0 || len(a.Reports) > report.MaxReports {
		return a, errors.New("no reports, or too many")
	}
	for i := range a.Reports {
		if err := a.Reports[i].Validate(); err != nil {
			return a, err
		}
	}
	return a, nil
}
