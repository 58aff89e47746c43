//go:build amd64 || arm64

package sandbox

import (
	"fmt"
	"runtime"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A filter is a seccomp program: the first rule that matches a call decides it.
type filter []unix.SockFilter

// An action is what a filter does with a system call.
type action uint32

const (
	allow  action = unix.SECCOMP_RET_ALLOW
	kill   action = unix.SECCOMP_RET_KILL_PROCESS
	notify action = unix.SECCOMP_RET_USER_NOTIF
)

func fail(errno unix.Errno) action { return unix.SECCOMP_RET_ERRNO | action(errno) }

// Offsets in struct seccomp_data.
const (
	numberOffset    = 0
	archOffset      = 4
	argumentsOffset = 16
)

// newFilter starts by killing calls made through another ABI (i386, x32, arm),
// where the numbers mean other things.
func newFilter() filter {
	const x32Bit = 0x40000000
	var f filter
	f.load(archOffset)
	f.jump(unix.BPF_JEQ, auditArch, 1, 0)
	f.otherwise(kill)
	f.load(numberOffset)
	f.jump(unix.BPF_JSET, x32Bit, 0, 1)
	f.otherwise(kill)
	return f
}

// on decides the given calls.
func (f *filter) on(do action, calls ...uint32) {
	for _, call := range calls {
		f.jump(unix.BPF_JEQ, call, 0, 1)
		f.otherwise(do)
	}
}

// onArgument decides a call if the low 32 bits of an argument pass a test.
func (f *filter) onArgument(call, argument uint32, test uint16, value uint32, do action) {
	f.jump(unix.BPF_JEQ, call, 0, 4)
	f.load(argumentsOffset + 8*argument)
	f.jump(test, value, 0, 1)
	f.otherwise(do)
	f.load(numberOffset)
}

// otherwise decides every call that gets this far.
func (f *filter) otherwise(do action) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_RET | unix.BPF_K, K: uint32(do)})
}

func (f *filter) load(offset uint32) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_LD | unix.BPF_W | unix.BPF_ABS, K: offset})
}

func (f *filter) jump(test uint16, value uint32, ifTrue, ifFalse uint8) {
	*f = append(*f, unix.SockFilter{Code: unix.BPF_JMP | test | unix.BPF_K, K: value, Jt: ifTrue, Jf: ifFalse})
}

// install applies the filter for good. It returns the listener's descriptor if
// the flags ask for one.
func (f filter) install(flags uintptr) (int, error) {
	runtime.LockOSThread() // no_new_privs belongs to a thread
	defer runtime.UnlockOSThread()
	if err := unix.Prctl(unix.PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0); err != nil {
		return 0, err
	}
	program := unix.SockFprog{Len: uint16(len(f)), Filter: &f[0]}
	result, _, errno := unix.Syscall(unix.SYS_SECCOMP, unix.SECCOMP_SET_MODE_FILTER, flags, uintptr(unsafe.Pointer(&program)))
	if errno != 0 {
		return 0, errno
	}
	if flags&unix.SECCOMP_FILTER_FLAG_TSYNC != 0 && result != 0 {
		return 0, fmt.Errorf("thread %d would not take the filter", result)
	}
	return int(result), nil
}
