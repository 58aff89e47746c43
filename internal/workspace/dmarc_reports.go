package workspace

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"chiusa/extractor"
	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/dmarc/intake"
	"chiusa/internal/dmarc/store"
	"chiusa/internal/ledger"
	"chiusa/mailin"
)

// ImportReports files the reports in some files. told hears each outcome once it is stored.
func (p *Person) ImportReports(ctx context.Context, files iter.Seq2[intake.Offer, error], told func(intake.Outcome)) error {
	return p.fileReports(ctx, "report.import", files, told)
}

func (p *Person) fileReports(ctx context.Context, action string, offers iter.Seq2[intake.Offer, error], told func(intake.Outcome)) error {
	if err := p.require(auth.Admin); err != nil {
		return err
	}
	return p.w.fileReports(ctx, offers, told, func(tx *db.Tx, outcomes []intake.Outcome) error {
		var ids strings.Builder
		for _, o := range outcomes {
			fmt.Fprintln(&ids, o.ID)
		}
		_, err := p.w.ledger.Append(ctx, tx, ledger.Record{Kind: ledger.Authorize, Actor: p.Actor(), Action: action, Digest: ledger.Digest(ids.String())})
		return err
	})
}

// fileReports opens offers in the sandbox and stores them in batches. record,
// if set, runs in each batch's transaction.
func (w *Workspace) fileReports(ctx context.Context, offers iter.Seq2[intake.Offer, error], told func(intake.Outcome), record func(*db.Tx, []intake.Outcome) error) error {
	opener := intake.Opener{NoSandbox: w.in.options.NoSandbox}
	defer opener.Close()
	var batch intake.Batch
	flush := func() error {
		if batch.Empty() {
			return nil
		}
		var outcomes []intake.Outcome
		if err := w.db.Write(ctx, func(tx *db.Tx) (err error) {
			if outcomes, err = batch.Store(ctx, tx); err != nil || record == nil {
				return err
			}
			return record(tx, outcomes)
		}); err != nil {
			return err
		}
		for _, outcome := range outcomes {
			told(outcome)
		}
		batch = intake.Batch{}
		return nil
	}
	for offer, err := range offers {
		if err == nil {
			err = batch.Add(ctx, &opener, offer, time.Now())
		}
		if err != nil {
			return errors.Join(err, flush())
		}
		if batch.Full() {
			if err := flush(); err != nil {
				return err
			}
		}
	}
	return flush()
}

// reportMailMark is how far through the mail store reports have been looked for.
const reportMailMark db.Setting[int64] = "dmarc.mail-mark"

// followReportMail files report mail as it is stored, until ctx ends.
func (w *Workspace) followReportMail(ctx context.Context) error {
	for {
		stored := w.mail.Stored()
		if err := w.collectReportMail(ctx); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return nil
		case <-stored:
		case <-time.After(time.Minute): // another process may have stored some
		}
	}
}

// collectReportMail files the report mail that has come since it last ran. A
// crash before the mark moves only repeats work that changes nothing.
func (w *Workspace) collectReportMail(ctx context.Context) error {
	// With no domain every report would be refused: leave them for when there is one.
	if domains, err := store.Domains(ctx, w.db); err != nil || len(domains) == 0 {
		return err
	}
	mark, err := reportMailMark.Get(ctx, w.db)
	for err == nil {
		var messages []mailin.Message
		if messages, mark, err = w.mail.After(ctx, mark, mailin.Feed{Kind: extractor.KindDMARCReport}, 100); err != nil || len(messages) == 0 {
			break
		}
		err = w.fileReports(ctx, func(yield func(intake.Offer, error) bool) {
			for _, m := range messages {
				proof := m.Card.Auth
				passed := proof.DKIM == extractor.DKIMPass && proof.Aligned || proof.Provider.DMARC == "pass"
				raw, err := w.mail.Raw(ctx, m.ID)
				if errors.Is(err, mailin.ErrNoMessage) {
					continue // it has just been forgotten
				}
				// Whoever wrote an imported file also wrote its provider's verdict.
				if !yield(intake.Offer{Message: m.ID, Bytes: raw, Unvouched: !passed || m.Arrival == mailin.Imported}, err) {
					return
				}
			}
		}, func(intake.Outcome) {}, nil)
		if err == nil {
			err = w.db.Write(ctx, func(tx *db.Tx) error { return reportMailMark.Put(ctx, tx, mark) })
		}
	}
	return err
}

