package bench

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
	"time"

	"chiusa/internal/testenv"
)

// BenchmarkHook times a whole hook process, with its verdict recorded, in turn
// with a Python that only imports what such a hook would need.
func BenchmarkHook(b *testing.B) {
	chiusa, python := testenv.Binary(b), testenv.Program(b, "/usr/bin/python3")
	env := []string{"CHIUSA_DATA=" + b.TempDir(), "CHIUSA_DNS=" + testenv.NoDNS, "HOME=" + b.TempDir()}
	run := func(stdin, program string, args ...string) (output string, wall, cpu time.Duration) {
		cmd := exec.Command(program, args...)
		cmd.Env, cmd.Stdin, cmd.Stderr = env, strings.NewReader(stdin), os.Stderr
		start := time.Now()
		stdout, err := cmd.Output()
		if wall = time.Since(start); err != nil {
			b.Fatal(args, err)
		}
		return string(stdout), wall, cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()
	}
	key, _, _ := run("", chiusa, "key", "create", "bench", "--runtime")
	server := exec.Command(chiusa, "serve", "--listen", "127.0.0.1:0")
	server.Env = env
	log, err := server.StderrPipe()
	if err != nil || server.Start() != nil {
		b.Fatal("the server did not start")
	}
	defer func() {
		_ = server.Process.Kill()
		_ = server.Wait()
	}()
	for lines := bufio.NewScanner(log); lines.Scan(); {
		if _, url, ok := strings.Cut(lines.Text(), "listening on "); ok {
			env = append(env, "CHIUSA_URL="+url, "CHIUSA_KEY="+key)
			go func() { _, _ = io.Copy(io.Discard, log) }()
			break
		}
	}

	const payload = `{"hook_event_name":"PreToolUse","session_id":"s","cwd":"/srv/app","tool_name":"Bash",` +
		`"tool_input":{"command":"git status && grep -rn TODO src | head -20"}}`
	var hookWall, hookCPU, peerWall, peerCPU []time.Duration
	for b.Loop() {
		for range 200 {
			_, wall, cpu := run(payload, chiusa, "hook", "claude-code")
			hookWall, hookCPU = append(hookWall, wall), append(hookCPU, cpu)
			_, wall, cpu = run("", python, "-c", "import json,urllib.request")
			peerWall, peerCPU = append(peerWall, wall), append(peerCPU, cpu)
		}
	}
	median := func(times []time.Duration) float64 {
		slices.Sort(times)
		return times[len(times)/2].Seconds() * 1000
	}
	b.ReportMetric(median(hookWall), "hook-ms")
	b.ReportMetric(median(hookCPU), "hook-cpu-ms")
	b.ReportMetric(median(peerWall), "python-ms")
	b.ReportMetric(median(peerCPU), "python-cpu-ms")
	b.ReportMetric(median(peerWall)/median(hookWall), "times-as-fast")
}
