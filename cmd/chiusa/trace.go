package main

import (
	"cmp"
	"context"
	"fmt"
	"strconv"
	"strings"

	gatestore "chiusa/gate/store"
	"chiusa/internal/provenance"
	"chiusa/internal/review"
	"chiusa/internal/workspace"
	"chiusa/wikistore"
)

type traceCommands struct {
	Trace  traceCmd  `cmd:"" help:"Show where a page came from, or all that a message or sender touched."`
	Revoke revokeCmd `cmd:"" help:"Take back a message, a sender or a page revision, with all that descends from it."`
}

type subjectArg struct {
	jsonFlag
	Subject string `arg:"" name:"id" help:"A message id, an address, @domain, a page, or page@revision."`
}

// section prints a titled table, unless it has no rows.
func section[T any](out *console, title string, values []T, header []string, row func(T) []string) {
	if len(values) > 0 {
		out.line("")
		out.line("%s", title)
		list(out, false, values, "", header, row)
	}
}

func revisionSection(out *console, title string, revisions []wikistore.Revision) {
	section(out, title, revisions, []string{"REVISION", "BRANCH", "LEVEL", "BY", "PROMOTED BY"}, func(r wikistore.Revision) []string {
		branch := wikistore.Main
		if r.Proposal != "" {
			branch = wikistore.Quarantine
		}
		return []string{r.Ref(), string(branch), r.Provenance.Level.String(), r.Provenance.Author, cmp.Or(r.Provenance.PromotedBy, "-")}
	})
}

func sessionSection(out *console, title string, sessions []workspace.TracedSession) {
	section(out, title, sessions, []string{"SESSION", "KEY", "SINCE"}, func(s workspace.TracedSession) []string {
		return []string{s.ID, s.Key, when(s.Since)}
	})
}

func itemSection(out *console, title string, items []review.Item) {
	section(out, title, items, []string{"ITEM", "KIND", "STATE", "WHAT"}, func(item review.Item) []string {
		return []string{item.ID, string(item.Kind), string(item.State), item.Title}
	})
}

func decisionSection(out *console, title string, decisions []gatestore.Decision) {
	section(out, title, decisions, []string{"LEDGER", "WHEN", "TOOL", "CLASS", "VERDICT"}, func(d gatestore.Decision) []string {
		return []string{strconv.FormatInt(d.Ledger, 10), when(d.At), d.Tool, cmp.Or(string(d.Action), string(d.Class)), d.Verdict}
	})
}

type traceCmd struct{ subjectArg }

func (c *traceCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	trace, err := p.Trace(ctx, c.Subject)
	if err != nil {
		return err
	}
	if c.JSON {
		out.json(trace)
		return nil
	}
	out.line("%s %s", trace.Kind, trace.Subject)
	section(out, "Sources:", trace.Sources, []string{"SOURCE", "DATE", "FROM", "SUBJECT"}, func(s workspace.TracedSource) []string {
		return []string{string(s.Source), when(s.Date), cmp.Or(s.From, "-"), revokedMark(s.Revoked) + s.Subject}
	})
	if revisionSection(out, "Made from:", trace.Ancestors); trace.AncestorsCut {
		out.line("and more, further back")
	}
	sessionSection(out, "Seen by:", trace.Sessions)
	revisionSection(out, "In these revisions:", trace.Revisions)
	itemSection(out, "Behind these items:", trace.Items)
	decisionSection(out, "Before these decisions:", trace.Decisions)
	return nil
}

type revokeCmd struct {
	subjectArg
	Confirm bool     `aliases:"yes" help:"Do it. Without this, only show what would happen."`
	Plan    string   `help:"With --confirm, refuse unless it does what the dry run of this number showed."`
	Keep    []string `sep:"none" placeholder:"PAGE" help:"Leave this page as it is now. What was made from it is still revoked. Repeat it for more."`
}

func (c *revokeCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	r, err := p.Revoke(ctx, workspace.RevokeRequest{Subject: c.Subject, Confirm: c.Confirm, Plan: c.Plan, Keep: c.Keep})
	if err != nil {
		return err
	}
	if !c.Confirm {
		defer out.note("\nThis was a dry run. Add --confirm --plan %s to revoke exactly this, and --keep PAGE to spare a page.", r.Plan)
	} else {
		defer out.note("\nRevoked.")
	}
	if c.JSON {
		out.json(r)
		return nil
	}
	out.line("%s %s", r.Kind, r.Subject)
	section(out, "Back to quarantine:", r.Withdrawals, []string{"REVISION", "MAIN RETURNS TO"}, func(w wikistore.Withdrawal) []string {
		if w.EditsStay {
			return []string{w.Was, cmp.Or(w.Restored, "an empty page") + ", with the later edits"}
		}
		return []string{w.Was, cmp.Or(w.Restored, "no page")}
	})
	for _, w := range r.Withdrawals {
		out.line("")
		out.line("%s, by %s:", w.Path, w.Writer.Author)
		if err := printAbout(ctx, out, p, workspace.OriginsOf(w.Writer)); err != nil {
			return err
		}
		printExcerpt(out, "-", w.Removed)
		printExcerpt(out, "+", w.Returned)
	}
	section(out, "Kept:", r.Kept, []string{"REVISION"}, func(w wikistore.Withdrawal) []string { return []string{w.Was} })
	sessionSection(out, "Tainted:", r.Sessions)
	itemSection(out, "Cancelled:", r.Cancelled)
	section(out, "No longer trusted:", r.Untrusted, []string{"SENDER"}, func(address string) []string { return []string{address} })
	decisionSection(out, "Already allowed, which only you can undo:", r.Allowed)
	itemSection(out, "Already sent:", r.Sent)
	return nil
}

// printAbout names the messages that some text is said, or seems, to be about.
func printAbout(ctx context.Context, out *console, p *workspace.Person, o workspace.Origins) error {
	words, about := "the agent says it is about", o.Named
	if o.Matched != "" {
		words, about = "resembles", []provenance.Source{o.Matched}
	}
	for _, source := range about {
		message, err := p.Source(ctx, source)
		if err != nil {
			return err
		}
		if message.Stored {
			out.line("  %s %q from %s", words, message.Name, message.From)
		} else {
			out.line("  %s %s", words, source)
		}
	}
	return nil
}

func printExcerpt(out *console, sign string, e wikistore.Excerpt) {
	for _, line := range e.Lines {
		out.line("  %s %s", sign, line)
	}
	if rest := e.Total - len(e.Lines); rest > 0 {
		out.line("  and %d more lines; 'chiusa wiki blame' shows the page", rest)
	}
}

func revokedMark(revoked bool) string {
	if revoked {
		return "(revoked) "
	}
	return ""
}

// tiedTo marks what is said of an item's message, if that is a guess.
func tiedTo(item review.Item, text string) string {
	switch {
	case text == "":
	case item.Tie == review.Matched:
		return text + " (resembles)"
	case item.Tie == review.LastRead:
		return text + " (read last)"
	}
	return text
}

func joinSources(sources []provenance.Source, more int) string {
	names := make([]string, len(sources))
	for i, source := range sources {
		names[i] = string(source)
	}
	if more > 0 {
		names = append(names, fmt.Sprintf("and %d before these, which 'chiusa session show' lists", more))
	}
	return strings.Join(names, " ")
}
