package main

import (
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/dustin/go-humanize/english"

	"chiusa/internal/workspace"
	"chiusa/mailin"
)

type mailCommands struct {
	Mailbox mailboxCmd `cmd:"" help:"Connect and manage mailboxes."`
	Sync    syncCmd    `cmd:"" help:"Fetch new mail once, and exit."`
	Import  importCmd  `cmd:"" help:"Read .eml and .emlx files, mbox files and Maildirs."`
	Mail    mailCmd    `cmd:"" help:"Search and read stored mail."`
}

// date is a flag that takes a day, a time or an age.
type date struct{ time.Time }

func (d *date) UnmarshalText(text []byte) (err error) {
	d.Time, err = workspace.ParseSince(string(text))
	return err
}

// UnmarshalJSON hides time.Time's, which kong would prefer.
func (d *date) UnmarshalJSON(text []byte) error {
	return d.UnmarshalText([]byte(strings.Trim(string(text), `"`)))
}

// collectOften takes a third off the heap of a long sync, for a few percent of its time.
func collectOften() { debug.SetGCPercent(35) }

type syncCmd struct {
	Names []string `arg:"" optional:"" name:"mailbox" help:"The mailboxes to sync (default: all)."`
}

func (c *syncCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	collectOften()
	if len(c.Names) == 0 {
		mailboxes, err := p.Mail().Mailboxes(ctx)
		if err != nil {
			return err
		}
		for _, m := range mailboxes {
			c.Names = append(c.Names, m.Name)
		}
	}
	if len(c.Names) == 0 {
		out.note(noMailboxes)
	}
	var failures []error
	for _, name := range c.Names {
		meter := newMeter(out, name)
		tally, err := p.Mail().SyncMail(ctx, name, meter.show)
		meter.finish(tally, err)
		switch {
		case ctx.Err() != nil:
			return errors.New("interrupted; 'chiusa sync' goes on from here")
		case err != nil:
			failures = append(failures, fmt.Errorf("mailbox %s: %w", name, err))
		case tally.Failed > 0:
			failures = append(failures, fmt.Errorf("mailbox %s: the server did not hand over %s; 'chiusa mailbox list' says why, and the next sync asks again",
				name, countMessages(tally.Failed)))
		}
	}
	mailboxes, err := p.Mail().Mailboxes(ctx)
	failures = append(failures, err)
	for _, m := range mailboxes {
		if m.Health.Postponed() {
			out.note("%s: %s", m.Name, m.Health)
		}
	}
	remade, err := p.Mail().RemakeCards(ctx)
	if remade > 0 {
		out.note("Remade the cards of %s.", countMessages(remade))
	}
	return errors.Join(append(failures, err)...)
}

type importCmd struct {
	Paths []string `arg:"" name:"path" help:"Files, Maildirs, or folders that hold them."`
}

func (c *importCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	collectOften()
	meter := newMeter(out, "import")
	tally, err := p.Mail().ImportMail(ctx, c.Paths, meter.show)
	meter.finish(tally, err)
	return err
}

type mailCmd struct {
	Search mailSearchCmd `cmd:"" help:"List messages, newest first."`
	Show   mailShowCmd   `cmd:"" help:"Print a message's text."`
	Save   mailSaveCmd   `cmd:"" help:"Write a message, or one attachment, to standard output."`
}

type mailSearchCmd struct {
	Query     []string `arg:"" optional:"" help:"Words that must all occur. Put a phrase in double quotes."`
	From      string   `placeholder:"SENDER" help:"An address, @domain, or words of the sender's name."`
	To        string   `placeholder:"RECIPIENT" help:"The same, for To and Cc."`
	Since     string   `placeholder:"DATE" help:"A date such as 2025-01-31, or an age such as 7d."`
	Until     string   `placeholder:"DATE" help:"The last day, or an age."`
	Label     string   `placeholder:"LABEL" help:"Only mail with this label."`
	Thread    string   `placeholder:"ID" help:"Only this thread."`
	Mailbox   string   `placeholder:"NAME" help:"Only this mailbox."`
	Unhandled bool     `help:"Only what neither you nor an agent has finished."`
	Unread    bool     `help:"Only what your mail program shows as unread."`
	Flagged   bool     `help:"Only what you have starred or flagged."`
	Limit     int      `default:"20" help:"The most messages to print."`
	jsonFlag
}

