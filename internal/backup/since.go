package backup

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	gatestore "chiusa/gate/store"
	"chiusa/internal/auth"
	"chiusa/internal/backup/access"
	"chiusa/internal/db"
	"chiusa/internal/ledger"
	"chiusa/internal/outbox"
	"chiusa/internal/session"
	"chiusa/internal/workspace"
)

// previousState is how the replaced installation last stood. The zero value
// means that this is unknown, and then no access is kept.
type previousState struct {
	access     access.Set // the global ones
	workspaces map[string]lastState
}

// lastState is how a workspace stood in the installation that is being replaced.
type lastState struct {
	known       bool
	access      access.Set
	keys        []auth.Key
	signingKey  ledger.KeyID
	mode        gatestore.Mode
	policy      []byte // nil if none was ever applied
	valveOpen   bool
	sealed      bool // some session was
	decoys      []gatestore.Planted
	markedFiles []gatestore.MarkedFile
	revoked     []string
	// revocations are the ledger's entries of those since the backup, latest first.
	revocations []ledger.Entry
	forgotten   []string
	// acts counts what people did after the backup, by action.
	acts map[string]int
}

// readPreviousAt reads the installation in a data directory, or at a PostgreSQL
// URL. It changes nothing there, so that one may still be running.
func readPreviousAt(ctx context.Context, in workspace.Host, place string) (previousState, error) {
	config := db.Config{Schema: db.Main, Dir: place, SecretKey: in.SecretKey, AsItIs: true}
	switch {
	case strings.HasPrefix(place, "postgres://") || strings.HasPrefix(place, "postgresql://"):
		config.URL = place
	case workspace.Lacks(place, db.Main.FileName()) || workspace.Lacks(place, db.Mail.FileName()):
		return previousState{}, fmt.Errorf("%s holds no SQLite installation", place)
	}
	if err := workspace.CheckNotMoved(workspace.Options{Dir: place, DatabaseURL: config.URL}); err != nil {
		return previousState{}, errors.New("it has moved to PostgreSQL, so name its URL")
	}
	main, err := db.Open(ctx, config)
	if err != nil {
		return previousState{}, err
	}
	defer main.Close()
	if err := main.CheckSecretKey(ctx, false); errors.Is(err, db.ErrWrongSecretKey) {
		return previousState{}, errors.New("the backup is of another installation")
	} else if err != nil {
		return previousState{}, err
	}
	config.Schema = db.Mail
	mail, err := db.Open(ctx, config)
	if err != nil {
		return previousState{}, err
	}
	defer mail.Close()
	return readPrevious(ctx, in, main, mail)
}

// readPrevious reads all that it needs at once, so that a damaged database fails it whole.
func readPrevious(ctx context.Context, in workspace.Host, main, mail *db.DB) (h previousState, err error) {
	if h.access, err = access.Read(ctx, main.Global()); err != nil {
		return previousState{}, err
	}
	h.workspaces = map[string]lastState{}
	err = in.EachWorkspace(ctx, func(p workspace.Scope) error {
		backedUp, err := ledger.New().Head(ctx, p.DB)
		if err != nil {
			return err
		}
		return main.Workspace(p.Workspace()).Read(ctx, func(q db.Querier) (err error) {
			h.workspaces[p.Workspace()], err = readLastState(ctx, q, mail.Workspace(p.Workspace()), backedUp)
			return err
		})
	})
	if err != nil {
		return previousState{}, err
	}
	return h, nil
}

func readLastState(ctx context.Context, main, mail db.Querier, backedUp ledger.Head) (s lastState, err error) {
	record := ledger.New()
	head, err := record.Head(ctx, main)
	if err != nil {
		return s, err
	}
	if head.Seq < backedUp.Seq {
		return s, errors.New("it is older than the backup")
	}
	s = lastState{known: true, signingKey: head.Key}
	if s.access, err = access.Read(ctx, main); err != nil {
		return s, err
	}
	if s.keys, err = auth.Keys(ctx, main); err != nil {
		return s, err
	}
	if s.sealed, err = session.AnySealed(ctx, main); err != nil {
		return s, err
	}
	if s.revoked, err = access.RevokedSources(ctx, main); err != nil {
		return s, err
	}
	if s.forgotten, err = access.ForgottenMessages(ctx, mail); err != nil {
		return s, err
	}
	if err := s.readGate(ctx, main, record); err != nil {
		return s, err
	}
	err = s.readActs(ctx, main, record, backedUp.Seq)
	return s, err
}

func (s *lastState) readGate(ctx context.Context, q db.Querier, record *ledger.Ledger) (err error) {
	if s.mode, err = gatestore.CurrentMode(ctx, q, time.Now()); err != nil {
		return err
	}
	if s.decoys, err = gatestore.Decoys(ctx, q); err != nil {
		return err
	}
	if s.markedFiles, err = gatestore.MarkedFiles(ctx, q); err != nil {
		return err
	}
	sending, err := outbox.Setting.Get(ctx, q)
	if err != nil {
		return err
	}
	s.valveOpen = sending.ValveOpen()
	applied, err := record.List(ctx, q, ledger.Filter{Kind: ledger.Authorize, Action: "policy.apply", Limit: 1})
	if err != nil || len(applied) == 0 {
		return err
	}
	// A policy can loosen as well as tighten, and the database may be why a backup is needed.
	if s.policy, err = gatestore.PolicyText(ctx, q); err == nil && ledger.Digest(s.policy) != applied[0].Digest {
		err = errors.New("its policy is not the one that its ledger records")
	}
	return err
}

// readActs goes through what people did after a ledger entry.
func (s *lastState) readActs(ctx context.Context, q db.Querier, record *ledger.Ledger, after int64) error {
	s.acts = map[string]int{}
	for filter := (ledger.Filter{Kind: ledger.Authorize}); ; {
		newestFirst, err := record.List(ctx, q, filter)
		if err != nil || len(newestFirst) == 0 {
			return err
		}
		for _, entry := range newestFirst {
			if entry.Seq <= after {
				return nil
			}
			if s.acts[entry.Action]++; entry.Action == workspace.RevokeAction {
				s.revocations = append(s.revocations, entry)
			}
			filter.Before = entry.Seq
		}
	}
}
