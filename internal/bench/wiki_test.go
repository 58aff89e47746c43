package bench

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/internal/provenance"
	"chiusa/internal/testenv"
	"chiusa/internal/workspace"
	"chiusa/wikistore"
)

const wikiPages = 20_000

// wikiRig is a data directory, with the programs that are timed on it.
type wikiRig struct {
	*testing.B
	dir, binary, url, key string
	random                *rand.Rand
}

func newWikiRig(b *testing.B) *wikiRig {
	r := &wikiRig{B: b, dir: b.TempDir(), binary: testenv.Binary(b), random: rand.New(rand.NewPCG(1, 2))}
	r.key = r.run(r.binary, "key", "create", "assistant", "--no-mail")
	return r
}

func (r *wikiRig) check(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func (r *wikiRig) command(program string, args ...string) *exec.Cmd {
	command := exec.Command(program, args...)
	command.Dir = r.dir
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.dir, "CHIUSA_DATA=data", "CHIUSA_DNS=" + testenv.NoDNS}
	return command
}

func (r *wikiRig) run(program string, args ...string) string {
	r.Helper()
	var complaints strings.Builder
	command := r.command(program, args...)
	command.Stderr = &complaints
	output, err := command.Output()
	if err != nil {
		r.Fatalf("%s %v: %v\n%s", program, args, err, &complaints)
	}
	return strings.TrimSpace(string(output))
}

// serve runs the server until stop, which returns the CPU time that it used.
func (r *wikiRig) serve() (stop func() time.Duration) {
	server := r.command(r.binary, "serve", "--listen", "127.0.0.1:0")
	log, err := server.StderrPipe()
	r.check(err)
	r.check(server.Start())
	r.Cleanup(func() { _ = server.Process.Kill() })
	for lines := bufio.NewScanner(log); r.url == "" && lines.Scan(); {
		_, r.url, _ = strings.Cut(lines.Text(), "listening on ")
	}
	go func() { _, _ = io.Copy(io.Discard, log) }()
	return func() time.Duration {
		r.check(server.Process.Signal(os.Interrupt))
		r.check(server.Wait())
		return server.ProcessState.UserTime() + server.ProcessState.SystemTime()
	}
}

func (r *wikiRig) call(tool string, arguments map[string]string, want string) {
	body, err := json.Marshal(arguments)
	r.check(err)
	request, err := http.NewRequest(http.MethodPost, r.url+"/api/v1/tools/"+tool, strings.NewReader(string(body)))
	r.check(err)
	request.Header.Set("X-Workspace-Key", r.key)
	response, err := http.DefaultClient.Do(request)
	r.check(err)
	defer response.Body.Close()
	if answer, err := io.ReadAll(response.Body); err != nil || !strings.Contains(string(answer), want) {
		r.Fatalf("%s answered %s, %v", tool, answer, err)
	}
}

// prose returns lines of words, a few of them common and most of them rare.
func (r *wikiRig) prose(lines int) string {
	var text strings.Builder
	for range lines {
		for range 10 {
			fmt.Fprintf(&text, "word%d ", r.random.IntN(1<<r.random.IntN(16)))
		}
		text.WriteString("\n")
	}
	return text.String()
}

// milliseconds returns the mean time of n runs.
func (r *wikiRig) milliseconds(n int, run func(i int)) float64 {
	start := time.Now()
	for i := range n {
		run(i)
	}
	return time.Since(start).Seconds() * 1000 / float64(n)
}

func (r *wikiRig) megabytes(pattern string) (size float64) {
	roots, err := filepath.Glob(filepath.Join(r.dir, pattern))
	r.check(err)
	for _, root := range roots {
		r.check(filepath.Walk(root, func(_ string, info fs.FileInfo, err error) error {
			if err == nil {
				size += float64(info.Size()) / 1e6
			}
			return err
		}))
	}
	return size
}

func wikiPath(page, folders int) string {
	return fmt.Sprintf("folder-%02d/page-%05d.md", page%folders, page)
}

