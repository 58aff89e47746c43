package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"iter"
	"net/netip"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"chiusa/internal/dmarc"
	"chiusa/internal/dmarc/intake"
	"chiusa/internal/dmarc/report"
	"chiusa/internal/dmarc/store"
)

type dmarcReportCommands struct {
	Import   dmarcImportCmd   `cmd:"" help:"Store the reports in xml, gz, zip, eml or mbox files."`
	Parse    dmarcParseCmd    `cmd:"" help:"Print a JSON line for each report in the files, storing nothing."`
	Validate dmarcValidateCmd `cmd:"" help:"List where reports depart from their schema; exit 1 if any does."`
	Reports  dmarcReportsCmd  `cmd:"" help:"List a domain's reports."`
	Export   dmarcExportCmd   `cmd:"" help:"Print a JSON line for each record of a domain's reports."`
	Refused  dmarcRefusedCmd  `cmd:"" help:"List the files and messages that were refused, and why."`
	Accept   dmarcAcceptCmd   `cmd:"" help:"Take refused report mail, or a reporter, on your word that it is genuine."`
	Original dmarcOriginalCmd `cmd:"" help:"Write out a file or message as it came."`
	Drop     dmarcDropCmd     `cmd:"" help:"Stop counting a report, or a reporter. Originals are kept."`
}

// reportFiles is embedded by the commands that read reports. One bad file
// never stops the rest: it is named, and the command ends with status 1.
type reportFiles struct {
	Paths []string `arg:"" name:"file" help:"Files, folders of them, or - for standard input."`

	failed bool
}

func (f *reportFiles) fail(out *console, name string, cause any) {
	f.failed = true
	out.note("chiusa: %s: %v", escape(name, ""), cause)
}

func (f *reportFiles) status() error {
	if f.failed {
		return statusFailed
	}
	return nil
}

func (f *reportFiles) offers(out *console) iter.Seq2[intake.Offer, error] {
	return func(yield func(intake.Offer, error) bool) {
		for _, root := range f.Paths {
			for _, path := range f.expand(out, root) {
				data, err := readReportFile(out, path)
				if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
					f.fail(out, path, unreadable.Err)
				} else if !yield(intake.Offer{Name: path, Bytes: data}, err) {
					return
				}
			}
		}
	}
}

func (f *reportFiles) expand(out *console, root string) (paths []string) {
	if info, err := os.Stat(root); err != nil || !info.IsDir() {
		return []string{root}
	}
	// The separator makes the walk follow a root that is a link.
	_ = filepath.WalkDir(root+string(filepath.Separator), func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			f.fail(out, path, err)
		} else if entry.Type().IsRegular() && entry.Name()[0] != '.' {
			paths = append(paths, path)
		}
		return nil
	})
	if paths == nil {
		f.fail(out, root, "the folder holds no file")
	}
	return paths
}

// readReportFile reads at most one byte past the limit, which is enough to be refused.
func readReportFile(out *console, path string) ([]byte, error) {
	file, err := out.open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	var data bytes.Buffer
	if info, err := os.Stat(path); err == nil {
		data.Grow(int(min(info.Size(), report.MaxBytes+1)) + bytes.MinRead)
	}
	_, err = data.ReadFrom(io.LimitReader(file, report.MaxBytes+1))
	return data.Bytes(), err
}

// each opens the files in the sandbox, without the data directory.
func (f *reportFiles) each(ctx context.Context, out *console, g *globals, visit func(file string, r *report.Report)) error {
	opener := intake.Opener{NoSandbox: g.NoSandbox}
	defer opener.Close()
	for offer, err := range f.offers(out) {
		if err != nil {
			return err
		}
		reports, err := opener.Open(ctx, offer.Bytes)
		if refusal, ok := errors.AsType[*intake.Refusal](err); ok {
			f.fail(out, offer.Name, refusal)
		} else if err != nil {
			return err
		}
		for i := range reports {
			visit(offer.Name, &reports[i])
		}
	}
	return f.status()
}

type dmarcParseCmd struct{ reportFiles }

