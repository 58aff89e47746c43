package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/term"

	"chiusa/internal/archive"
	"chiusa/internal/workspace"
)

type backupCmd struct {
	File string `arg:"" help:"Where to write it, or - for standard output. An earlier backup there is replaced."`
}

func (*backupCmd) Help() string {
	return `The server may be running. The file holds every workspace's mail, memory and record, and the key that opens their stored passwords: keep it as you would those passwords.

  chiusa backup /var/backups/chiusa.backup
  chiusa backup - | age -r age1... > chiusa.backup.age`
}

func (c *backupCmd) Run(ctx context.Context, out *console, g *globals) error {
	if file, ok := out.data.(*os.File); ok && c.File == "-" && term.IsTerminal(int(file.Fd())) {
		return errors.New("a backup is not for a terminal; name a file, or pipe it to a program")
	}
	// A wrong --data in a nightly job must not replace a good backup with an empty one.
	if _, err := os.Stat(filepath.Join(g.Data, workspace.SecretKeyFile)); err != nil {
		if info, err := os.Stat(c.File); c.File == "-" || err == nil && info.Size() > 0 {
			return fmt.Errorf("%s holds no installation to back up; name its directory with --data", g.Data)
		}
	}
	in, err := g.installation(ctx, out)
	if err != nil {
		return err
	}
	if c.File == "-" {
		err = in.Backup(ctx, out.data)
	} else {
		err = archive.Save(c.File, func(file io.Writer) error { return in.Backup(ctx, file) })
	}
	if err == nil {
		out.note("Backed up %s. The backup is not encrypted and includes %s, so whoever has it can read the mail and the stored passwords.",
			g.Data, workspace.SecretKeyFile)
	}
	return err
}

type restoreCmd struct {
	File string `arg:"" help:"The backup, or - for standard input."`
	jsonFlag
}

func (*restoreCmd) Help() string {
	return `The data directory must be empty, and so must the database if --database is given. A backup from either engine restores to either. Stop the old installation first: two copies would each send replies.

  chiusa restore chiusa.backup --data /var/lib/chiusa`
}

func (c *restoreCmd) Run(ctx context.Context, out *console, g *globals) error {
	from := out.in
	if c.File != "-" {
		file, err := os.Open(c.File)
		if err != nil {
			return err
		}
		defer file.Close()
		from = file
	}
	restored, err := workspace.Restore(ctx, g.options(out), from)
	if err != nil {
		return fmt.Errorf("nothing was restored from %s: %w", c.File, err)
	}
	if c.JSON {
		out.json(restored)
	} else {
		list(out, false, restored.Workspaces, "", []string{"WORKSPACE", "MESSAGES", "PAGES", "WAITING", "ENTRIES", "SIGNING KEY", "KEYS", "PEOPLE"},
			func(w workspace.RestoredWorkspace) []string {
				return []string{
					w.Name, strconv.Itoa(w.Messages), strconv.Itoa(w.Pages), strconv.Itoa(w.Pending), strconv.FormatInt(w.Entries, 10),
					w.SigningKey, strings.Join(w.Keys, ","), strings.Join(w.Members, ","),
				}
			})
	}
	out.note(`
Restored and verified, as of %s. The backup does not know what happened next, so:
  - Approvals are ended, and unsent replies and older invoices need a person.
  - Every session is tainted. Once an agent has a new context: 'chiusa key reset NAME'.
  - Everybody is signed out, and links, invitations and clone tokens are void: 'chiusa user link'.
  - The keys and people above have the access they had then. Before you start the server, repeat
    what was revoked, rotated, removed or forgotten since.`, when(restored.Made))
	return nil
}

type moveCmd struct {
	URL string `arg:"" help:"The postgres:// URL of an empty database. A password may come from PGPASSWORD."`
}

func (*moveCmd) Help() string {
	return `Stop the server first. The record is verified before and after, and every row is read back.

  createdb chiusa
  chiusa move-to-postgres postgres://chiusa@db.example.org/chiusa`
}

func (c *moveCmd) Run(ctx context.Context, out *console, g *globals) error {
	options := g.options(out)
	if options.DatabaseURL = c.URL; c.URL == "" {
		return errors.New("the URL is empty; give one such as postgres://USER@HOST/DATABASE")
	}
	rows, err := workspace.MoveToPostgres(ctx, options)
	if err == nil {
		out.note("Moved %d rows, and verified them. From now on set CHIUSA_DATABASE_URL to that URL.\n"+
			"Keep %s, which holds %s. Its .db files are no longer read; delete them when you are satisfied.", rows, g.Data, workspace.SecretKeyFile)
	}
	return err
}
