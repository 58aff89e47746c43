package bench

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"chiusa/internal/testenv"
)

const mailUser = "ada"

// mailRig is a warm Dovecot full of real mail, with the programs timed on it.
type mailRig struct {
	*testing.B
	server      *testenv.Dovecot
	dir, binary string
	messages    int
	url, key    string
}

// newMailRig passes env to testdata/mail-corpus.
func newMailRig(b *testing.B, messages int, env ...string) *mailRig {
	r := &mailRig{B: b, server: testenv.StartDovecot(b), dir: b.TempDir(), binary: testenv.Binary(b), messages: messages}
	testenv.Program(b, "python3")
	fill := exec.Command("testdata/mail-corpus", r.server.Maildir(mailUser), strconv.Itoa(messages))
	fill.Env = append(os.Environ(), env...)
	if output, err := fill.CombinedOutput(); err != nil {
		b.Fatalf("making the corpus: %v\n%s", err, output)
	}
	// An untimed sync has Dovecot index the mail, for whoever comes first.
	r.connect()
	r.sync()
	b.ReportMetric(0, "ns/op")
	return r
}

func (r *mailRig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *mailRig) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir, command.Stdin = r.dir, strings.NewReader(testenv.DovecotPassword)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "LANG=C.UTF-8", "CHIUSA_DATA=data", "CHIUSA_DNS=" + testenv.NoDNS}
	return command
}

func (r *mailRig) run(program string, args ...string) (output string, seconds float64) {
	r.Helper()
	command, start := r.command(program, args...), time.Now()
	combined, err := command.CombinedOutput()
	if err != nil {
		r.Fatalf("%s %v: %v\n%s", program, args, err, combined)
	}
	return strings.TrimSpace(string(combined)), time.Since(start).Seconds()
}

func (r *mailRig) peer(name string, args ...string) (seconds float64) {
	_, seconds = r.run(testenv.Program(r, name), args...)
	return seconds
}

// connect makes a new data directory with the mailbox in it.
func (r *mailRig) connect() {
	r.check(os.RemoveAll(filepath.Join(r.dir, "data")))
	r.run(r.binary, "mailbox", "add", "bench", "--url", r.server.URL(mailUser), "--password-stdin")
}

type syncCost struct{ seconds, cpu, megabytes float64 }

// sync runs 'chiusa sync', and checks that it stored all the mail.
func (r *mailRig) sync() (cost syncCost) {
	r.run("sync") // earlier writes are not to be flushed in our time
	command, start := r.command(r.binary, "sync"), time.Now()
	r.check(command.Start())
	done := make(chan error)
	go func() { done <- command.Wait() }()
	for cost.seconds == 0 {
		select {
		case err := <-done:
			r.check(err)
			cost.seconds = time.Since(start).Seconds()
		case <-time.After(20 * time.Millisecond):
			cost.megabytes = max(cost.megabytes, residentMegabytes(strconv.Itoa(command.Process.Pid)))
		}
	}
	cost.cpu = (command.ProcessState.UserTime() + command.ProcessState.SystemTime()).Seconds()
	if status, _ := r.run(r.binary, "status", "--json"); !strings.Contains(status, fmt.Sprintf(`"messages":%d,`, r.messages)) {
		r.Fatalf("after syncing %d messages: %s", r.messages, status)
	}
	return cost
}

// residentMegabytes adds up a process and its descendants on Linux. Pages that
// they share count for each.
func residentMegabytes(pid string) (total float64) {
	var size, resident float64
	if statm, err := os.ReadFile("/proc/" + pid + "/statm"); err == nil {
		_, _ = fmt.Sscan(string(statm), &size, &resident)
	}
	commandLine, _ := os.ReadFile("/proc/" + pid + "/cmdline")
	lists, _ := filepath.Glob("/proc/" + pid + "/task/*/children")
	for _, list := range lists {
		children, _ := os.ReadFile(list)
		for child := range strings.FieldsSeq(string(children)) {
			// Until it has called exec, a child shows its parent's memory.
			if own, _ := os.ReadFile("/proc/" + child + "/cmdline"); !bytes.Equal(own, commandLine) {
				total += residentMegabytes(child)
			}
		}
	}
	return total + resident*float64(os.Getpagesize())/1e6
}

// configurePeers starts mbsync, mu and notmuch afresh, at their defaults but for
// the extra lines of .mbsyncrc.
func (r *mailRig) configurePeers(extra string) {
	maildir := filepath.Join(r.dir, "Maildir")
	r.check(os.RemoveAll(maildir))
	r.check(os.RemoveAll(filepath.Join(r.dir, ".cache")))
	r.check(os.Mkdir(maildir, 0o700))
	host, port, _ := net.SplitHostPort(r.server.Address)
	r.check(os.WriteFile(filepath.Join(r.dir, ".mbsyncrc"), fmt.Appendf(nil, "%s\n\n"+
		"IMAPStore far\nHost %s\nPort %s\nUser %s\nPass %s\nSSLType None\nAuthMechs LOGIN\n\n"+
		"MaildirStore near\nPath %s/\nInbox %[6]s/INBOX\n\n"+
		"Channel mail\nFar :far:\nNear :near:\nPatterns INBOX Sent\nCreate Near\nSync Pull\nSyncState *\n",
		extra, host, port, mailUser, testenv.DovecotPassword, maildir), 0o600))
	// mbsync refuses a Maildir with notmuch's database inside it.
	index := filepath.Join(r.dir, ".cache", "notmuch")
	r.check(os.MkdirAll(index, 0o700))
	r.check(os.WriteFile(filepath.Join(r.dir, ".notmuch-config"), fmt.Appendf(nil,
		"[database]\npath=%s\nmail_root=%s\n[new]\nignore=.mbsyncstate;.uidvalidity\n", index, maildir), 0o600))
	r.run("sync")
}

func (r *mailRig) serve() {
	r.key, _ = r.run(r.binary, "key", "create", "triage")
	server := r.command(r.binary, "serve", "--listen", "127.0.0.1:0")
	log, err := server.StderrPipe()
	r.check(err)
	r.check(server.Start())
	r.Cleanup(func() {
		_ = server.Process.Signal(os.Interrupt)
		_ = server.Wait()
	})
	for lines := bufio.NewScanner(log); r.url == "" && lines.Scan(); {
		_, r.url, _ = strings.Cut(lines.Text(), "listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
}

// search calls mail_list, and returns how many cards came.
func (r *mailRig) search(query string) (cards int, seconds float64) {
	request, err := http.NewRequest(http.MethodPost, r.url+"/api/v1/tools/mail_list", strings.NewReader(fmt.Sprintf(`{"query":%q}`, query)))
	r.check(err)
	request.Header.Set("X-Workspace-Key", r.key)
	start := time.Now()
	response, err := http.DefaultClient.Do(request)
	r.check(err)
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if seconds = time.Since(start).Seconds(); err != nil || response.StatusCode != http.StatusOK {
		r.Fatalf("mail_list answered %s, %v", answer, err)
	}
	return strings.Count(string(answer), `"id":"m_`), seconds
}

func medianOf(times int, measure func() float64) float64 {
	samples := make([]float64, times)
	for i := range samples {
		samples[i] = measure()
	}
	slices.Sort(samples)
	return samples[times/2]
}