func (c *dmarcParseCmd) Run(ctx context.Context, out *console, g *globals) error {
	return c.each(ctx, out, g, func(file string, r *report.Report) {
		summary := r.Summary()
		summary.Departures = nil // validate's subject
		out.json(struct {
			File string `json:"file"`
			report.Summary
			WellFormed bool `json:"well_formed"`
		}{file, summary, len(r.Repairs) == 0})
	})
}

type dmarcValidateCmd struct {
	reportFiles
	jsonFlag
}

func (c *dmarcValidateCmd) Run(ctx context.Context, out *console, g *globals) error {
	return c.each(ctx, out, g, func(file string, r *report.Report) {
		valid := len(r.Repairs)+len(r.Departures) == 0
		c.failed = c.failed || !valid
		if c.JSON {
			out.json(struct {
				File       string             `json:"file"`
				ID         string             `json:"report_id"`
				Valid      bool               `json:"valid"`
				Repairs    []report.Repair    `json:"repairs,omitempty"`
				Departures []report.Departure `json:"departures,omitempty"`
			}{file, r.ID, valid, r.Repairs, r.Departures})
			return
		}
		if valid {
			out.line("%s: valid", file)
		}
		for _, repair := range r.Repairs {
			out.line("%s: not well formed, and repaired: %s", file, repair)
		}
		for _, d := range r.Departures {
			times := ""
			if d.Count > 1 {
				times = fmt.Sprintf(" (%d times)", d.Count)
			}
			out.line("%s:%d: %s %s%s", file, d.Line, d.Element, d.Problem, times)
		}
	})
}

// filingTally reports on inputs as they are stored.
type filingTally struct {
	Added      int `json:"added"`
	Duplicates int `json:"duplicates"`
	Differing  int `json:"differing"`
	Refused    int `json:"refused"`
}

func (t *filingTally) count(out *console) func(intake.Outcome) {
	return func(o intake.Outcome) {
		t.Added += o.Added
		t.Duplicates += o.Duplicates
		switch o.Cause {
		case "":
			return
		case store.Differs:
			t.Differing++
		default:
			t.Refused++
		}
		kept := ""
		if o.ID != "" {
			kept = " [kept as " + o.ID + "]"
		}
		out.note("chiusa: %s: %s%s", cmp.Or(o.Name, o.Message), o.Detail, kept)
	}
}

func (t *filingTally) finish(out *console, asJSON bool) error {
	if asJSON {
		out.json(t)
	} else {
		out.line("%d added, %d already stored, %d differing, %d refused", t.Added, t.Duplicates, t.Differing, t.Refused)
	}
	if t.Refused > 0 {
		return statusFailed
	}
	return nil
}

type dmarcImportCmd struct {
	reportFiles
	jsonFlag
}

func (c *dmarcImportCmd) Run(ctx context.Context, out *console, m dmarc.Monitor) error {
	var tally filingTally
	if err := m.ImportReports(ctx, c.offers(out), tally.count(out)); err != nil {
		return err
	}
	return cmp.Or(tally.finish(out, c.JSON), c.status())
}

type dmarcReportsCmd struct {
	domainArg
	Limit int `default:"50" help:"How many to list."`
	jsonFlag
}

func (c *dmarcReportsCmd) Run(ctx context.Context, out *console, m dmarc.Monitor) error {
	if err := m.CollectReports(ctx); err != nil {
		return err
	}
	reports, err := m.DomainReports(ctx, c.Domain, c.Limit)
	if err != nil {
		return err
	}
	header := []string{"ID", "FROM", "REPORTER", "SENT BY", "MESSAGES", "ALIGNED", "WARNINGS", "ORIGINAL"}
	list(out, c.JSON, reports, "No reports yet.", header, func(r store.Report) []string {
		return []string{r.StoredID, r.Begin.Format(time.DateOnly), cmp.Or(r.OrgName, r.Email), r.Describe(), fmt.Sprint(r.Messages),
			fmt.Sprint(r.AlignedMessages), fmt.Sprint(len(r.Repairs) + len(r.Departures)), r.Input}
	})
	return nil
}

type dmarcExportCmd struct {
	domainArg
	Since date `placeholder:"DATE" help:"Leave out earlier reports."`
}

