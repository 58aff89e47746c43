package ops

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"chiusa/internal/jail"
)

// checkJail makes a jail. Only an agent's machine needs one, so its absence is a warning.
func checkJail(ctx context.Context) Finding {
	const check = "jail"
	overlays, err := tryJail(ctx)
	if err == nil && !overlays {
		return passed(check, "a command ran in a project's jail; its build caches start empty, as overlays need bubblewrap 0.11")
	}
	if err == nil {
		return passed(check, "a command ran in a project's jail")
	}
	// The jail's errors end with their remedy.
	detail, remedy := err.Error(), "run the agent on another machine"
	if at := strings.LastIndex(detail, "; "); at >= 0 {
		detail, remedy = detail[:at], detail[at+2:]
	}
	return Finding{Check: check, Result: Warning, Detail: detail + "; if an agent runs here, each command of a tainted session waits for a person", Remedy: remedy}
}

// tryJail also reports whether the jail could overlay a cache.
func tryJail(ctx context.Context) (overlays bool, err error) {
	if err := jail.Installed(); err != nil {
		return false, err
	}
	if _, err := exec.LookPath("git"); err != nil {
		return false, errors.New("a project's snapshot needs git; install it")
	}
	dir, err := os.MkdirTemp("", "chiusa-doctor")
	if err != nil {
		return false, err
	}
	defer func() { _ = jail.RemoveAll(dir) }() // it is only a temporary folder
	cache, keeper := filepath.Join(dir, "cache"), jail.Keeper(filepath.Join(dir, "keeper"))
	if err := os.MkdirAll(filepath.Join(cache, "entry"), 0o700); err != nil {
		return false, err
	}
	if err := keeper.Start(jail.Spec{Tmp: dir, Caches: []string{cache}, Layers: filepath.Join(dir, "layers")}); err != nil {
		return false, err
	}
	status, err := keeper.Run(ctx, jail.Command{Args: []string{"/bin/sh", "-c", `test -w "$0/entry"`, cache}, Dir: "/"})
	if err == nil && status > 1 {
		err = errors.New("/bin/sh failed in the jail; check that it runs for this user")
	}
	return status == 0, errors.Join(err, keeper.End())
}