// CollectReports files the report mail that is stored, as a running server does by itself.
func (p *Person) CollectReports(ctx context.Context) error { return p.w.collectReportMail(ctx) }

func (w *Workspace) reportOriginal(ctx context.Context, input store.Input) ([]byte, error) {
	if input.Message != "" {
		return w.mail.Raw(ctx, input.Message)
	}
	return store.Original(ctx, w.db, input.ID)
}

// offerAgain passes over an input whose message has been forgotten.
func (w *Workspace) offerAgain(ctx context.Context, inputs []store.Input) iter.Seq2[intake.Offer, error] {
	return func(yield func(intake.Offer, error) bool) {
		for _, input := range inputs {
			original, err := w.reportOriginal(ctx, input)
			if !errors.Is(err, mailin.ErrNoMessage) && !yield(intake.Offer{Name: input.Name, Message: input.Message, Bytes: original}, err) {
				return
			}
		}
	}
}

func (w *Workspace) retryForeign(ctx context.Context) (filed int, err error) {
	refused, err := store.Refused(ctx, w.db)
	if err != nil {
		return 0, err
	}
	foreign := slices.DeleteFunc(refused, func(input store.Input) bool { return input.Cause != store.Foreign })
	err = w.fileReports(ctx, w.offerAgain(ctx, foreign), func(o intake.Outcome) { filed += o.Added }, nil)
	return filed, err
}

// RefusedReports returns the files and messages that were refused, newest first.
func (p *Person) RefusedReports(ctx context.Context) ([]store.Input, error) {
	return store.Refused(ctx, p.w.db)
}

// AcceptReports opens refused inputs again, on the person's word that they are genuine.
func (p *Person) AcceptReports(ctx context.Context, ids []string, told func(intake.Outcome)) error {
	inputs := make([]store.Input, len(ids))
	for i, id := range ids {
		var err error
		if inputs[i], err = p.reportInput(ctx, id); err != nil {
			return err
		}
	}
	return p.fileReports(ctx, "report.accept", p.w.offerAgain(ctx, inputs), told)
}

// reportInput takes an input's id, or that of a report in it.
func (p *Person) reportInput(ctx context.Context, id string) (store.Input, error) {
	input, err := store.GetInput(ctx, p.w.db, id)
	if errors.Is(err, db.ErrNotFound) {
		input, err = store.InputOf(ctx, p.w.db, id)
	}
	if errors.Is(err, db.ErrNotFound) {
		return input, refuse(NotFound, "there is no original %.40q; 'chiusa dmarc reports' and 'chiusa dmarc refused' list them", id)
	}
	return input, err
}

// ReportOriginal returns a file or message exactly as it came.
func (p *Person) ReportOriginal(ctx context.Context, id string) ([]byte, error) {
	input, err := p.reportInput(ctx, id)
	if err != nil {
		return nil, err
	}
	return p.w.reportOriginal(ctx, input)
}

// DomainReports returns a domain's latest reports.
func (p *Person) DomainReports(ctx context.Context, name string, limit int) ([]store.Report, error) {
	domain, err := watchedDomain(ctx, p.w.db, name)
	if err != nil {
		return nil, err
	}
	return store.Reports(ctx, p.w.db, domain.Name, max(limit, 1))
}

// EachDomainReport visits every report of a domain with its records, oldest first.
func (p *Person) EachDomainReport(ctx context.Context, name string, since time.Time, visit store.Visit) error {
	domain, err := watchedDomain(ctx, p.w.db, name)
	if err != nil {
		return err
	}
	return store.EachReport(ctx, p.w.db, domain.Name, since, time.Now(), visit)
}

// DropReport stops counting a report, such as a forged one. Its original stays.
func (p *Person) DropReport(ctx context.Context, id string) error {
	return p.authorize(ctx, auth.Admin, "report.drop", func(tx *db.Tx, record *ledger.Record) error {
		record.Object = id
		err := store.DropReport(ctx, tx, id)
		if errors.Is(err, db.ErrNotFound) {
			return refuse(NotFound, "there is no report %.40q; 'chiusa dmarc reports' lists them", id)
		}
		return err
	})
}