func (c *dmarcExportCmd) Run(ctx context.Context, out *console, m dmarc.Monitor) error {
	if err := m.CollectReports(ctx); err != nil {
		return err
	}
	// Reports are filed by UTC's days, and a date is read in the local zone.
	firstDay := time.Date(c.Since.Year(), c.Since.Month(), c.Since.Day(), 0, 0, 0, 0, time.UTC)
	return m.EachDomainReport(ctx, c.Domain, firstDay, func(day time.Time, s report.Summary, records report.Records) {
		for _, row := range records.Rows {
			out.json(struct {
				Day     string     `json:"day"`
				OrgName string     `json:"org_name"`
				ID      string     `json:"report_id"`
				Domain  string     `json:"domain"`
				IP      netip.Addr `json:"source_ip"`
				Count   int64      `json:"count"`
				report.Outcome
			}{day.Format(time.DateOnly), s.OrgName, s.ID, s.Domain, row.IP, row.Count, records.Outcomes[row.Outcome]})
		}
	})
}

func refusedReports(ctx context.Context, m dmarc.Monitor) ([]store.Input, error) {
	if err := m.CollectReports(ctx); err != nil {
		return nil, err
	}
	return m.RefusedReports(ctx)
}

type dmarcRefusedCmd struct{ jsonFlag }

func (c *dmarcRefusedCmd) Run(ctx context.Context, out *console, m dmarc.Monitor) error {
	refused, err := refusedReports(ctx, m)
	if err != nil {
		return err
	}
	list(out, c.JSON, refused, "Nothing was refused.", []string{"ID", "RECEIVED", "FROM", "ABOUT", "WHY"}, func(in store.Input) []string {
		about := "-"
		if in.Domain != "" {
			about = fmt.Sprintf("%s, %s, %d messages", in.Domain, in.Day.UTC().Format(time.DateOnly), in.Messages)
		}
		return []string{in.ID, when(in.Received), cmp.Or(in.Name, in.Describe()), about, in.Detail}
	})
	return nil
}

type dmarcAcceptCmd struct {
	IDs []string `arg:"" name:"id" optional:"" help:"From 'chiusa dmarc refused'; or a reporter's address, whose authenticated reports then always count."`
	All bool     `help:"Take every message that was refused as unauthenticated."`
	jsonFlag
}

func (c *dmarcAcceptCmd) Run(ctx context.Context, out *console, m dmarc.Monitor) error {
	if c.All == (len(c.IDs) > 0) {
		return errors.New("give either ids from 'chiusa dmarc refused' or --all")
	}
	refused, err := refusedReports(ctx, m)
	if err != nil {
		return err
	}
	for _, in := range slices.Backward(refused) {
		if c.All && in.Cause == store.Unauthenticated {
			c.IDs = append(c.IDs, in.ID)
		}
	}
	var tally filingTally
	var ids []string
	for _, given := range c.IDs {
		if !strings.Contains(given, "@") {
			ids = append(ids, given)
			continue
		}
		if err := m.AcceptReporter(ctx, given, tally.count(out)); err != nil {
			return err
		}
		out.note("Reports from %s now count, unless their mail fails authentication. Accept such a one by its id from 'chiusa dmarc refused', or with --all.", given)
	}
	if err := m.AcceptReports(ctx, ids, tally.count(out)); err != nil {
		return err
	}
	return tally.finish(out, c.JSON)
}

type dmarcOriginalCmd struct {
	ID string `arg:"" help:"From 'chiusa dmarc reports' or 'refused'."`
}

func (c *dmarcOriginalCmd) Run(ctx context.Context, out *console, m dmarc.Monitor) error {
	if _, isTerminal := terminal(out.data); isTerminal {
		return errors.New("an original is somebody else's bytes, and unsafe to print; redirect it to a file")
	}
	original, err := m.ReportOriginal(ctx, c.ID)
	if err == nil {
		_, err = out.data.Write(original)
	}
	return err
}

type dmarcDropCmd struct {
	ID string `arg:"" help:"From 'chiusa dmarc reports'; or a reporter's address."`
}

func (c *dmarcDropCmd) Run(ctx context.Context, m dmarc.Monitor) error {
	if strings.Contains(c.ID, "@") {
		return m.DropReporter(ctx, c.ID, "")
	}
	return m.DropReport(ctx, c.ID)
}
