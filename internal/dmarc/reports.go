package dmarc

import (
	"context"
	"errors"
	"iter"
	"time"

	"chiusa/extractor"
	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/dmarc/intake"
	"chiusa/internal/dmarc/store"
	"chiusa/internal/ledger"
	"chiusa/internal/workspace"
	"chiusa/mailin"
)

// ImportReports files the reports in some files. told hears each outcome once it is stored.
func (m Monitor) ImportReports(ctx context.Context, files iter.Seq2[intake.Offer, error], told func(intake.Outcome)) error {
	return m.fileReports(ctx, "report.import", files, told)
}

// reportMailMark is how far through the mail store reports have been looked for.
const reportMailMark db.Setting[int64] = "dmarc.mail-mark"

// followReportMail files report mail as it is stored, until ctx ends.
func (m Monitor) followReportMail(ctx context.Context) error {
	for {
		stored := m.scope.Messages.Stored()
		if err := m.CollectReports(ctx); err != nil {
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

// CollectReports files the report mail that has come since it last ran. A
// crash before the mark moves only repeats work that changes nothing.
func (m Monitor) CollectReports(ctx context.Context) error {
	if err := m.examineEarlierMail(ctx); err != nil {
		return err
	}
	// With no domain every report would be refused: leave them for when there is one.
	if domains, err := store.Domains(ctx, m.scope.DB); err != nil || len(domains) == 0 {
		return err
	}
	mark, err := reportMailMark.Get(ctx, m.scope.DB)
	for err == nil {
		var messages []mailin.Message
		from := mark // it moves past other mail too, or each call would walk that again
		if messages, mark, err = m.scope.Messages.After(ctx, from, mailin.Feed{Kind: extractor.KindDMARCReport}, 100); err != nil || mark == from {
			break
		}
		err = m.fileReports(ctx, "", func(yield func(intake.Offer, error) bool) {
			for _, message := range messages {
				raw, err := m.scope.Messages.Raw(ctx, message.ID)
				if errors.Is(err, mailin.ErrNoMessage) {
					continue // it has just been forgotten
				}
				if !yield(intake.Offer{Message: message.ID, Bytes: raw, Origin: originOf(message)}, err) {
					return
				}
			}
		}, func(intake.Outcome) {})
		if err == nil {
			err = m.scope.DB.Write(ctx, func(tx *db.Tx) error { return reportMailMark.Put(ctx, tx, mark) })
		}
	}
	return err
}

func (m Monitor) reportOriginal(ctx context.Context, input store.Input) ([]byte, error) {
	if input.Message != "" {
		return m.scope.Messages.Raw(ctx, input.Message)
	}
	return store.Original(ctx, m.scope.DB, input.ID)
}

// offerAgain passes over an input whose message has been forgotten.
func (m Monitor) offerAgain(ctx context.Context, inputs []store.Input) iter.Seq2[intake.Offer, error] {
	return func(yield func(intake.Offer, error) bool) {
		for _, input := range inputs {
			original, err := m.reportOriginal(ctx, input)
			if !errors.Is(err, mailin.ErrNoMessage) && !yield(intake.Offer{Name: input.Name, Message: input.Message, Bytes: original, Origin: input.Origin, Accepted: input.Accepted}, err) {
				return
			}
		}
	}
}

func (m Monitor) retryForeign(ctx context.Context) (filed int, err error) {
	if err := m.examineEarlierMail(ctx); err != nil {
		return 0, err
	}
	foreign, err := m.refusedWhere(ctx, func(input store.Input) bool { return input.Cause == store.Foreign })
	if err != nil {
		return 0, err
	}
	err = m.fileReports(ctx, "", m.offerAgain(ctx, foreign), func(o intake.Outcome) { filed += o.Added })
	return filed, err
}

// RefusedReports returns the files and messages that were refused, newest first.
func (m Monitor) RefusedReports(ctx context.Context) ([]store.Input, error) {
	return store.Refused(ctx, m.scope.DB)
}

// AcceptReports opens refused inputs again, on the person's word that they are genuine.
func (m Monitor) AcceptReports(ctx context.Context, ids []string, told func(intake.Outcome)) error {
	if err := m.scope.Require(auth.Admin); err != nil {
		return err
	}
	inputs := make([]store.Input, len(ids))
	for i, id := range ids {
		var err error
		if inputs[i], err = m.reportInput(ctx, id); err != nil {
			return err
		}
	}
	return m.acceptInputs(ctx, inputs, told)
}

const actionAccept = "report.accept"

func (m Monitor) acceptInputs(ctx context.Context, inputs []store.Input, told func(intake.Outcome)) error {
	var forgotten []store.Input
	for i := range inputs {
		in := &inputs[i]
		if in.Accepted = in.Message != ""; !in.Accepted {
			continue
		}
		if _, err := m.scope.Messages.Get(ctx, in.Message); errors.Is(err, mailin.ErrNoMessage) {
			in.Cause, in.Detail = "", ""
			forgotten = append(forgotten, *in)
		} else if err != nil {
			return err
		}
	}
	// A forgotten message cannot be opened again, but what is stored of its reports can count.
	if len(forgotten) > 0 {
		if err := m.scope.Authorize(ctx, auth.Admin, actionAccept, func(tx *db.Tx, _ *ledger.Record) error { return settle(ctx, tx, forgotten) }); err != nil {
			return err
		}
	}
	return m.fileReports(ctx, actionAccept, m.offerAgain(ctx, inputs), told)
}

// reportInput takes an input's id, or that of a report in it.
func (m Monitor) reportInput(ctx context.Context, id string) (store.Input, error) {
	input, err := store.GetInput(ctx, m.scope.DB, id)
	if errors.Is(err, db.ErrNotFound) {
		input, err = store.InputOf(ctx, m.scope.DB, id)
	}
	if errors.Is(err, db.ErrNotFound) {
		return input, workspace.Refuse(workspace.NotFound, "there is no original %.40q; 'chiusa dmarc reports' and 'chiusa dmarc refused' list them", id)
	}
	return input, err
}

// ReportOriginal returns a file or message exactly as it came.
func (m Monitor) ReportOriginal(ctx context.Context, id string) ([]byte, error) {
	input, err := m.reportInput(ctx, id)
	if err != nil {
		return nil, err
	}
	return m.reportOriginal(ctx, input)
}

// DomainReports returns a domain's latest reports.
func (m Monitor) DomainReports(ctx context.Context, name string, limit int) ([]store.Report, error) {
	domain, err := watchedDomain(ctx, m.scope.DB, name)
	if err != nil {
		return nil, err
	}
	return store.Reports(ctx, m.scope.DB, domain.Name, max(limit, 1))
}

// EachDomainReport visits every report of a domain with its records, oldest first.
func (m Monitor) EachDomainReport(ctx context.Context, name string, since time.Time, visit store.Visit) error {
	domain, err := watchedDomain(ctx, m.scope.DB, name)
	if err != nil {
		return err
	}
	return store.EachReport(ctx, m.scope.DB, domain.Name, since, time.Now(), visit)
}

// DropReport stops counting a report, such as a forged one. Its original stays.
func (m Monitor) DropReport(ctx context.Context, id string) error {
	return m.scope.Authorize(ctx, auth.Admin, "report.drop", func(tx *db.Tx, record *ledger.Record) error {
		record.Object = id
		err := store.DropReport(ctx, tx, id)
		if errors.Is(err, db.ErrNotFound) {
			return workspace.Refuse(workspace.NotFound, "there is no report %.40q; 'chiusa dmarc reports' lists them", id)
		}
		return err
	})
}
