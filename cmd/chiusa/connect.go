package main

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/aymanbagabas/go-udiff"

	"chiusa/internal/agent/connect"
	"chiusa/internal/agent/hook"
)

type connectCmd struct {
	runtimeName
	URL      string `env:"CHIUSA_URL" help:"The server (default: the one saved before, or http://127.0.0.1:8025)."`
	KeyStdin bool   `help:"Read the key from standard input, in place of CHIUSA_KEY."`
	NeverAsk *bool  `negatable:"ask" help:"Send held calls to the queue even when you are at the keyboard. The choice is saved."`
	DryRun   bool   `help:"Show the changes and make none."`
	Remove   bool   `help:"Take chiusa out of the runtime's settings."`
}

func (*connectCmd) Help() string {
	return `Run it as the user that the agent runs as, with the server running:

  chiusa key create pi --runtime | chiusa connect pi --key-stdin`
}

func (c *connectCmd) Run(ctx context.Context, out *console) error {
	target, err := localTarget(c.Runtime)
	if err != nil {
		return err
	}
	if c.Remove {
		saved, _ := hook.ReadClient(target.ClientFile()) // a damaged one is removed all the same
		changes, err := target.Remove()
		if err != nil {
			return err
		}
		if err := c.apply(out, target, changes); err != nil || c.DryRun || len(changes) == 0 {
			return err
		}
		for _, exit := range target.Exits() {
			if setting := exit.ClosedBy(saved.Text); setting != "" {
				out.note("Still switched off, in case you had set that yourself: %s (%s).", exit.What, setting)
			}
		}
		out.note("Its key still works. To end it, find its name with 'chiusa key list', and give that to 'chiusa key revoke'.")
		return nil
	}
	client, err := c.client(out, target)
	if err != nil {
		return err
	}
	if client.Key == "" && !c.DryRun {
		return fmt.Errorf("there is no key; run 'chiusa key create %s --runtime | chiusa connect %[1]s --key-stdin', or set CHIUSA_KEY", c.Runtime)
	}
	// A hook that cannot reach its server denies everything, so this comes first. A dry run needs no server.
	setup, err := client.Setup(ctx)
	if err == nil {
		client.Text = setup.Text
	}
	if err = cmp.Or(err, target.CheckRelease(ctx)); err != nil && !c.DryRun {
		return fmt.Errorf("nothing was changed: %w", err)
	}
	changes, err := target.Connect(client)
	if err != nil {
		return err
	}
	if err := c.apply(out, target, changes); err != nil || c.DryRun {
		return err
	}
	if err := client.Connect(ctx); err != nil {
		return err
	}
	if err := target.Prove(ctx); err != nil {
		return err
	}
	out.line("Proved: the hook denied a read of its own key, and the server recorded it.")
	listExits(out, target, client.Text)
	if !setup.Runtime {
		out.note("Warning: %s is a plain key, so all conversations share one session, and once one reads mail all are tainted. "+
			"A key made with --runtime keeps them apart.", setup.Key)
	}
	if secret, err := os.Open(setup.Secret); err == nil {
		_ = secret.Close()
		out.note("Warning: this OS user can read chiusa's data in %s. The hook blocks the calls that it sees going there, but a program "+
			"that the agent runs could read all mail and approve its own requests. Run the server as another user or on another machine.", filepath.Dir(setup.Secret))
	}
	if os.Getenv("CHIUSA_KEY") != "" {
		out.note("The key is saved: start the agent without CHIUSA_KEY in its environment, where the model could print it.")
	}
	if gap := target.Gap(ctx); gap != nil {
		out.note("Warning: %s. Without the hook, chiusa's own tools refuse the key. To mend that, %s.", gap.What, gap.Remedy)
	}
	out.note("%s", target.Next())
	return nil
}

// listExits names the ungated exits that were closed and, for a key that reads text, those that stay open.
func listExits(out *console, target connect.Target, readsText bool) {
	if readsText {
		out.line("This key reads whole messages. Their text can leave %s with no hook call in these ways:", target.Runtime)
	}
	for _, exit := range target.Exits() {
		switch setting := exit.ClosedBy(readsText); {
		case readsText && setting == "":
			out.line("  open    %s", exit.What)
		case readsText:
			out.line("  closed  %s (%s)", exit.What, setting)
		case setting != "":
			out.line("Switched off, since no hook sees it: %s (%s).", exit.What, setting)
		}
	}
}

// localTarget describes the runtime of the user that runs this program.
func localTarget(runtime string) (target connect.Target, err error) {
	target = connect.Target{Runtime: runtime, Getenv: os.Getenv}
	if target.Home, err = os.UserHomeDir(); err != nil {
		return target, err
	}
	// The name that it was run by, not where that leads: a package manager's link outlives an upgrade.
	if target.Program, err = exec.LookPath(os.Args[0]); err != nil {
		return target, err
	}
	target.Program, err = filepath.Abs(target.Program)
	return target, err
}

func (c *connectCmd) client(out *console, target connect.Target) (client hook.Client, err error) {
	saved, _ := hook.ReadClient(target.ClientFile()) // a missing or damaged one is written anew
	client = hook.Client{
		URL: cmp.Or(c.URL, saved.URL, hook.DefaultURL), Key: cmp.Or(strings.TrimSpace(os.Getenv("CHIUSA_KEY")), saved.Key),
		NeverAsk: *cmp.Or(c.NeverAsk, &saved.NeverAsk), Text: saved.Text,
	}
	if c.KeyStdin {
		client.Key, err = out.secret("Key")
	}
	return client, err
}

func (c *connectCmd) apply(out *console, target connect.Target, changes []connect.Change) error {
	if len(changes) == 0 {
		out.line("Nothing to change.")
	}
	for _, change := range changes {
		if err := change.Check(); err != nil && !c.DryRun {
			return fmt.Errorf("nothing was changed: %w", err)
		}
	}
	for _, change := range changes {
		verb, done := "write", "Wrote"
		if change.New == "" && !change.Theirs {
			verb, done = "remove", "Removed"
		}
		if c.DryRun {
			out.line("Would %s %s", verb, change.Path)
			if change.Theirs {
				showDifference(out, change)
			}
			continue
		}
		copied, err := change.Apply()
		switch {
		case err != nil:
			return fmt.Errorf("%s is only partly set up: %w", target.Runtime, err)
		case copied != "":
			out.line("%s %s (the old one is %s)", done, change.Path, filepath.Base(copied))
		default:
			out.line("%s %s", done, change.Path)
		}
	}
	return nil
}

// showDifference prints no lines of context, since settings hold other secrets.
func showDifference(out *console, change connect.Change) {
	plain := strings.NewReplacer("\r\n", "\n", "\uFEFF", "").Replace
	before, after := plain(change.Old), plain(change.New)
	diff, err := udiff.ToUnified(change.Path, change.Path, before, udiff.Lines(before, after), 0)
	out.failure = cmp.Or(out.failure, err)
	out.text(diff)
}
