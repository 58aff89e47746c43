//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/landlock-lsm/go-landlock/landlock"
	ll "github.com/landlock-lsm/go-landlock/landlock/syscall"
	"golang.org/x/sys/unix"
)

// Run runs a command in the jail and waits for it. Landlock guards files,
// seccomp closes the other ways out, and this process makes the changes of mode,
// owner and time that neither can judge. It needs no privilege and no namespace.
//
// It is for a process that does nothing else: it marks every descriptor
// close-on-exec, makes the process undumpable and puts it under the jail's limits.
// No process of the command's outlives it.
func (j Jail) Run(cmd *exec.Cmd) error {
	j, err := j.resolved()
	if err != nil {
		return err
	}
	ruleset, err := j.ruleset()
	if err != nil {
		return err
	}
	defer unix.Close(ruleset)
	cmd.Env = append(cmd.Environ(), "TMPDIR="+j.Scratch, "XDG_CACHE_HOME="+filepath.Join(j.Scratch, ".cache"))

	if err := j.limitSelf(); err != nil {
		return err
	}
	defer endStrays(children())

	// One thread confines itself and starts the command, which inherits that.
	// It is never unlocked, so it ends with its goroutine.
	var listener int
	started := make(chan error)
	go func() {
		runtime.LockOSThread()
		var err error
		if listener, err = confineThread(ruleset); err != nil {
			started <- fmt.Errorf("%w: %w; run the command on a kernel that allows seccomp and Landlock", ErrUnavailable, err)
			return
		}
		started <- cmd.Start()
	}()
	if err := <-started; err != nil {
		return err
	}
	keepSpareThreads(cmd.Process.Pid)
	go supervise(listener, j.Scratch)
	return cmd.Wait()
}

func (j Jail) ruleset() (int, error) {
	abi, err := ll.LandlockGetABIVersion()
	if err != nil {
		return 0, fmt.Errorf("%w: this kernel has no Landlock (%w); use Linux 5.13 or later with landlock in its lsm= list", ErrUnavailable, err)
	}
	scratch := landlock.RWDirs(j.Scratch)
	if abi >= 2 { // on ABI 1 the library would answer this by enforcing nothing
		scratch = scratch.WithRefer()
	}
	rules := []landlock.Rule{
		scratch,
		landlock.PathAccess(ll.AccessFSReadDir, "/"),
		landlock.RWFiles("/dev/null", "/dev/zero", "/dev/full").IgnoreIfMissing(),
		landlock.ROFiles("/dev/random", "/dev/urandom").IgnoreIfMissing(),
	}
	// Scripts write to /dev/stderr, which opens the terminal or the file again.
	for fd, stream := range map[string]*os.File{"1": os.Stdout, "2": os.Stderr} {
		if info, err := stream.Stat(); err == nil && info.Mode()&(os.ModeNamedPipe|os.ModeSocket) == 0 {
			rules = append(rules, landlock.PathAccess(ll.AccessFSWriteFile|ll.AccessFSTruncate, "/proc/self/fd/"+fd))
		}
	}
	// A disk's device would give root the hidden files.
	rules = append(rules, readableUnder("/", append(slices.Clone(j.Hidden), "/dev"))...)
	fd, _, err := landlock.V6.BestEffort().NewRulesetFD(rules...)
	if err != nil {
		return 0, fmt.Errorf("building the Landlock rules: %w", err)
	}
	return fd, nil
}

// readableUnder allows reading everything in a folder but what is hidden.
// Landlock cannot deny, so this allows each sibling on the way down to it.
func readableUnder(folder string, hidden []string) []landlock.Rule {
	var rules []landlock.Rule
	entries, _ := os.ReadDir(folder) // what cannot be listed stays unreadable
	for _, entry := range entries {
		switch path := filepath.Join(folder, entry.Name()); {
		case slices.Contains(hidden, path):
		case slices.ContainsFunc(hidden, func(h string) bool { return within(h, path) }):
			rules = append(rules, readableUnder(path, hidden)...)
		case entry.IsDir():
			rules = append(rules, landlock.RODirs(path).IgnoreIfMissing())
		case entry.Type().IsRegular(): // a link is judged by its target
			rules = append(rules, landlock.ROFiles(path).IgnoreIfMissing())
		}
	}
	return rules
}

