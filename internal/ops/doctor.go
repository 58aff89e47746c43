// Package ops tells an operator how an installation is doing: doctor's checks,
// and the metrics.
package ops

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"chiusa/extractor"
	"chiusa/gate"
	gatestore "chiusa/gate/store"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/internal/sandbox"
	"chiusa/internal/workspace"
	"chiusa/mailin"
	"chiusa/wikistore"
)

// Result is how a check came out.
type Result string

// The results. Only Failed makes doctor exit with an error.
const (
	Passed  Result = "ok"
	Warning Result = "warning"
	Failed  Result = "failed"
)

// Finding is the outcome of one of doctor's checks.
type Finding struct {
	Check     string `json:"check"`
	Workspace string `json:"workspace,omitempty"`
	Result    Result `json:"result"`
	Detail    string `json:"detail"`
	Remedy    string `json:"remedy,omitempty"`
}

func passed(check, format string, args ...any) Finding {
	return Finding{Check: check, Result: Passed, Detail: fmt.Sprintf(format, args...)}
}

// DiagnoseMachine reports the findings that need no installation.
func DiagnoseMachine(ctx context.Context, options workspace.Options, report func(Finding)) {
	report(checkSandbox(ctx, options.NoSandbox))
	report(checkJail(ctx))
}

// Diagnose checks the installation and then each workspace, and reports the
// findings as they come. A new check goes in one of its two lists.
func Diagnose(ctx context.Context, installation *workspace.Installation, report func(Finding)) error {
	in := workspace.HostOf(installation)
	report(passed("database", "it opens"))
	DiagnoseMachine(ctx, in.Options(), report)
	for _, check := range []func(context.Context, workspace.Host) []Finding{checkPermissions, checkDisk, checkSkills} {
		for _, finding := range check(ctx, in) {
			report(finding)
		}
	}
	return in.EachWorkspace(ctx, func(p workspace.Scope) error {
		for _, check := range []func(context.Context, workspace.Scope) []Finding{checkLedger, checkMailboxes, checkMode, checkSkillPages} {
			for _, finding := range check(ctx, p) {
				finding.Workspace = p.Workspace()
				report(finding)
			}
		}
		return ctx.Err()
	})
}

// checkSandbox has a confined worker read a message, even under --no-sandbox,
// which may no longer be needed.
func checkSandbox(ctx context.Context, noSandbox bool) Finding {
	const check, subject = "sandbox", "A check"
	pool := extractor.NewPool(extractor.Options{})
	defer pool.Close()
	result, err := pool.Live(ctx, extractor.Message{Raw: []byte("From: doctor@example.org\r\nSubject: " + subject + "\r\n\r\nHello.\r\n"), Received: time.Now()})
	if err == nil && result.Card.Subject != subject {
		err = errors.New("a worker started, but did not read its message")
	}
	remedy := "let chiusa use the system calls seccomp, prctl, prlimit64 and landlock_*, and read /proc/self"
	if !sandbox.Supported {
		remedy = "run chiusa on Linux, in a container or virtual machine if need be"
	}
	finding := passed(check, "a confined worker read a message")
	switch {
	case noSandbox && err == nil:
		finding = Finding{Check: check, Result: Warning, Detail: "mail is parsed unconfined, though the sandbox works here", Remedy: "drop --no-sandbox and CHIUSA_NO_SANDBOX"}
	case noSandbox:
		finding = Finding{Check: check, Result: Warning, Detail: "mail is parsed unconfined", Remedy: remedy}
	case err != nil:
		finding = Finding{Check: check, Result: Failed, Detail: err.Error(), Remedy: remedy}
	}
	return finding
}

func checkPermissions(_ context.Context, in workspace.Host) (findings []Finding) {
	const check = "permissions"
	dir := in.Options().Dir
	if runtime.GOOS == "windows" {
		return []Finding{{Check: check, Result: Warning, Detail: "access lists are not checked", Remedy: "see with icacls that only chiusa's user can read " + dir}}
	}
	for _, name := range []string{".", workspace.SecretKeyFile, db.Main.FileName(), db.Mail.FileName()} {
		path := filepath.Join(dir, name)
		if info, err := os.Stat(path); err == nil && info.Mode().Perm()&0o077 != 0 {
			findings = append(findings, Finding{
				Check: check, Result: Failed, Detail: fmt.Sprintf("%s has mode %04o, which lets other users in", path, info.Mode().Perm()),
				Remedy: fmt.Sprintf("chmod go-rwx %q", path),
			})
		}
	}
	if findings == nil {
		findings = append(findings, passed(check, "%s is closed to other users", dir))
	}
	return findings
}

