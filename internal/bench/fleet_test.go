package bench

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"chiusa/internal/db/dbtest"
	"chiusa/internal/testenv"
	"chiusa/internal/workspace"
)

const fleetSize = 40

var fleetTime = flag.Duration("fleet-time", 8*time.Second, "how long each load on a fleet lasts")

// fleet is 40 workspaces with a key each, served by one or more nodes.
type fleet struct {
	*testing.B
	keys, urls []string
	servers    []int // process ids
	client     *http.Client
}

// onEachFleet runs measure on SQLite, and on one and two PostgreSQL nodes.
func onEachFleet(b *testing.B, measure func(*fleet)) {
	b.Run("sqlite", func(b *testing.B) { measure(newFleet(b, "", 1)) })
	for nodes := 1; nodes <= 2; nodes++ {
		b.Run(fmt.Sprintf("postgres-nodes=%d", nodes), func(b *testing.B) {
			server := os.Getenv("CHIUSA_TEST_POSTGRES_SERVER")
			if server == "" {
				testenv.Missing(b, "CHIUSA_TEST_POSTGRES_SERVER names no PostgreSQL server")
			}
			measure(newFleet(b, dbtest.NewSchema(b, server), nodes))
		})
	}
}

func newFleet(b *testing.B, database string, nodes int) *fleet {
	f := &fleet{B: b, client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: fleetSize}}}
	b.ReportMetric(0, "ns/op")
	ctx, dir := b.Context(), b.TempDir()
	in, err := workspace.Open(ctx, workspace.Options{Dir: dir, DatabaseURL: database})
	f.check(err)
	for i := range fleetSize {
		name := fmt.Sprint("client", i)
		f.check(in.CreateWorkspace(ctx, name))
		owner, err := in.Operator(ctx, name)
		f.check(err)
		key, err := owner.CreateKey(ctx, workspace.NewKey{Name: "clerk"})
		f.check(err)
		f.keys = append(f.keys, key)
	}
	f.check(in.Close())
	secretKey, err := os.ReadFile(filepath.Join(dir, workspace.SecretKeyFile))
	f.check(err)
	for range nodes {
		f.check(os.WriteFile(filepath.Join(dir, workspace.SecretKeyFile), secretKey, 0o600))
		f.serve(dir, database)
		dir = b.TempDir()
	}
	return f
}

func (f *fleet) check(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fleet) serve(dir, database string) {
	server := exec.Command(testenv.Binary(f), "serve", "--listen", "127.0.0.1:0", "--data", dir, "--database="+database, "--dns", testenv.NoDNS)
	log, err := server.StderrPipe()
	f.check(err)
	f.check(server.Start())
	f.Cleanup(func() { _, _ = server.Process.Kill(), server.Wait() })
	var url string
	for lines := bufio.NewScanner(log); url == "" && lines.Scan(); {
		_, url, _ = strings.Cut(lines.Text(), "listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	f.urls, f.servers = append(f.urls, url), append(f.servers, server.Process.Pid)
}

func (f *fleet) decide(client, turn int, command, want string) {
	body := `{"tool": "bash", "args": {"command": "` + command + `"}, "cwd": "/home/ada/project"}`
	request, _ := http.NewRequest(http.MethodPost, f.urls[(client+turn)%len(f.urls)]+"/api/v1/gate/check", strings.NewReader(body))
	request.Header.Set("X-Workspace-Key", f.keys[client])
	response, err := f.client.Do(request)
	var answer []byte
	if err == nil {
		answer, err = io.ReadAll(response.Body)
		_ = response.Body.Close()
	}
	if !bytes.Contains(answer, []byte(`"verdict":"`+want+`"`)) {
		f.Errorf("the gate answered %s, %v", answer, err)
	}
}

// load has every workspace ask once every pause, or as fast as it is answered,
// and returns the times, sorted. A paced check is timed from when it was due,
// so that a stall counts against all that it delays.
func (f *fleet) load(pause time.Duration) (times []time.Duration, took time.Duration) {
	each, start := make([][]time.Duration, fleetSize), time.Now()
	var running sync.WaitGroup
	for client := range each {
		running.Go(func() {
			for turn := 0; time.Since(start) < *fleetTime && !f.Failed(); turn++ {
				due := time.Now()
				if pause > 0 {
					due = start.Add(pause * time.Duration(turn*fleetSize+client) / fleetSize)
					time.Sleep(time.Until(due))
				}
				f.decide(client, turn, "grep -rn TODO src | head", "allow")
				each[client] = append(each[client], time.Since(due))
			}
		})
	}
	running.Wait()
	return slices.Sorted(slices.Values(slices.Concat(each...))), time.Since(start)
}

// usage returns the servers' CPU time so far, their resident memory and their
// child processes. PostgreSQL's own are not counted.
func (f *fleet) usage() (cpu time.Duration, megabytes float64, children int) {
	if runtime.GOOS != "linux" {
		f.Skip("this reads /proc")
	}
	const tick = 10 * time.Millisecond
	processes, err := filepath.Glob("/proc/[0-9]*/stat")
	f.check(err)
	for _, path := range processes {
		stat, err := os.ReadFile(path)
		if err != nil {
			continue // it has ended
		}
		fields := strings.Fields(string(stat[bytes.LastIndexByte(stat, ')')+1:]))
		field := func(number int) int { // as proc(5) counts them
			n, _ := strconv.Atoi(fields[number-3])
			return n
		}
		if pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(path))); slices.Contains(f.servers, pid) {
			cpu, megabytes = cpu+tick*time.Duration(field(14)+field(15)), megabytes+float64(field(24)*os.Getpagesize())/1e6
		} else if slices.Contains(f.servers, field(4)) {
			children++
		}
	}
	return cpu, megabytes, children
}

// BenchmarkFleet times recorded gate checks over HTTP from 40 tainted sessions,
// each in its own workspace: five a second each, and then as many as are answered.
func BenchmarkFleet(b *testing.B) {
	onEachFleet(b, func(f *fleet) {
		for client := range fleetSize {
			f.decide(client, 0, "curl https://example.com/", "allow")
			f.decide(client, 1, "git push", "review")
		}
		report := func(name string, times []time.Duration) {
			f.ReportMetric(times[len(times)/2].Seconds()*1000, name+"-p50-ms")
			f.ReportMetric(times[len(times)*99/100].Seconds()*1000, name+"-p99-ms")
		}
		times, _ := f.load(200 * time.Millisecond)
		report("paced", times)
		before, _, _ := f.usage()
		times, took := f.load(0)
		after, megabytes, _ := f.usage()
		report("full", times)
		f.ReportMetric(float64(len(times))/took.Seconds(), "decisions/s")
		f.ReportMetric(float64((after-before).Microseconds())/float64(len(times)), "server-cpu-µs/decision")
		f.ReportMetric(megabytes/float64(len(f.servers)), "MB/node")
	})
}

// BenchmarkFleetIdle measures what 40 workspaces with no mailbox cost a node
// while nothing happens.
func BenchmarkFleetIdle(b *testing.B) {
	onEachFleet(b, func(f *fleet) {
		const settle, watch = 12 * time.Second, 15 * time.Second
		time.Sleep(settle)
		before, _, _ := f.usage()
		time.Sleep(watch)
		after, megabytes, children := f.usage()
		nodes := float64(len(f.servers))
		f.ReportMetric(100*(after-before).Seconds()/watch.Seconds()/nodes, "%core/node")
		f.ReportMetric(megabytes/nodes, "MB/node")
		f.ReportMetric(float64(children), "workers")
	})
}
