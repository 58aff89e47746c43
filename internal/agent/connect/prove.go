package connect

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"

	"chiusa/internal/agent/hook"
)

// Prove runs the installed hook on a call that every policy blocks, a read of
// the hook's own key, and fails unless the denial came from the gate.
func (t Target) Prove(ctx context.Context) error {
	type arguments struct {
		Path string `json:"path"`
	}
	command := t.hookCommand()
	cmd := exec.CommandContext(ctx, command[0], command[1:]...)
	cmd.Stdin = strings.NewReader(compact(struct {
		Tool  string    `json:"tool_name"`
		Input arguments `json:"tool_input"`
	}{"read", arguments{t.ClientFile()}}))
	output, err := cmd.CombinedOutput()
	if _, ended := errors.AsType[*exec.ExitError](err); err != nil && !ended {
		return fmt.Errorf("the hook did not start: %w", err)
	}
	switch text := string(output); {
	case strings.Contains(text, "chiusa: Blocked"):
		return nil
	case text == "":
		return errors.New("the hook let a read of its own key through")
	default:
		return fmt.Errorf("the hook got no verdict from the gate: %s", strings.TrimSpace(text))
	}
}

// Check returns what is wrong with a connection, without changing or recording
// anything. connected is false if the runtime was never connected.
func (t Target) Check(ctx context.Context) (connected bool, err error) {
	client, err := hook.ReadClient(t.ClientFile())
	if errors.Is(err, os.ErrNotExist) {
		return false, nil
	}
	if err != nil {
		return true, err
	}
	changes, err := t.Connect(client)
	if err != nil {
		return true, err
	}
	if len(changes) > 0 {
		return true, cmp.Or(t.checkClosed(client.Text), fmt.Errorf("%s is missing, was edited or is from another version of chiusa", changes[0].Path))
	}
	setup, err := client.Setup(ctx)
	if err == nil && (!setup.Connected || setup.Text != client.Text) {
		err = fmt.Errorf("the server does not know that the key %s is behind this hook", setup.Key)
	}
	if err != nil {
		return true, err
	}
	return true, t.CheckRelease(ctx)
}
