package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"chiusa/internal/backup"
	"chiusa/internal/backup/access"
	"chiusa/internal/workspace"
)

type backupCmd struct {
	File string `arg:"" help:"Where to write it, or - for standard output. An earlier backup of this installation there is replaced."`
}

func (*backupCmd) Help() string {
	return `The server may be running. The file is not encrypted. Whoever has it can read all mail and memory, sign in to the mailboxes, and sign as the ledger. Encrypt a copy that leaves this machine.

  chiusa backup /var/backups/chiusa/nightly.backup
  chiusa backup - | age -r age1... > chiusa.backup.age`
}

func (c *backupCmd) Run(ctx context.Context, out *console, g *globals) error {
	if _, isTerminal := terminal(out.data); isTerminal && c.File == "-" {
		return errors.New("a backup is not for a terminal; name a file, or pipe it to a program")
	}
	in, err := g.existing(ctx, out)
	if err != nil {
		return err
	}
	if c.File == "-" {
		err = backup.Stream(ctx, in, out.data)
	} else {
		err = backup.Save(ctx, in, c.File)
	}
	if err == nil {
		out.note("Backed up %s. The backup is not encrypted and includes %s, so whoever has it can read the mail and sign in to the mailboxes.",
			g.Data, workspace.SecretKeyFile)
	}
	return err
}

type restoreCmd struct {
	File         string `arg:"" help:"The backup, or - for standard input."`
	Previous     string `xor:"since" placeholder:"DIR|URL" help:"The installation that this one replaces, to learn what was revoked after the backup (default: the directory that was backed up)."`
	NothingSince bool   `xor:"since" help:"Your word that it was stopped before the backup, as for a move. All access is kept."`
	jsonFlag
}

func (*restoreCmd) Help() string {
	return `The data directory must be empty, and so must the database if --database is given. A backup from either engine restores to either. Stop the old installation first: two copies would each send replies.

Keys, passwords and roles come back only if the old installation still has them. If it is lost, they are ended and listed.

  mv /var/lib/chiusa /var/lib/chiusa.old
  chiusa restore chiusa.backup --data /var/lib/chiusa --previous /var/lib/chiusa.old`
}

func (c *restoreCmd) Run(ctx context.Context, out *console, g *globals) error {
	from, err := out.open(c.File)
	if err != nil {
		return fmt.Errorf("%w; name a file that 'chiusa backup' wrote", err)
	}
	defer from.Close()
	restored, err := backup.Restore(ctx, g.options(out), from, backup.RestoreOptions{Previous: c.Previous, NothingSince: c.NothingSince})
	if err != nil {
		return fmt.Errorf("nothing was restored from %s: %w", c.File, err)
	}
	if c.JSON {
		out.json(restored)
	} else {
		printRestored(out, restored)
	}
	adviseAfterRestore(out, restored)
	return nil
}

// giveBack is the command that gives each kind of access back.
var giveBack = map[access.Kind]string{
	access.KeySecret: "key rotate", access.Role: "user add --existing", access.Password: "user password", access.SingleSignOn: "user sso set",
	access.TrustedSender: "sender trust", access.MetricsToken: "metrics-token", access.BoardRoute: "board allow", access.Reporter: "dmarc accept",
}

func printRestored(out *console, restored backup.Restored) {
	var workspaces, ended [][]string
	listEnded := func(workspace string, all []access.Entry) {
		for _, entry := range all {
			ended = append(ended, []string{string(entry.Kind), entry.Name, workspace, "chiusa " + giveBack[entry.Kind]})
		}
	}
	for _, w := range restored.Workspaces {
		workspaces = append(workspaces, []string{w.Name, fmt.Sprint(w.Messages), fmt.Sprint(w.Pages), fmt.Sprint(w.Pending), fmt.Sprint(w.Entries), w.SigningKey})
		listEnded(w.Name, w.Ended)
	}
	listEnded("-", restored.Ended)
	out.table([]string{"WORKSPACE", "MESSAGES", "PAGES", "WAITING", "ENTRIES", "SIGNING KEY"}, workspaces)
	if len(ended) > 0 {
		out.line("")
		out.table([]string{"ENDED", "NAME", "WORKSPACE", "TO GIVE IT BACK"}, ended)
	}
}

func adviseAfterRestore(out *console, restored backup.Restored) {
	out.note(`
Restored and verified, as of %s.
  - Approvals are ended, and unsent replies and older invoices need a person.
  - Every session is tainted, and sealed if it may have read text since. Once an agent has a new context: 'chiusa key reset NAME'.
  - Everybody is signed out, and links, invitations and clone tokens are void: 'chiusa user link'.`, when(restored.Made))
	switch {
	case restored.Origin != "":
		out.note("  - What has been revoked since in %s stays so.", restored.Origin)
	case !restored.Compared:
		out.note(`  - What was revoked since is unknown (%s),
    so all access is ended, the valve is shut and the ledger has a new key. Before you give access back,
    repeat any 'revoke', 'forget' or change of policy. To keep access, restore again with --previous or --nothing-since.`,
			cmp.Or(restored.Unknown, "the backup is of a PostgreSQL database"))
	}
	for _, w := range restored.Workspaces {
		if len(w.Marked) > 0 {
			out.note("  - %s: reading in %s taints, until 'chiusa files accept'.", w.Name, strings.Join(w.Marked, " or "))
		}
		if len(w.LaterActs) > 0 {
			out.note("  - %s: people have acted since (%s); see that the settings are as you want them.",
				w.Name, strings.Join(slices.Sorted(maps.Keys(w.LaterActs)), ", "))
		}
	}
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
	rows, err := backup.MoveToPostgres(ctx, options)
	if err == nil {
		out.note("Moved %d rows, and verified them. From now on set CHIUSA_DATABASE_URL to that URL.\n"+
			"Keep %s, which holds %s. Its .db files are no longer read; delete them when you are satisfied.", rows, g.Data, workspace.SecretKeyFile)
	}
	return err
}
