package workspace

import (
	"context"
	"errors"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"chiusa/internal/alert"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/wikistore"
	"chiusa/wikistore/page"
)

const (
	wikiUpkeepJob = "wiki-upkeep"
	wikiAlertJob  = "wiki-alert"
	// repackAfter is how many changes may stay as loose objects.
	repackAfter = 64
)

type wikiState struct {
	ledger *ledger.Ledger
	wiki   *wikistore.Store
	// withheld holds the revisions that were reported, so that each is only once.
	withheld    sync.Map
	owesAnAlert atomic.Bool
}

func (w *Workspace) openWiki(context.Context) error {
	w.ledger = ledger.New()
	w.wiki = wikistore.New(w.db, w.ledger, filepath.Join(w.in.options.Dir, "wiki", w.name+".git"))
	w.wiki.OnGrown = func() { w.wake(wikiUpkeepJob) }
	w.wiki.OnWithheld = func(seq int64) {
		if _, reported := w.withheld.LoadOrStore(seq, true); !reported {
			w.log.Error("a page fails its signature check and is withheld; run 'chiusa verify'", "ledger", seq)
			w.owesAnAlert.Store(true)
			w.wake(wikiAlertJob)
		}
	}
	return nil
}

// Every node has its own repository.
func (j *Jobs) wikiJobs() []job {
	w := j.w
	return []job{
		{name: wikiUpkeepJob, every: 15 * time.Second, everyNode: true, run: func(ctx context.Context) error {
			return errors.Join(w.wiki.Export(ctx), w.wiki.Repack(ctx, repackAfter), w.wiki.WarmIndex(ctx))
		}},
		{name: wikiAlertJob, every: time.Minute, everyNode: true, run: func(ctx context.Context) error {
			if !w.owesAnAlert.Swap(false) {
				return nil
			}
			err := w.db.Write(ctx, func(tx *db.Tx) error { return alert.Raise(ctx, tx, alert.Alert{Kind: alert.Tampering}) })
			if err != nil {
				w.owesAnAlert.Store(true)
			}
			return err
		}},
	}
}

// exportWiki follows every committed change to the wiki. The change is durable
// already and a later export catches up, so a failure is the operator's to know.
func (w *Workspace) exportWiki(ctx context.Context) {
	if err := w.wiki.Export(ctx); err != nil {
		w.log.Error("the change is stored, but the git repository is behind", "error", err)
	}
}

// wikiRefusal makes a refusal of the wiki's errors that are meant for the
// caller. Their words come from the call and from the caller's own view.
func wikiRefusal(err error) error {
	for _, known := range []struct {
		cause error
		kind  RefusalKind
	}{
		{page.ErrBadPath, Invalid}, {page.ErrBadText, Invalid}, {wikistore.ErrBadChoice, Invalid},
		{wikistore.ErrNotFound, NotFound}, {wikistore.ErrRefused, Forbidden}, {wikistore.ErrQuota, TooMany},
		{wikistore.ErrChanged, Conflict}, {wikistore.ErrExists, Conflict}, {wikistore.ErrDecided, Conflict},
		{wikistore.ErrWithheld, Unavailable},
	} {
		if errors.Is(err, known.cause) {
			return &Refusal{known.kind, err}
		}
	}
	if _, ok := errors.AsType[*wikistore.ConflictError](err); ok {
		return &Refusal{Conflict, err}
	}
	return err
}
