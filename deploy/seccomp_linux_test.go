package deploy

import (
	"encoding/json"
	"fmt"
	"log"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"

	seccomp "github.com/elastic/go-seccomp-bpf"
	"github.com/elastic/go-seccomp-bpf/arch"
	docker "github.com/moby/profiles/seccomp"
	"github.com/opencontainers/runtime-spec/specs-go"

	"chiusa/internal/test/testenv"
)

// allowed lists the system calls that a filter lets through; the rest fail with EPERM.
type allowed struct {
	Always []string
	If     []seccomp.NameWithConditions
}

const filterVariable = "CHIUSA_TEST_FILTER"

// Given a filter, the test binary installs it and becomes the program in its arguments.
func TestMain(m *testing.M) {
	if encoded := os.Getenv(filterVariable); encoded != "" {
		var calls allowed
		if err := json.Unmarshal([]byte(encoded), &calls); err != nil {
			log.Fatal(err)
		}
		err := seccomp.LoadFilter(seccomp.Filter{NoNewPrivs: true, Flag: seccomp.FilterFlagTSync, Policy: seccomp.Policy{
			DefaultAction: seccomp.ActionErrno,
			Syscalls:      []seccomp.SyscallGroup{{Action: seccomp.ActionAllow, Names: calls.Always, NamesWithCondtions: calls.If}},
		}})
		if err != nil {
			log.Fatal(err)
		}
		log.Fatal(syscall.Exec(os.Args[1], os.Args[1:], os.Environ()))
	}
	m.Run()
}

// existing drops the calls that this architecture lacks, and repeats.
func existing(t *testing.T, names []string) []string {
	here, err := arch.GetInfo("")
	if err != nil {
		t.Skip(err)
	}
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(names))), func(name string) bool {
		_, exists := here.SyscallNames[name]
		return !exists
	})
}

// dockerDefault is Docker's own profile for a container with no capability.
func dockerDefault(t *testing.T) (calls allowed) {
	profile, err := docker.GetDefaultProfile(&specs.Spec{Process: &specs.Process{Capabilities: &specs.LinuxCapabilities{}}})
	if err != nil {
		t.Fatal(err)
	}
	operations := map[specs.LinuxSeccompOperator]seccomp.Operation{
		specs.OpEqualTo: seccomp.Equal, specs.OpNotEqual: seccomp.NotEqual, specs.OpLessThan: seccomp.LessThan,
		specs.OpGreaterThan: seccomp.GreaterThan, specs.OpMaskedEqual: seccomp.BitsNotSet,
	}
	for _, rule := range profile.Syscalls {
		var conditions []seccomp.Condition
		for _, arg := range rule.Args {
			if operations[arg.Op] == "" || arg.ValueTwo != 0 {
				t.Fatalf("cannot express %+v", rule)
			}
			conditions = append(conditions, seccomp.Condition{Argument: uint32(arg.Index), Operation: operations[arg.Op], Value: arg.Value})
		}
		for _, name := range existing(t, rule.Names) {
			switch {
			case rule.Action != specs.ActAllow:
			case conditions == nil:
				calls.Always = append(calls.Always, name)
			default:
				calls.If = append(calls.If, seccomp.NameWithConditions{Name: name, Conditions: conditions})
			}
		}
	}
	calls.Always = existing(t, calls.Always)
	return calls
}

// unitFilter applies the unit's SystemCallFilter lines in order, with systemd's own groups.
func unitFilter(t *testing.T) allowed {
	analyze, names := testenv.Program(t, "systemd-analyze"), map[string]bool{}
	var apply func(list string, allow bool)
	apply = func(list string, allow bool) {
		for name := range strings.FieldsSeq(list) {
			if name[0] != '@' {
				names[name] = allow
				continue
			}
			group, err := exec.Command(analyze, "syscall-filter", name).Output()
			if err != nil {
				t.Fatalf("%s: %v", name, err)
			}
			for line := range strings.Lines(string(group)) {
				if line[0] == ' ' && !strings.Contains(line, "#") {
					apply(line, allow)
				}
			}
		}
	}
	unit, err := os.ReadFile("chiusa.service")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(unit)) {
		if list, ok := strings.CutPrefix(line, "SystemCallFilter="); ok {
			list, denied := strings.CutPrefix(list, "~")
			apply(list, !denied)
		}
	}
	maps.DeleteFunc(names, func(_ string, allow bool) bool { return !allow })
	return allowed{Always: existing(t, slices.Collect(maps.Keys(names)))}
}

func TestTheSandboxWorksUnderEachDeploymentsFilter(t *testing.T) {
	testenv.Slow(t)
	for name, filter := range map[string]func(*testing.T) allowed{"docker": dockerDefault, "systemd": unitFilter} {
		t.Run(name, func(t *testing.T) {
			calls, dir := filter(t), t.TempDir()
			run := func(args ...string) (string, error) {
				encoded, _ := json.Marshal(calls)
				cmd := exec.Command(os.Args[0], append([]string{testenv.Binary(t)}, args...)...)
				cmd.Dir, cmd.Env = dir, []string{fmt.Sprintf("%s=%s", filterVariable, encoded), "HOME=" + dir, "CHIUSA_DNS=" + testenv.NoDNS}
				output, err := cmd.CombinedOutput()
				return string(output), err
			}
			for _, args := range []string{"demo --exit", "status", "doctor", "backup b", "restore b --data copy", "forget a@example.org --confirm"} {
				if output, err := run(strings.Fields(args)...); err != nil {
					t.Errorf("%s: %v\n%s", args, err, output)
				}
			}
			// This shows that the filter is in force, and that doctor notices.
			calls.Always = slices.DeleteFunc(calls.Always, func(name string) bool { return name == "seccomp" })
			if output, err := run("doctor"); err == nil || !strings.Contains(output, "failed   sandbox") {
				t.Errorf("without seccomp: %v\n%s", err, output)
			}
		})
	}
}
