package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"

	"chiusa/internal/ledger"
	"chiusa/internal/workspace"
	"chiusa/wikistore"
	"chiusa/wikistore/page"
)

type ledgerCmd struct {
	List      ledgerListCmd    `cmd:"" help:"List entries, latest first."`
	Export    ledgerExportCmd  `cmd:"" help:"Print the whole ledger, for 'chiusa verify --key'."`
	Key       ledgerKeyCmd     `cmd:"" help:"Print the public key that signs the record."`
	Signers   ledgerSignersCmd `cmd:"" help:"Print every key, as git's allowed signers file."`
	RotateKey ledgerRotateCmd  `cmd:"" help:"Sign with a new key from now on. What the old one signed still verifies."`
}

type ledgerListCmd struct {
	Kind    string `placeholder:"KIND" help:"WRITE, DERIVE, RETRIEVE, TOOL_DECISION or AUTHORIZE."`
	Actor   string `placeholder:"agent:NAME" help:"Only this agent's or user's."`
	Session string `placeholder:"ID" help:"Only this session's."`
	Action  string `placeholder:"NAME" help:"Only this action, such as wiki_write or key.create."`
	Object  string `placeholder:"ID" help:"Only those about this id."`
	pagingFlags
	jsonFlag
}

func (c *ledgerListCmd) Run(ctx context.Context, out *console, p *workspace.Person) (err error) {
	filter := ledger.Filter{Actor: c.Actor, Session: c.Session, Action: c.Action, Object: c.Object, Before: c.Before, Limit: c.Limit}
	if c.Kind != "" {
		if filter.Kind, err = ledger.ParseKind(c.Kind); err != nil {
			return err
		}
	}
	entries, err := p.Ledger(ctx, filter)
	if err == nil {
		list(out, c.JSON, entries, "No entries.", []string{"LEDGER", "WHEN", "KIND", "ACTOR", "ACTION", "OBJECT", "VERDICT"}, func(e ledger.Entry) []string {
			return []string{strconv.FormatInt(e.Seq, 10), when(e.Time), string(e.Kind), e.Actor, e.Action, cmp.Or(e.Object, "-"), cmp.Or(e.Verdict, "-")}
		})
	}
	return err
}

type ledgerExportCmd struct{}

func (*ledgerExportCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	return p.ExportLedger(ctx, out.data)
}

type ledgerKeyCmd struct{ jsonFlag }

func (c *ledgerKeyCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	keys, err := p.SigningKeys(ctx)
	if err != nil {
		return err
	}
	if key := keys[len(keys)-1]; c.JSON {
		out.json(key)
	} else {
		out.line("%s %s", key.SSH, key.ID)
	}
	return nil
}

type ledgerSignersCmd struct{}

func (*ledgerSignersCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	signers, err := p.AllowedSigners(ctx)
	out.write(signers)
	return err
}

type ledgerRotateCmd struct{}

func (*ledgerRotateCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	key, err := p.RotateSigningKey(ctx)
	if err == nil {
		out.line("%s %s", key.SSH, key.ID)
	}
	return err
}

type verifyCmd struct {
	Key    string `placeholder:"KEY" help:"A public key that you trust, current or past, or a file that holds it."`
	Export string `arg:"" optional:"" help:"With --key: what 'chiusa ledger export' printed."`
	Clone  string `arg:"" optional:"" help:"With --key: a clone of the wiki, made before the export."`
	jsonFlag
}

func (*verifyCmd) Help() string {
	return `Exits with status 1 and names the first fault. With --key it needs no server and no data directory:

  chiusa verify --key key.pub ledger.jsonl wiki-clone`
}

func (c *verifyCmd) Run(ctx context.Context, out *console, g *globals) error {
	verified, err := c.verify(ctx, out, g)
	if err != nil {
		return err
	}
	switch {
	case c.JSON:
		out.json(verified)
	case c.Export != "" && c.Clone == "":
		out.line("ok: %d ledger entries", verified.Entries)
	default:
		out.line("ok: %d ledger entries and %d commits", verified.Entries, verified.Commits)
	}
	if verified.Missing > 0 {
		out.note("The ledger records %d more commits than the clone has; fetch, export again, and check those too.", verified.Missing)
	}
	return nil
}

func (c *verifyCmd) verify(ctx context.Context, out *console, g *globals) (none wikistore.Verified, err error) {
	if c.Key != "" || c.Export != "" {
		return c.verifyCopies()
	}
	in, err := g.existing(ctx, out)
	if err != nil {
		return none, err
	}
	p, err := in.Operator(ctx, g.Workspace)
	if err != nil {
		return none, err
	}
	return p.Verify(ctx)
}

func (c *verifyCmd) verifyCopies() (none wikistore.Verified, err error) {
	if c.Key == "" || c.Export == "" {
		return none, errors.New("checking copies takes both a key and an export: chiusa verify --key KEY EXPORT [CLONE]")
	}
	key, err := readPublicKey(c.Key)
	if err != nil {
		return none, err
	}
	if info, err := os.Stat(c.Export); err == nil && info.IsDir() {
		return none, fmt.Errorf("%s is a folder; give the export first: chiusa verify --key KEY EXPORT [CLONE]", c.Export)
	}
	export, err := os.Open(c.Export)
	if err != nil {
		return none, err
	}
	defer export.Close()
	chain, err := ledger.VerifyExport(export, key)
	if err != nil {
		return none, err
	}
	if c.Clone == "" {
		return wikistore.Verified{Entries: chain.Head.Seq, Keys: len(chain.Keys)}, nil
	}
	return wikistore.VerifyClone(c.Clone, chain)
}

func readPublicKey(keyOrFile string) (ledger.Key, error) {
	file, err := os.Open(keyOrFile)
	if err != nil {
		key, notAKey := ledger.ParseKey(keyOrFile)
		if notAKey != nil {
			return key, fmt.Errorf("--key is neither a file (%w) nor a key: %w", err, notAKey)
		}
		return key, nil
	}
	defer file.Close()
	text, err := page.Read(file)
	if err != nil {
		return ledger.Key{}, err
	}
	return ledger.ParseKey(text)
}
