//go:build amd64 || arm64

package sandbox

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// spareThreads are kept from the command, so that this process can still end it.
const spareThreads = 64

// limitSelf sets the limits that the command will inherit, and makes this
// process the parent of whatever the command leaves behind.
func (j Jail) limitSelf() error {
	// The kernel counts all the threads of a user, and the machine has at least as many.
	var machine unix.Sysinfo_t
	if err := unix.Sysinfo(&machine); err != nil {
		return err
	}
	err := unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
	for resource, most := range map[int]uint64{
		unix.RLIMIT_DATA:  cmp.Or(j.Memory, defaultJailMemory),
		unix.RLIMIT_CPU:   uint64(math.Ceil(cmp.Or(j.CPU, defaultJailTime).Seconds())),
		unix.RLIMIT_FSIZE: maxJailFile,
		unix.RLIMIT_NPROC: uint64(machine.Procs) + maxJailThreads + spareThreads,
		unix.RLIMIT_CORE:  0,
	} {
		err = errors.Join(err, lowerLimit(0, resource, func(now uint64) uint64 { return min(now, most) }))
	}
	if err != nil {
		return fmt.Errorf("limiting the command: %w", err)
	}
	// No limit bounds the sum over its processes, so they are the first to go if memory runs out.
	_ = os.WriteFile("/proc/self/oom_score_adj", []byte("1000"), 0)
	return nil
}

// keepSpareThreads takes them from a command that has just started, and may have ended.
func keepSpareThreads(pid int) {
	_ = lowerLimit(pid, unix.RLIMIT_NPROC, func(now uint64) uint64 { return now - min(now/2, spareThreads) })
}

// lowerLimit sets the hard limit too, so that it cannot be raised again.
func lowerLimit(pid, resource int, lower func(now uint64) uint64) error {
	var limit unix.Rlimit
	if err := unix.Prlimit(pid, resource, nil, &limit); err != nil {
		return err
	}
	most := lower(limit.Cur)
	return unix.Prlimit(pid, resource, &unix.Rlimit{Cur: most, Max: most}, nil)
}

// children returns the processes whose parent is this one.
func children() (pids []int) {
	lists, _ := filepath.Glob("/proc/self/task/*/children") // the pattern is sound
	for _, list := range lists {
		text, _ := os.ReadFile(list) // its thread may have ended
		for field := range strings.FieldsSeq(string(text)) {
			if pid, err := strconv.Atoi(field); err == nil {
				pids = append(pids, pid)
			}
		}
	}
	return pids
}

// endStrays kills what the command left running, a generation at a time. It
// spares the children that this process had before.
func endStrays(spared []int) {
	for {
		strays := slices.DeleteFunc(children(), func(pid int) bool {
			return slices.Contains(spared, pid) || unix.Kill(pid, unix.SIGKILL) != nil
		})
		if len(strays) == 0 {
			return
		}
		for _, pid := range strays {
			_, _ = unix.Wait4(pid, nil, unix.WALL, nil) // if interrupted, it is found again
		}
	}
}