// BenchmarkWikiWrite rewrites pages of a wiki of 20,000, one at a time: with a
// signed, durable wiki_write over HTTP, and with git add and git commit -S. The
// writes are enough that repacking runs during them.
func BenchmarkWikiWrite(b *testing.B) {
	for _, folders := range []int{100, 1} {
		b.Run(fmt.Sprintf("folders=%d", folders), func(b *testing.B) {
			r, git := newWikiRig(b), testenv.Program(b, "git")
			save := func(page int) string {
				path := filepath.Join(r.dir, "vault", wikiPath(page, folders))
				r.check(os.MkdirAll(filepath.Dir(path), 0o700))
				r.check(os.WriteFile(path, []byte(r.prose(10)), 0o600))
				return path
			}
			for page := range wikiPages {
				save(page)
			}
			imported := r.milliseconds(1, func(int) { r.run(r.binary, "wiki", "import", "vault") })
			r.run(testenv.Program(b, "ssh-keygen"), "-q", "-t", "ed25519", "-N", "", "-f", "key")
			r.check(os.WriteFile(filepath.Join(r.dir, ".gitconfig"), fmt.Appendf(nil,
				"[user]\nname = Ada\nemail = ada@example.org\nsigningKey = %s/key\n[gpg]\nformat = ssh\n[gc]\nautoDetach = false\n", r.dir), 0o600))
			for _, args := range [][]string{{"init"}, {"add", "."}, {"commit", "-qm", "Start"}, {"gc", "-q"}} {
				r.run(git, append([]string{"-C", "vault"}, args...)...)
			}
			stop := r.serve()
			r.call("wiki_search", map[string]string{"query": "word1"}, "results") // waits out start-up

			writes := b.N * min(6000, 1000*folders)
			ours := r.milliseconds(writes, func(int) {
				r.call("wiki_write", map[string]string{"path": wikiPath(r.random.IntN(wikiPages), folders), "body": r.prose(10)}, `"committed"`)
			})
			cpu := stop()
			theirs := r.milliseconds(b.N*50, func(int) {
				r.run(git, "-C", "vault", "add", save(r.random.IntN(wikiPages)))
				r.run(git, "-C", "vault", "commit", "-S", "-qm", "Edit")
			})
			r.run(r.binary, "verify")
			b.ReportMetric(0, "ns/op")
			b.ReportMetric(ours, "chiusa-ms")
			b.ReportMetric(theirs, "git-ms")
			b.ReportMetric(theirs/ours, "x-faster")
			b.ReportMetric(cpu.Seconds()*1000/float64(writes), "server-cpu-ms")
			b.ReportMetric(imported/1000, "import-s")
		})
	}
}

// BenchmarkWikiHistory reads a wiki of 100,000 commits to 20,000 pages, of which
// log.md has had 2,000 appends. Reads and searches are calls over HTTP; the rest
// are whole commands.
func BenchmarkWikiHistory(b *testing.B) {
	r, git := newWikiRig(b), testenv.Program(b, "git")
	r.growWiki(100_000)
	report := func(unit string, n int, run func(int)) { b.ReportMetric(r.milliseconds(n, run), unit+"-ms") }
	command := func(unit string, n int, program string, args ...string) {
		report(unit, n, func(int) { r.run(program, args...) })
	}
	command("rebuild", 1, r.binary, "wiki", "repack")
	b.ReportMetric(r.megabytes("data/wiki"), "repository-MB")
	b.ReportMetric(r.megabytes("data/chiusa.db*"), "database-MB")

	page, repository := wikiPath(7, 100), r.run(r.binary, "wiki", "path")
	command("log", 5, r.binary, "wiki", "log", page)
	command("blame", 5, r.binary, "wiki", "blame", page)
	command("blame-2000", 1, r.binary, "wiki", "blame", "log.md")
	command("search-cold", 1, r.binary, "wiki", "search", "word1")
	command("git-log", 1, git, "-C", repository, "log", "--", page)
	command("git-blame", 1, git, "-C", repository, "blame", "main", "--", page)

	stop := r.serve()
	defer stop()
	r.call("wiki_search", map[string]string{"query": "word1"}, "results")
	report("read", 200*b.N, func(i int) { r.call("wiki_read", map[string]string{"path": wikiPath(i%wikiPages, 100)}, "word") })
	report("search", 50*b.N, func(i int) {
		r.call("wiki_search", map[string]string{"query": fmt.Sprintf("word1 word%d", 100+i)}, "snippet")
	})
	b.ReportMetric(0, "ns/op")
}

// growWiki writes to the store directly, many commits to a transaction, to save time.
func (r *wikiRig) growWiki(commits int) {
	const perTransaction = 1000
	ctx, data := r.Context(), filepath.Join(r.dir, "data")
	secret, err := db.LoadSecretKey(filepath.Join(data, workspace.SecretKeyFile))
	r.check(err)
	database, err := db.Open(ctx, db.Config{Schema: db.Main, Dir: data, SecretKey: secret})
	r.check(err)
	defer database.Close()
	scope := database.Workspace(workspace.DefaultName)
	store := wikistore.New(scope, ledger.New(), "")
	by := wikistore.Origin{Author: "agent:assistant", Session: db.NewID("s"), Label: provenance.Label{Level: provenance.Observed}}
	for first := 0; first < commits; first += perTransaction {
		r.check(scope.Write(ctx, func(tx *db.Tx) (err error) {
			for i := first; i < first+perTransaction && err == nil; i++ {
				switch {
				case i < wikiPages:
					_, err = store.Write(ctx, tx, by, wikistore.Edit{Path: wikiPath(i, 100), Body: r.prose(10)})
				case i%40 == 0:
					_, err = store.Append(ctx, tx, by, wikistore.Edit{Path: "log.md", Body: r.prose(1)})
				default:
					_, err = store.Append(ctx, tx, by, wikistore.Edit{Path: wikiPath(r.random.IntN(wikiPages), 100), Body: r.prose(1)})
				}
			}
			return err
		}))
	}
}
