package intake

import (
	"context"
	"errors"
	"fmt"
	"time"

	"chiusa/internal/db"
	"chiusa/internal/dmarc/report"
	"chiusa/internal/dmarc/store"
)

// An Offer is a file or a message that may hold reports.
type Offer struct {
	Name    string // of a file
	Message string // or the id of a stored message
	Bytes   []byte
	// Unvouched marks mail that did not pass DMARC. Anyone can mail a forged
	// report, so it is not even opened until a person accepts it.
	Unvouched bool
}

// An Outcome is what became of an Offer.
type Outcome struct {
	store.Input
	Added      int `json:"added"`
	Duplicates int `json:"duplicates"`
}

// A Batch holds opened offers until they are stored in one transaction.
type Batch struct {
	items []item
	bytes int
}

type item struct {
	input    store.Input
	original store.Packed
	filings  []store.Filing
	oversize bool
}

// A batch is kept small, since storing it holds up the gate.
const (
	batchOffers    = 250
	batchBytes     = 16 << 20
	bytesPerRecord = 64 // roughly, as stored
)

// Full reports whether the batch should be stored before it takes more.
func (b *Batch) Full() bool { return len(b.items) >= batchOffers || b.bytes >= batchBytes }

// Empty reports whether there is nothing to store.
func (b *Batch) Empty() bool { return len(b.items) == 0 }

// Add opens an offer. It fails only if the offer is not to blame.
func (b *Batch) Add(ctx context.Context, opener *Opener, offer Offer, now time.Time) error {
	it := item{
		input:    store.Input{Name: report.Clean(offer.Name), Message: offer.Message, Received: now},
		oversize: len(offer.Bytes) > report.MaxBytes,
	}
	packed := make(chan struct{})
	go func() { // while the worker parses
		defer close(packed)
		if it.input.ID = store.InputID(offer.Bytes); offer.Message == "" && !it.oversize {
			it.original = store.Pack(offer.Bytes)
		}
	}()
	var reports []report.Report
	var err error = &Refusal{store.Unauthenticated, "the message is not known to have passed DMARC, so it may be forged; 'chiusa dmarc accept' takes it anyway"}
	if !offer.Unvouched {
		reports, err = opener.Open(ctx, offer.Bytes)
	}
	<-packed
	if refusal, ok := errors.AsType[*Refusal](err); ok {
		it.input.Cause, it.input.Detail = refusal.Cause, refusal.Detail
	} else if err != nil {
		return err
	}
	for i := range reports {
		filing, err := store.Prepare(&reports[i])
		if err != nil {
			return err
		}
		it.filings = append(it.filings, filing)
		b.bytes += bytesPerRecord * filing.Records
	}
	b.items = append(b.items, it)
	b.bytes += len(it.original)
	return nil
}

// Store files the batch's reports and keeps each original, refused or not.
// Storing the same offer again changes nothing.
func (b *Batch) Store(ctx context.Context, tx *db.Tx) ([]Outcome, error) {
	domains, err := store.Domains(ctx, tx)
	if err != nil {
		return nil, err
	}
	outcomes := make([]Outcome, len(b.items))
	for i, it := range b.items {
		if outcomes[i], err = it.store(ctx, tx, domains); err != nil {
			return nil, err
		}
	}
	return outcomes, nil
}

func (it item) store(ctx context.Context, tx *db.Tx, domains []store.Domain) (Outcome, error) {
	o := Outcome{Input: it.input}
	if it.oversize { // only its start was read, and the file itself is untouched
		o.ID = ""
		return o, nil
	}
	if o.Cause == store.Unauthenticated {
		// A person may have accepted it since it was first offered.
		if known, err := store.GetInput(ctx, tx, o.ID); !errors.Is(err, db.ErrNotFound) {
			return Outcome{Input: known}, err
		}
	}
	for _, f := range it.filings {
		domain, ours := store.Closest(domains, f.Domain)
		if !ours {
			o.Cause, o.Detail = store.Foreign, fmt.Sprintf("the report is for %q, which is not one of your domains; if it is yours, 'chiusa dmarc add' it", f.Domain)
			continue
		}
		switch added, err := store.PutReport(ctx, tx, domain.Name, o.ID, f); {
		case errors.Is(err, store.ErrDiffers):
			if o.Cause == "" { // adding a domain retries only what is Foreign
				o.Cause, o.Detail = store.Differs, "the report "+err.Error()
			}
		case err != nil:
			return o, err
		case added:
			o.Added++
		default:
			o.Duplicates++
		}
	}
	return o, store.PutInput(ctx, tx, o.Input, it.original)
}
