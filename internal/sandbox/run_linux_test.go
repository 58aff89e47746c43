//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Signal 0 asks for permission and sends nothing.
func signalParent() error { return unix.Tgkill(os.Getppid(), os.Getppid(), 0) }

// actAsHelper lets the test binary be the jailer, since Run wants a process to
// itself, and the prisoner that tries what a shell cannot.
func actAsHelper() {
	var err error
	switch {
	case len(os.Args) == 3 && os.Args[1] == "jail":
		cmd := exec.Command("sh", "-ec", os.Args[2])
		cmd.Stdout, cmd.Stderr, cmd.Env = os.Stdout, os.Stderr, []string{"PATH=" + os.Getenv("PATH"), "SELF=" + os.Args[0]}
		err = Jail{Scratch: "scratch", Hidden: []string{"home/data", "home/absent/data"}}.Run(cmd)
	case len(os.Args) == 4 && os.Args[1] == "try":
		switch target := os.Args[3]; os.Args[2] {
		case "truncate":
			err = unix.Truncate(target, 0)
		case "read-truncate":
			_, err = unix.Open(target, unix.O_RDONLY|unix.O_TRUNC, 0)
		case "fchmod":
			fd, _ := unix.Open(target, unix.O_RDONLY, 0)
			err = unix.Fchmod(fd, 0o777)
		case "xattr":
			err = unix.Setxattr(target, "user.note", []byte("x"), 0)
		case "pair":
			_, err = unix.Socketpair(unix.AF_UNIX, map[string]int{"stream": unix.SOCK_STREAM, "datagram": unix.SOCK_DGRAM}[target], 0)
		default:
			err = attempt(os.Args[2], target)
		}
	default:
		return
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func TestWorkerInheritsNoDescriptor(t *testing.T) {
	fd, err := unix.Open(writeFile(t, t.TempDir()+"/file"), unix.O_RDONLY, 0) // as a shell would leave it
	if err != nil {
		t.Fatal(err)
	}
	defer unix.Close(fd)
	for _, unconfined := range []bool{false, true} {
		answer, err := call(t.Context(), probe, Options{NoSandbox: unconfined}, fmt.Append(nil, "descriptor ", fd))
		if err != nil || (string(answer) == "done") != unconfined {
			t.Errorf("unconfined %v: %q, %v", unconfined, answer, err)
		}
	}
}

func TestJail(t *testing.T) {
	if _, err := ll.LandlockGetABIVersion(); err != nil {
		t.Skip("this kernel has no Landlock:", err)
	}
	self, err := os.Executable()
	if err != nil {
		t.Fatal(err)
	}
	dir := t.TempDir()
	if err := os.MkdirAll(dir+"/home/data", 0o700); err != nil {
		t.Fatal(err)
	}
	notes := writeFile(t, dir+"/home/notes")
	writeFile(t, dir+"/home/data/key")
	if err := os.Symlink("data", dir+"/home/link"); err != nil {
		t.Fatal(err)
	}
	before, _ := os.Stat(notes)
	address, socket := listen(t, "tcp", "127.0.0.1:0"), listen(t, "unix", dir+"/socket")
	run := func(script string) (string, error) {
		cmd := exec.Command(self, "jail", script)
		cmd.Dir = dir
		output, err := cmd.CombinedOutput()
		return string(output), err
	}

	for script, want := range map[string]string{
		"cat home/notes; ls home >/dev/null":                                                "secret",
		"cd scratch; mkdir a b; echo hi >a/f; mv a/f b/f; cat b/f; rm -r a b":               "hi",
		"cd scratch; echo 'echo ran' >s; chmod +x s; ./s":                                   "ran",
		"cd scratch; touch -d 2020-02-02 t; cp -p t u; date -r u +%F":                       "2020-02-02",
		"tar cf scratch/t.tar home/notes; cd scratch; tar xf t.tar; stat -c %a home/notes":  "600",
		"cd scratch; ln -s ../home/notes l; touch -h l; echo linked":                        "linked",
		`f=$(mktemp); $SELF try truncate $f; $SELF try pair stream; echo fine >/dev/stderr`: "fine",
	} {
		if output, err := run(script); err != nil || strings.TrimSpace(output) != want {
			t.Errorf("%s: %q, %v; want %q", script, output, err, want)
		}
	}
	for _, script := range []string{
		"echo x >home/new", "echo x >>home/notes", "rm home/notes", "mv home/notes scratch", "ln home/notes scratch/hard",
		"ln -s ../home/notes scratch/w; echo x >scratch/w", "ln -s ../home/notes scratch/m; chmod 777 scratch/m",
		"chmod 777 home/notes", "chmod 777 scratch/../home/notes", "touch home/notes", "chown $(id -u) home/notes",
		"$SELF try fchmod home/notes", "$SELF try truncate home/notes", "$SELF try read-truncate home/notes", "$SELF try xattr home/notes",
		"cat home/data/key", "cat home/link/key", "cat /proc/self/cwd/home/data/key", "cat /proc/$PPID/environ",
		"$SELF try tcp " + address, "$SELF try udp " + address, "$SELF try unix " + socket, "$SELF try pair datagram",
	} {
		output, err := run(script)
		if refusal := strings.ToLower(output); err == nil || !strings.Contains(refusal, "permi") && !strings.Contains(refusal, "cross-device") && !strings.Contains(refusal, "not supported") {
			t.Errorf("%s: %q, %v; want a refusal", script, output, err)
		}
	}
	after, err := os.Stat(notes)
	if err != nil || after.Size() != before.Size() || after.Mode() != before.Mode() || !after.ModTime().Equal(before.ModTime()) {
		t.Errorf("the file outside changed: %v", err)
	}
}

func TestScratchCannotWidenTheJail(t *testing.T) {
	dir := t.TempDir()
	if err := os.Symlink(dir, filepath.Join(dir, "link")); err != nil {
		t.Fatal(err)
	}
	for scratch, want := range map[string]string{"link": "symbolic link", "link/": "symbolic link", ".": "overlaps", "data/inside": "overlaps"} {
		jail := Jail{Scratch: dir + "/" + scratch, Hidden: []string{filepath.Join(dir, "data")}}
		if _, err := jail.resolved(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: %v, want %q", scratch, err, want)
		}
	}
}