// confineThread returns the descriptor on which supervised calls arrive.
func confineThread(ruleset int) (listener int, err error) {
	// The command shares this thread's Landlock domain, which alone would let it
	// read this process's environment.
	if err := unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0); err != nil {
		return 0, err
	}
	if err := unix.CloseRange(3, math.MaxUint32, unix.CLOSE_RANGE_CLOEXEC); err != nil {
		return 0, fmt.Errorf("closing inherited descriptors: %w", err)
	}
	// Root keeps only its right to pass file modes.
	header := unix.CapUserHeader{Version: unix.LINUX_CAPABILITY_VERSION_3}
	var held [2]unix.CapUserData
	if err := unix.Capget(&header, &held[0]); err != nil {
		return 0, err
	}
	kept := held[0].Effective & (1 << unix.CAP_DAC_OVERRIDE)
	held = [2]unix.CapUserData{{Effective: kept, Permitted: kept}}
	if err := unix.Capset(&header, &held[0]); err != nil {
		return 0, fmt.Errorf("dropping capabilities: %w", err)
	}
	if listener, err = commandFilter().install(unix.SECCOMP_FILTER_FLAG_NEW_LISTENER); err != nil {
		return 0, fmt.Errorf("applying seccomp: %w", err)
	}
	if err := ll.LandlockRestrictSelf(ruleset, 0); err != nil {
		return 0, fmt.Errorf("applying Landlock: %w", err)
	}
	return listener, nil
}

// commandFilter lets ordinary programs run, and refuses each call that reaches
// the network, another process, or a file behind Landlock's back.
func commandFilter() filter {
	const setAttributes = 0x401c5820 // FS_IOC_FSSETXATTR
	f := newFilter()
	// Calls newer than this list are unknown to it. Programs fall back from ENOSYS.
	f.jump(unix.BPF_JGT, unix.SYS_MSEAL, 0, 1)
	f.otherwise(fail(unix.ENOSYS))
	f.on(fail(unix.ENOSYS), unix.SYS_IO_URING_SETUP, unix.SYS_OPENAT2, unix.SYS_CLONE3, unix.SYS_FCHMODAT2)

	f.on(fail(unix.EACCES), unix.SYS_SOCKET, unix.SYS_CONNECT, unix.SYS_BIND)
	// A datagram socket can send to any address, even as one of a pair.
	f.onArgument(unix.SYS_SOCKETPAIR, 1, unix.BPF_JSET, unix.SOCK_DGRAM, fail(unix.EACCES))

	f.on(fail(unix.EPERM),
		unix.SYS_PTRACE, unix.SYS_PROCESS_VM_READV, unix.SYS_PROCESS_VM_WRITEV, unix.SYS_PIDFD_GETFD,
		unix.SYS_KEYCTL, unix.SYS_ADD_KEY, unix.SYS_REQUEST_KEY, unix.SYS_BPF, unix.SYS_PERF_EVENT_OPEN, unix.SYS_USERFAULTFD,
		unix.SYS_SHMGET, unix.SYS_SHMAT, unix.SYS_SHMCTL, unix.SYS_MSGGET, unix.SYS_MSGSND, unix.SYS_MSGRCV, unix.SYS_MSGCTL,
		unix.SYS_SEMGET, unix.SYS_SEMOP, unix.SYS_SEMTIMEDOP, unix.SYS_SEMCTL, unix.SYS_MQ_OPEN, unix.SYS_MQ_UNLINK,
		unix.SYS_UNSHARE, unix.SYS_SETNS, unix.SYS_OPEN_BY_HANDLE_AT)
	f.onArgument(unix.SYS_CLONE, 0, unix.BPF_JSET, unix.CLONE_NEWUSER, fail(unix.EPERM))
	// Typing into the caller's terminal, and setting a file's flags.
	for _, request := range []uint32{unix.TIOCSTI, unix.TIOCLINUX, unix.FS_IOC_SETFLAGS, setAttributes, unix.FS_IOC_ENABLE_VERITY} {
		f.onArgument(unix.SYS_IOCTL, 1, unix.BPF_JEQ, request, fail(unix.EPERM))
	}

	f.on(fail(unix.ENOTSUP), unix.SYS_SETXATTR, unix.SYS_LSETXATTR, unix.SYS_FSETXATTR, unix.SYS_REMOVEXATTR, unix.SYS_LREMOVEXATTR, unix.SYS_FREMOVEXATTR)
	f.refuseTruncatingRead(unix.SYS_OPENAT, 2)
	f.addLegacyCalls()
	for call := range supervisedCalls() {
		f.on(notify, call)
	}
	f.otherwise(allow)
	return f
}

// refuseTruncatingRead refuses O_TRUNC on a file not opened for writing, which
// Landlock lets through before Linux 6.2.
func (f *filter) refuseTruncatingRead(call, flags uint32) {
	f.jump(unix.BPF_JEQ, call, 0, 6)
	f.load(argumentsOffset + 8*flags)
	*f = append(*f, unix.SockFilter{Code: unix.BPF_ALU | unix.BPF_AND | unix.BPF_K, K: unix.O_TRUNC | unix.O_ACCMODE})
	f.jump(unix.BPF_JEQ, unix.O_TRUNC|unix.O_RDONLY, 1, 0)
	f.jump(unix.BPF_JEQ, unix.O_TRUNC|unix.O_ACCMODE, 0, 1)
	f.otherwise(fail(unix.EACCES))
	f.load(numberOffset)
}
