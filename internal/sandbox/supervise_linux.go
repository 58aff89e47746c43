//go:build amd64 || arm64

package sandbox

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"strings"
	"unsafe"

	"golang.org/x/sys/unix"
)

// Landlock does not guard a file's mode, owner or times, and seccomp cannot see
// a path. So those calls are handed to the parent, which opens the file itself,
// checks that it is in the scratch folder, and makes the change on that same
// descriptor. Nothing the command alters meanwhile can redirect it.

// A change is a supervised call: which arguments name its file, and what it does.
type change struct {
	// The indexes of its arguments; none is -1. Values start after path, or else after fd.
	fd, path, flags int
	noFollow        bool
	apply           func(file string, values []uint64, memory *os.File) error
}

const none = -1

func supervisedCalls() map[uint32]change {
	calls := map[uint32]change{
		unix.SYS_FCHMOD:    {fd: 0, path: none, flags: none, apply: changeMode},
		unix.SYS_FCHMODAT:  {fd: 0, path: 1, flags: none, apply: changeMode},
		unix.SYS_FCHOWN:    {fd: 0, path: none, flags: none, apply: changeOwner},
		unix.SYS_FCHOWNAT:  {fd: 0, path: 1, flags: 4, apply: changeOwner},
		unix.SYS_UTIMENSAT: {fd: 0, path: 1, flags: 3, apply: changeTimes},
		unix.SYS_TRUNCATE:  {fd: none, path: 0, flags: none, apply: changeSize},
	}
	maps.Copy(calls, legacyChanges())
	return calls
}

func changeMode(file string, values []uint64, _ *os.File) error {
	return unix.Chmod(file, uint32(values[0])&0o1777) // never set-uid
}

func changeOwner(file string, values []uint64, _ *os.File) error {
	return unix.Chown(file, int(int32(values[0])), int(int32(values[1])))
}

func changeSize(file string, values []uint64, _ *os.File) error {
	return unix.Truncate(file, int64(values[0]))
}

func changeTimes(file string, values []uint64, memory *os.File) error {
	times := [2]unix.Timespec{{Nsec: unix.UTIME_NOW}, {Nsec: unix.UTIME_NOW}}
	if values[0] != 0 {
		if _, err := memory.ReadAt((*[unsafe.Sizeof(times)]byte)(unsafe.Pointer(&times))[:], int64(values[0])); err != nil {
			return unix.EFAULT
		}
	}
	return unix.UtimesNanoAt(unix.AT_FDCWD, file, times[:], 0)
}

// notification and response are struct seccomp_notif and seccomp_notif_resp.
type (
	notification struct {
		id        uint64
		pid, _    uint32
		call, _   uint32
		_         uint64
		arguments [6]uint64
	}
	response struct {
		id    uint64
		_     int64
		errno int32
		_     uint32
	}
)

func ioctl[T any](fd int, request uintptr, argument *T) unix.Errno {
	_, _, errno := unix.Syscall(unix.SYS_IOCTL, uintptr(fd), request, uintptr(unsafe.Pointer(argument)))
	return errno
}

// supervise answers calls until no process is left to make one.
func supervise(listener int, scratch string) {
	defer unix.Close(listener)
	calls := supervisedCalls()
	for {
		ready := []unix.PollFd{{Fd: int32(listener), Events: unix.POLLIN}}
		if _, err := unix.Poll(ready, -1); err == nil && ready[0].Revents&unix.POLLIN == 0 {
			return
		} else if err != nil {
			continue // a signal
		}
		var n notification
		if ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_RECV, &n) != 0 {
			continue // the caller has died
		}
		answer := response{id: n.id}
		if err := calls[n.call].perform(&n, scratch); err != nil {
			errno, ok := errors.AsType[unix.Errno](err)
			if !ok {
				errno = unix.EPERM
			}
			answer.errno = -int32(errno)
		}
		ioctl(listener, unix.SECCOMP_IOCTL_NOTIF_SEND, &answer)
	}
}

func (c change) perform(n *notification, scratch string) error {
	process := fmt.Sprintf("/proc/%d/", n.pid)
	memory, err := os.Open(process + "mem")
	if err != nil {
		return unix.EPERM
	}
	defer memory.Close()

	path := ""
	if c.path != none && n.arguments[c.path] != 0 {
		buffer := make([]byte, unix.PathMax)
		size, _ := memory.ReadAt(buffer, int64(n.arguments[c.path])) // it may end before the buffer does
		name, _, terminated := bytes.Cut(buffer[:size], []byte{0})
		if !terminated {
			return unix.EFAULT
		}
		path = string(name)
	}
	flags := unix.O_PATH | unix.O_CLOEXEC
	if path != "" && (c.noFollow || c.flags != none && n.arguments[c.flags]&unix.AT_SYMLINK_NOFOLLOW != 0) {
		flags |= unix.O_NOFOLLOW
	}
	switch rest, isOwn := strings.CutPrefix(path, "/proc/self/"); {
	case isOwn:
		path = process + rest
	case strings.HasPrefix(path, "/"):
	case c.fd == none || int32(n.arguments[c.fd]) == unix.AT_FDCWD:
		path = process + "cwd/" + path
	default:
		path = strings.TrimSuffix(fmt.Sprintf("%sfd/%d/%s", process, int32(n.arguments[c.fd]), path), "/")
	}

	fd, err := unix.Open(path, flags, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	file := fmt.Sprintf("/proc/self/fd/%d", fd)
	if resolved, err := os.Readlink(file); err != nil || !within(resolved, scratch) {
		return unix.EPERM
	}
	return c.apply(file, n.arguments[max(c.fd, c.path)+1:], memory)
}
