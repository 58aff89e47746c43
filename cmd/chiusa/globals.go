package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/alecthomas/kong"

	"chiusa/internal/db"
	"chiusa/internal/dmarc"
	"chiusa/internal/workspace"
)

// globals are the flags that every command takes.
type globals struct {
	Data      string `env:"CHIUSA_DATA" default:"${data}" placeholder:"DIR" help:"The data directory, made on first use (default: ~/.chiusa)."`
	Workspace string `env:"CHIUSA_WORKSPACE" default:"default" placeholder:"NAME" help:"The workspace to act in (default: ${default})."`
	Database  string `env:"CHIUSA_DATABASE_URL" placeholder:"URL" help:"A postgres:// URL, to use in place of SQLite."`
	DNS       string `env:"CHIUSA_DNS" name:"dns" placeholder:"HOST[:PORT]" help:"The name server to ask, in place of the system's."`
	NoSandbox bool   `env:"CHIUSA_NO_SANDBOX" help:"Parse mail unconfined, where the system has no sandbox."`

	DiskReserve uint32 `env:"CHIUSA_DISK_RESERVE" default:"512" placeholder:"MB" help:"Take no mail, and no agent's writing, while less than this is free (default: ${default})."`

	LogFormat string      `env:"CHIUSA_LOG_FORMAT" enum:"text,json" default:"text" placeholder:"FORMAT" help:"text or json (default: ${default})."`
	LogLevel  *slog.Level `env:"CHIUSA_LOG_LEVEL" placeholder:"LEVEL" help:"debug, info, warn or error (default: info for serve, otherwise warn)."`

	opened *workspace.Installation
}

// unsetEmptyVariables makes NAME= in a service's environment file mean the default.
func unsetEmptyVariables() {
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); value == "" && strings.HasPrefix(name, "CHIUSA_") {
			_ = os.Unsetenv(name) // the name is valid
		}
	}
}

// AfterApply checks and completes the flags once kong has read them.
func (g *globals) AfterApply() error {
	// As a path it would be the working directory, and get the keys and the mail.
	if g.Data == "" {
		return errors.New("--data is empty; name a directory, or leave the flag out")
	}
	g.Data = kong.ExpandPath(g.Data)
	if _, _, err := net.SplitHostPort(g.DNS); err != nil && g.DNS != "" {
		g.DNS = net.JoinHostPort(strings.Trim(g.DNS, "[]"), "53")
	}
	return nil
}

// options are those of a short command, which logs only what went wrong.
func (g *globals) options(out *console) workspace.Options {
	return workspace.Options{
		Dir: g.Data, DatabaseURL: g.Database, DNS: g.DNS, NoSandbox: g.NoSandbox, DiskReserve: max(uint64(g.DiskReserve)<<20, 1),
		Log: g.logger(out, slog.LevelWarn),
	}
}

const jsonLogs = "json"

// logger logs from the level that was asked for, or else from the command's own.
func (g *globals) logger(out *console, level slog.Level) *slog.Logger {
	options := &slog.HandlerOptions{Level: *cmp.Or(g.LogLevel, &level)}
	if g.LogFormat == jsonLogs {
		return slog.New(slog.NewJSONHandler(out.notes, options))
	}
	return slog.New(slog.NewTextHandler(out.notes, options))
}

// open opens the installation until the command ends.
func (g *globals) open(ctx context.Context, options workspace.Options) (_ *workspace.Installation, err error) {
	if err = workspace.CheckNotMoved(options); err == nil && g.opened == nil {
		g.opened, err = workspace.Open(ctx, options)
	}
	return g.opened, err
}

func (g *globals) installation(ctx context.Context, out *console) (*workspace.Installation, error) {
	return g.open(ctx, g.options(out))
}

var errNoInstallation = errors.New("holds no installation")

// existing is installation for a command that vouches for what it finds, so that
// a wrong --data does not get an empty one that is called healthy or backed up.
func (g *globals) existing(ctx context.Context, out *console) (*workspace.Installation, error) {
	// With any of these left, it is an installation that has lost the rest.
	files := []string{workspace.SecretKeyFile, db.Main.FileName(), db.Mail.FileName(), workspace.MovedFile}
	if !slices.ContainsFunc(files, func(file string) bool { return !workspace.Lacks(g.Data, file) }) {
		return nil, fmt.Errorf("%s %w; name the server's directory with --data", g.Data, errNoInstallation)
	}
	return g.installation(ctx, out)
}

// person opens the installation itself: kong would put a Go type's name before the error.
func (g *globals) person(ctx context.Context, out *console) (*workspace.Person, error) {
	in, err := g.installation(ctx, out)
	if err != nil {
		return nil, err
	}
	return in.Operator(ctx, g.Workspace)
}

func (g *globals) monitor(ctx context.Context, out *console) (dmarc.Monitor, error) {
	p, err := g.person(ctx, out)
	if err != nil {
		return dmarc.Monitor{}, err
	}
	return dmarc.Of(p), nil
}

func (g *globals) close() {
	if g.opened != nil {
		_ = g.opened.Close() // every write is already durable
	}
}

// defaultData follows $HOME, which kong's own ~ does not.
func defaultData() string {
	home, _ := os.UserHomeDir() // without one, kong looks the user up
	return filepath.Join(cmp.Or(home, "~"), ".chiusa")
}
