//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/landlock-lsm/go-landlock/landlock"
	"golang.org/x/sys/unix"
)

// Supported reports whether this build has a sandbox.
const Supported = true

// executable names the running image even after an upgrade has replaced its
// file, so a worker is always the same version as its parent.
func executable() (string, error) { return "/proc/self/exe", nil }

// A worker dies with its parent, and has its own process group so that Ctrl-C
// cannot reach it while it starts.
func workerAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}

// widen lets a pipe hold a whole batch. A refusal costs only speed.
func widen(pipe *os.File) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, 1<<20) })
	}
}

// confine takes from this process everything but memory, threads, clocks and
// the descriptors it holds. It needs no privilege and no namespace.
func confine() error {
	// The first timer makes the runtime create its poller; have that done now.
	time.AfterFunc(time.Hour, func() {}).Stop()
	if err := closeInherited(); err != nil {
		return fmt.Errorf("closing inherited descriptors: %w", err)
	}
	if err := limitMemory(); err != nil {
		return fmt.Errorf("limiting memory: %w", err)
	}
	// A core dump would write mail to disk.
	if err := unix.Setrlimit(unix.RLIMIT_CORE, &unix.Rlimit{}); err != nil {
		return fmt.Errorf("forbidding core dumps: %w", err)
	}
	if err := landlock.V5.BestEffort().Restrict(); err != nil {
		return fmt.Errorf("applying Landlock: %w", err)
	}
	if _, err := workerFilter(uint32(os.Getpid())).install(unix.SECCOMP_FILTER_FLAG_TSYNC); err != nil {
		return fmt.Errorf("applying seccomp: %w", err)
	}
	return nil
}

// closeInherited closes what the parent was itself started with, such as a
// shell's open file. The runtime's own descriptors are all close-on-exec.
func closeInherited() error {
	entries, err := os.ReadDir("/proc/self/fd")
	for _, entry := range entries {
		fd, _ := strconv.Atoi(entry.Name())
		if flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFD, 0); fd > 2 && err == nil && flags&unix.FD_CLOEXEC == 0 {
			_ = unix.Close(fd) // it is closed even on an error
		}
	}
	return err
}

// limitMemory bounds the address space, counting from what the runtime has
// already reserved. RLIMIT_DATA would not do: the kernel lets one mapping over
// reserved space exceed it by any amount.
func limitMemory() error {
	statm, err := os.ReadFile("/proc/self/statm")
	if err != nil {
		return err
	}
	var pages uint64
	if _, err := fmt.Sscan(string(statm), &pages); err != nil {
		return err
	}
	var inherited unix.Rlimit
	if err := unix.Getrlimit(unix.RLIMIT_AS, &inherited); err != nil {
		return err
	}
	limit := min(pages*uint64(os.Getpagesize())+MemoryLimit*shadowFactor, inherited.Cur)
	return unix.Setrlimit(unix.RLIMIT_AS, &unix.Rlimit{Cur: limit, Max: limit})
}

// workerFilter allows what the Go runtime needs, with or without cgo. The rest
// fails with EPERM rather than killing, since runtimes probe and fall back.
func workerFilter(pid uint32) filter {
	f := newFilter()
	f.on(allow,
		unix.SYS_READ, unix.SYS_WRITE, unix.SYS_FUTEX, unix.SYS_NANOSLEEP, unix.SYS_EPOLL_PWAIT,
		unix.SYS_MMAP, unix.SYS_MUNMAP, unix.SYS_MADVISE, unix.SYS_MPROTECT, unix.SYS_BRK,
		unix.SYS_RT_SIGRETURN, unix.SYS_RT_SIGPROCMASK, unix.SYS_RT_SIGACTION, unix.SYS_SIGALTSTACK,
		unix.SYS_SCHED_YIELD, unix.SYS_CLOCK_GETTIME, unix.SYS_CLOCK_NANOSLEEP, unix.SYS_GETTIMEOFDAY,
		unix.SYS_GETPID, unix.SYS_GETTID, unix.SYS_GETRANDOM, unix.SYS_SET_ROBUST_LIST, unix.SYS_RSEQ,
		unix.SYS_RESTART_SYSCALL, unix.SYS_CLOSE, unix.SYS_EXIT, unix.SYS_EXIT_GROUP)
	f.onArgument(unix.SYS_TGKILL, 0, unix.BPF_JEQ, pid, allow)               // preemption signals, to itself
	f.onArgument(unix.SYS_CLONE, 0, unix.BPF_JSET, unix.CLONE_THREAD, allow) // threads, not processes
	f.on(fail(unix.ENOSYS), unix.SYS_CLONE3)                                 // its flags cannot be inspected; libc falls back to clone
	f.otherwise(fail(unix.EPERM))
	return f
}