func (c *mailSearchCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	if c.Limit < 1 {
		return errors.New("--limit must be at least 1")
	}
	filter, err := workspace.MailListArgs{
		Query: strings.Join(c.Query, " "), From: c.From, To: c.To, Since: c.Since, Until: c.Until, Thread: c.Thread,
		Label: c.Label, Unhandled: c.Unhandled, Unread: c.Unread, Flagged: c.Flagged,
	}.Filter()
	if err != nil {
		return err
	}
	filter.Mailbox = c.Mailbox
	var found []mailin.Message
	for more := true; more && len(found) < c.Limit; more = filter.Cursor != "" {
		filter.Limit = c.Limit - len(found)
		page, err := p.Mail().SearchMail(ctx, filter)
		if err != nil {
			return err
		}
		found, filter.Cursor = append(found, page.Messages...), page.Next
	}
	list(out, c.JSON, found, "No message matches.", []string{"ID", "RECEIVED", "FROM", "SUBJECT"}, func(m mailin.Message) []string {
		return []string{m.ID, when(m.Received), m.Card.From.Address, m.Card.Subject}
	})
	if filter.Cursor != "" && !c.JSON {
		out.note("There are more; raise --limit to see them.")
	}
	return nil
}

type mailShowCmd struct {
	ID string `arg:"" help:"The message's id."`
	jsonFlag
}

func (c *mailShowCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	m, err := p.Mail().ReadMessage(ctx, c.ID)
	if err != nil {
		return err
	}
	if c.JSON {
		out.json(m)
		return nil
	}
	showMessage(out, m)
	return nil
}

func showMessage(out *console, m workspace.MessageView) {
	out.line("From: %s <%s>", m.Card.From.Name, m.Card.From.Address)
	out.line("Subject: %s", m.Card.Subject)
	out.line("Received: %s (%s)", when(m.Received), m.Arrival)
	out.line("Thread: %s", m.Thread)
	for _, label := range m.Labels {
		out.line("Label: %s", label)
	}
	for _, attachment := range m.Card.Attachments {
		out.line("Attachment: %s (%s, %d bytes)", attachment.Name, attachment.Type, attachment.Size)
	}
	for _, flag := range m.Card.Flags {
		out.line("Flag: %s", flag.Name)
	}
	if m.Card.Unreadable != "" {
		out.line("Unreadable: %s", m.Card.Unreadable)
	}
	out.text("\n" + m.Content.Text)
	if m.Content.Hidden != "" {
		out.text("\n--- Text that a mail client would not show ---\n" + m.Content.Hidden)
	}
	for _, link := range m.Content.Links {
		if link.Start < link.End {
			out.line("Link: %.80q leads to %s", m.Content.Text[link.Start:link.End], link.URL)
		}
	}
}

type mailSaveCmd struct {
	ID         string `arg:"" help:"The message's id."`
	Attachment string `placeholder:"NAME" help:"Only the attachment of this name, or of this number."`
}

func (c *mailSaveCmd) Run(ctx context.Context, out *console, p *workspace.Person) error {
	if _, is := terminal(out.data); is {
		return errors.New("a sender's bytes could take over the terminal; send them to a file, as in 'chiusa mail save ID > FILE'")
	}
	file, err := p.Mail().SaveMail(ctx, c.ID, c.Attachment)
	if err == nil {
		_, err = out.data.Write(file.Data)
	}
	return err
}

func countMessages(n int) string { return english.Plural(n, "message", "") }
