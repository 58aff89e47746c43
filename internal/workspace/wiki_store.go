package workspace

import (
	"context"

	"chiusa/internal/ledger"
)

type wikiState struct {
	ledger *ledger.Ledger
}

func (w *Workspace) openWiki(context.Context) error {
	w.ledger = ledger.New()
	return nil
}

func (j *Jobs) wikiJobs() []job { return nil }

// pageLedgerID turns "path@revision" into an id that holds no path.
func pageLedgerID(ref string) string { return "page:" + ledger.Digest(ref) }
