package sandbox

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"
)

var (
	echo = Func("echo", func(request []byte) []byte { return request })
	// probe tries what the request names, on something that the test set up.
	probe = Func("probe", func(request []byte) []byte {
		action, target, _ := strings.Cut(string(request), " ")
		if err := attempt(action, target); err != nil {
			return []byte(err.Error())
		}
		return []byte("done")
	})
)

func TestMain(m *testing.M) {
	Main(echo, probe)
	actAsHelper()
	os.Exit(m.Run())
}

var hoard [][]byte

func attempt(action, target string) error {
	switch action {
	case "read":
		_, err := os.ReadFile(target)
		return err
	case "write":
		return os.WriteFile(target, []byte("changed"), 0o600)
	case "descriptor":
		fd, _ := strconv.Atoi(target)
		_, err := os.NewFile(uintptr(fd), "inherited").Read(make([]byte, 1))
		return err
	case "stat":
		_, err := os.Stat(target)
		return err
	case "tcp", "udp", "unix":
		_, err := net.Dial(action, target)
		return err
	case "exec":
		// With its streams given, starting it needs nothing but fork and exec.
		cmd := &exec.Cmd{Path: target, Args: []string{target, "-test.run=^$"}, Stdin: os.Stdin, Stdout: os.Stderr, Stderr: os.Stderr}
		return cmd.Run()
	case "signal":
		return signalParent()
	case "environment":
		return fmt.Errorf("%q", os.Environ())
	case "threads": // a collection, timers and new threads, after confinement
		var group sync.WaitGroup
		for range 8 {
			group.Go(func() {
				runtime.LockOSThread()
				time.Sleep(10 * time.Millisecond)
				runtime.GC()
			})
		}
		group.Wait()
	case "panic":
		panic(target)
	case "hang":
		time.Sleep(time.Hour)
	case "hoard":
		for {
			hoard = append(hoard, make([]byte, 600<<20))
		}
	}
	return nil
}

func needSandbox(t *testing.T) {
	t.Helper()
	if !Supported {
		t.Skip("there is no sandbox on this system")
	}
}

func listen(t *testing.T, network, address string) string {
	t.Helper()
	listener, err := net.Listen(network, address)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	return listener.Addr().String()
}

func writeFile(t *testing.T, path string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte("secret"), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Each attempt is also made unconfined, to show that it is the sandbox that stops it.
func TestWorkerReachesNothing(t *testing.T) {
	needSandbox(t)
	dir := t.TempDir()
	file, address := writeFile(t, dir+"/file"), listen(t, "tcp", "127.0.0.1:0")
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	for _, request := range []string{
		"read " + file, "stat " + file, "write " + dir + "/new", "tcp " + address, "udp " + address,
		"unix " + listen(t, "unix", dir+"/socket"), "exec " + self, "signal",
	} {
		t.Run(strings.Fields(request)[0], func(t *testing.T) {
			answer, err := call(t.Context(), probe, Options{}, []byte(request))
			if err != nil || !strings.Contains(string(answer), "operation not permitted") {
				t.Errorf("confined: %q, %v", answer, err)
			}
			if answer, err = call(t.Context(), probe, Options{NoSandbox: true}, []byte(request)); string(answer) != "done" {
				t.Errorf("unconfined: %q, %v", answer, err)
			}
		})
	}
}

func TestWorkerRunsGoWithNoEnvironment(t *testing.T) {
	needSandbox(t)
	t.Setenv("CHIUSA_KEY", "secret")
	for request, want := range map[string]string{"environment": "[]", "threads": "done"} {
		if answer, err := call(t.Context(), probe, Options{}, []byte(request)); string(answer) != want {
			t.Errorf("%s: %q, %v", request, answer, err)
		}
	}
}

func TestLostWorkerNamesTheCause(t *testing.T) {
	needSandbox(t)
	for request, want := range map[string]error{"panic private words": ErrCrashed, "hang": ErrTimeout, "hoard": ErrMemory} {
		opts := Options{}
		if request == "hang" {
			opts.Timeout = 50 * time.Millisecond
		}
		if _, err := call(t.Context(), probe, opts, []byte(request)); !errors.Is(err, want) || strings.Contains(err.Error(), "private") {
			t.Errorf("%s: %v, want %v", request, err, want)
		}
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := call(ctx, probe, Options{}, []byte("hang")); !errors.Is(err, context.Canceled) {
		t.Errorf("cancelled: %v", err)
	}
}

func TestFramesOfEverySizeArriveInOrder(t *testing.T) {
	w, err := Start(echo, Options{NoSandbox: !Supported})
	if err != nil {
		t.Fatal(err)
	}
	defer w.Close()
	sizes := []int{0, 1, bufferSize - 4, bufferSize, bufferSize + 1, 3 << 20, 0, 7}
	go func() {
		for i, size := range sizes {
			_ = w.Send(bytes.Repeat([]byte{byte(i)}, size))
		}
		_ = w.Flush()
	}()
	for i, size := range sizes {
		if frame, err := w.Receive(t.Context()); err != nil || !bytes.Equal(frame, bytes.Repeat([]byte{byte(i)}, size)) {
			t.Fatalf("frame %d: %d bytes, %v", i, len(frame), err)
		}
	}
}

func TestOversizedFrameIsRefusedUnread(t *testing.T) {
	if _, err := newConn(strings.NewReader("\xff\xff\xff\xff"), io.Discard).Receive(); !errors.Is(err, errFrameSize) {
		t.Errorf("err = %v", err)
	}
}

func TestProgramMustBeGivenToMain(t *testing.T) {
	if _, err := Start(Program{Name: "stranger"}, Options{}); err == nil || !strings.Contains(err.Error(), "sandbox.Main") {
		t.Errorf("err = %v", err)
	}
}

// call gives one frame to a fresh worker and returns its first frame in answer.
func call(ctx context.Context, program Program, opts Options, request []byte) ([]byte, error) {
	w, err := Start(program, opts)
	if err != nil {
		return nil, err
	}
	var sender sync.WaitGroup
	defer sender.Wait()
	defer w.Close()
	// A failure to send means a dead worker, which Receive reports.
	sender.Go(func() { _, _ = w.Send(request), w.Flush() })
	return w.Receive(ctx)
}
