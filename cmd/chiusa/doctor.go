package main

import (
	"context"
	"errors"

	"chiusa/internal/agent/hook"
	"chiusa/internal/ops"
)

type doctorCmd struct{ jsonFlag }

func (*doctorCmd) Help() string {
	return `It starts a sandboxed worker, verifies the latest of every workspace's record and signs in to every mailbox. It exits with 1 if a check fails; a warning does not count.

  chiusa doctor
  chiusa doctor --json | jq '.[] | select(.result != "ok")'`
}

func (c *doctorCmd) Run(ctx context.Context, out *console, g *globals) error {
	var findings []ops.Finding
	var failure error
	report := func(f ops.Finding) {
		if findings = append(findings, f); f.Result == ops.Failed {
			failure = statusFailed
		}
		if !c.JSON {
			printFinding(out, f)
		}
	}
	in, err := g.existing(ctx, out)
	if err == nil {
		err = ops.Diagnose(ctx, in, report)
	}
	if err != nil {
		finding := ops.Finding{
			Check: "database", Result: ops.Failed, Detail: err.Error(),
			Remedy: "run doctor as the server's user, with the server's --data and --database",
		}
		if errors.Is(err, errNoInstallation) && g.Database == "" {
			// That is as it should be for an agent's user, and before the first start.
			// A node that names a database but has no key to it is broken.
			finding.Result, finding.Detail = ops.Warning, g.Data+" holds no installation, so only this machine and this user's hooks are checked"
			ops.DiagnoseMachine(ctx, g.options(out), report)
		}
		report(finding)
	}
	checkHooks(ctx, report)
	if c.JSON {
		out.json(findings)
	}
	return failure
}

// checkHooks sees only the runtimes of the user that runs it.
func checkHooks(ctx context.Context, report func(ops.Finding)) {
	const check = "hooks"
	none := true
	for _, runtime := range hook.Runtimes() {
		target, err := localTarget(runtime)
		if err != nil {
			report(ops.Finding{Check: check, Result: ops.Warning, Detail: err.Error(), Remedy: "run doctor from the agent's own login"})
			return
		}
		connected, err := target.Check(ctx)
		switch {
		case err != nil:
			report(ops.Finding{
				Check: check, Result: ops.Failed, Detail: runtime + ": " + err.Error(),
				Remedy: "see that the server is running; if that does not mend it, run 'chiusa connect " + runtime + "'",
			})
		case connected:
			finding := ops.Finding{Check: check, Result: ops.Passed, Detail: runtime + " has its hook, and the server takes its key"}
			if gap := target.Gap(ctx); gap != nil {
				finding.Result, finding.Detail, finding.Remedy = ops.Warning, runtime+": "+gap.What, gap.Remedy
				if gap.Certain {
					finding.Result = ops.Failed
				}
			}
			report(finding)
		}
		none = none && !connected
	}
	if none {
		report(ops.Finding{Check: check, Result: ops.Passed, Detail: "this user has connected no runtime; run doctor as an agent's user to check its hooks"})
	}
}

func printFinding(out *console, f ops.Finding) {
	if f.Workspace != "" {
		f.Detail = f.Workspace + ": " + f.Detail
	}
	out.line("%-8s %-12s %s", f.Result, f.Check, f.Detail)
	if f.Remedy != "" {
		out.line("%21s Remedy: %s", "", f.Remedy)
	}
}
