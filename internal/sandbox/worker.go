package sandbox

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"time"
)

// DefaultTimeout is how long a worker may take over one frame.
const DefaultTimeout = 20 * time.Second

// Options say how to run a worker. The zero value is the safe default.
type Options struct {
	// NoSandbox leaves the worker unconfined, though still a separate process
	// with a time limit. It is for systems that have no sandbox.
	NoSandbox bool
	// Timeout replaces DefaultTimeout.
	Timeout time.Duration
}

// A Worker is the parent's end of a worker process. One goroutine may Send and
// Flush while another calls Receive.
type Worker struct {
	conn    *Conn
	cmd     *exec.Cmd
	timeout time.Duration
	stderr  prefixBuffer
	end     func()
}

// Close kills the process and waits for it. It is safe to call repeatedly and
// from any goroutine, and makes a blocked Send or Receive fail.
func (w *Worker) Close() { w.end() }

// Start starts a worker and waits until it has confined itself. If it cannot,
// the error is ErrUnavailable.
func Start(program Program, opts Options) (*Worker, error) {
	if _, err := lookup(program.Name); err != nil {
		return nil, err
	}
	w, err := spawn(program.Name, opts)
	if err != nil {
		return nil, fmt.Errorf("starting a worker: %w", err)
	}
	refusal, err := w.Receive(context.Background())
	if err != nil {
		// Not wrapped: no input is to blame for this.
		return nil, fmt.Errorf("a worker did not start (%s; %v; %q); if a system call filter wraps chiusa, "+
			"allow seccomp, landlock_* and prlimit64", err.Error(), w.cmd.ProcessState, w.stderr.prefix)
	}
	if len(refusal) > 0 {
		defer w.Close()
		return nil, fmt.Errorf("%w: %s; run chiusa on Linux (amd64 or arm64, in a container if need be) with seccomp allowed, "+
			"or pass --no-sandbox to parse mail unconfined", ErrUnavailable, refusal)
	}
	if opts.Timeout > 0 {
		w.timeout = opts.Timeout
	}
	return w, nil
}

func spawn(name string, opts Options) (*Worker, error) {
	path, err := executable()
	if err != nil {
		return nil, err
	}
	childIn, in, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	defer childIn.Close()
	out, childOut, err := os.Pipe()
	if err != nil {
		return nil, errors.Join(err, in.Close())
	}
	defer childOut.Close()
	widen(in)
	widen(out)

	w := &Worker{conn: newConn(out, in), timeout: DefaultTimeout}
	w.cmd = &exec.Cmd{
		Path: path, Args: []string{workerName, name}, Env: []string{},
		Stdin: childIn, Stdout: childOut, Stderr: &w.stderr, SysProcAttr: workerAttributes(),
	}
	if opts.NoSandbox {
		w.cmd.Args = append(w.cmd.Args, unconfinedFlag)
	}
	if err := w.cmd.Start(); err != nil {
		return nil, errors.Join(err, in.Close(), out.Close())
	}
	w.end = sync.OnceFunc(func() {
		_ = w.cmd.Process.Kill() // it may have died already
		_ = w.cmd.Wait()
		_, _ = in.Close(), out.Close()
	})
	return w, nil
}

// Send queues one frame made of the parts joined. It blocks while the pipe is
// full, so call Receive meanwhile: that is what enforces the time limit.
func (w *Worker) Send(parts ...[]byte) error { return w.conn.Send(parts...) }

// Flush writes the queued frames.
func (w *Worker) Flush() error { return w.conn.Flush() }

// Receive returns the next frame, which is valid until the next Receive. On
// any error the worker has been closed, and the error is ErrTimeout, ErrMemory,
// ErrCrashed or the context's.
func (w *Worker) Receive(ctx context.Context) ([]byte, error) {
	if frame, ok := w.conn.buffered(); ok {
		return frame, nil
	}
	limited, cancel := context.WithTimeout(ctx, w.timeout)
	defer cancel()
	stop := context.AfterFunc(limited, w.Close)
	frame, err := w.conn.Receive()
	interrupted := !stop()
	if err == nil && !interrupted {
		return frame, nil
	}
	w.Close()
	switch {
	case ctx.Err() != nil:
		return nil, ctx.Err()
	case interrupted:
		return nil, ErrTimeout
	case w.stderr.saysAny("out of memory", "stack exceeds", "address space collisions", "failed to allocate"):
		return nil, ErrMemory
	}
	return nil, ErrCrashed
}

// prefixBuffer keeps the start of a worker's standard error, where the Go
// runtime says why it died. Once a worker has seen mail, that is never shown.
type prefixBuffer struct{ prefix []byte }

func (b *prefixBuffer) saysAny(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(string(b.prefix), phrase) })
}

func (b *prefixBuffer) Write(p []byte) (int, error) {
	b.prefix = append(b.prefix, p[:min(len(p), 512-len(b.prefix))]...)
	return len(p), nil
}