func checkDisk(_ context.Context, in workspace.Host) []Finding {
	const check, remedy = "disk", "make room, or lower --disk-reserve"
	free, err := mailin.FreeSpace(in.Options().Dir)
	reserve := in.Options().Reserve()
	finding := passed(check, "%d MB are free, and no mail or writing of agents is taken below %d MB", free>>20, reserve>>20)
	switch {
	case err != nil:
		finding.Result, finding.Detail, finding.Remedy = Failed, err.Error(), "see that the disk is mounted"
	case free < reserve:
		finding.Result, finding.Remedy = Failed, remedy
	case free < 2*reserve:
		finding.Result, finding.Remedy = Warning, remedy
	}
	return []Finding{finding}
}

// entriesChecked is how much of the ledger doctor reads, so that it stays quick.
const entriesChecked = 1000

func checkLedger(ctx context.Context, p workspace.Scope) []Finding {
	const check = "ledger"
	record := ledger.New()
	var finding Finding
	head, err := record.Head(ctx, p.DB)
	switch {
	case err != nil:
	case head.Seq > entriesChecked:
		err = p.DB.Read(ctx, func(q db.Querier) error { return record.VerifyLatest(ctx, q, entriesChecked) })
		finding = passed(check, "the latest %d of %d entries verify; 'chiusa verify' checks them all, and the wiki", entriesChecked, head.Seq)
	default:
		var verified wikistore.Verified
		verified, err = p.Verify(ctx)
		finding = passed(check, "%d entries and %d commits verify", verified.Entries, verified.Commits)
	}
	if err != nil {
		finding = Finding{
			Check: check, Result: Failed, Detail: err.Error(),
			Remedy: "keep a copy of the data directory as evidence; 'chiusa wiki rebuild' mends the repository, and for a fault in the database restore a backup",
		}
	}
	return []Finding{finding}
}

// staleSync is many times the pause between two looks at a mailbox.
const staleSync = time.Hour

func checkMailboxes(ctx context.Context, p workspace.Scope) (findings []Finding) {
	const check = "mailboxes"
	mailboxes, err := p.Mail().Mailboxes(ctx)
	if err != nil {
		return []Finding{{Check: check, Result: Failed, Detail: err.Error(), Remedy: "see that the database answers"}}
	}
	if len(mailboxes) == 0 {
		return []Finding{passed(check, "there is none; 'chiusa mailbox add' connects one")}
	}
	for _, box := range mailboxes {
		finding := passed(check, "%s signs in; its sync is %s", box.Name, box.Health)
		switch _, err := p.Mail().TestMailbox(ctx, box.Name); {
		case err != nil:
			finding.Result, finding.Detail = Failed, fmt.Sprintf("%s: %v", box.Name, err)
			finding.Remedy = "see that its server is up; if the address or password changed, give them again with 'chiusa mailbox add " + box.Name + " --replace'"
		case box.Health.Failing:
			finding.Result, finding.Remedy = Failed, "run 'chiusa sync', which tries again and says what goes wrong"
		case time.Since(box.Health.LastSuccess) > staleSync:
			finding.Result, finding.Detail = Warning, box.Name+" signs in, but no sync has finished in the last hour"
			finding.Remedy = "keep 'chiusa serve' running, or run 'chiusa sync'"
		}
		findings = append(findings, finding)
	}
	return findings
}

func checkMode(ctx context.Context, p workspace.Scope) []Finding {
	const check = "mode"
	policy, policyErr := new(gatestore.Cache).Policy(ctx, p.DB)
	mode, err := p.Gate().GateMode(ctx)
	switch err = cmp.Or(err, policyErr); {
	case err != nil:
		return []Finding{{Check: check, Result: Failed, Detail: err.Error(), Remedy: "until the policy can be read, every call is denied; see 'chiusa policy --help'"}}
	case policy.Mode == gate.ModeLog:
		return []Finding{{
			Check: check, Result: Warning, Detail: "the gate only logs other tools' calls, until " + mode.Until.Format(time.DateOnly),
			Remedy: "chiusa gate mode redirect --workspace " + p.Workspace(),
		}}
	}
	return []Finding{passed(check, "the gate is in %s mode", mode.Mode)}
}
