package workspace

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"time"

	"chiusa/internal/auth"
	"chiusa/internal/db"
	"chiusa/internal/dmarc/advisor"
	"chiusa/internal/dmarc/asn"
	"chiusa/internal/dmarc/health"
	"chiusa/internal/dmarc/rspamd"
	"chiusa/internal/dmarc/store"
	"chiusa/internal/ledger"
	"chiusa/internal/llm"
)

const (
	dmarcSetting    db.Setting[DMARCSettings] = "dmarc"
	advisorsSetting db.Setting[[]storedModel] = "dmarc.advisors"
	rspamdSetting   db.Setting[storedRspamd]  = "dmarc.rspamd"
)

// DMARCSettings are a workspace's choices. The zero value holds back no mail,
// removes nothing and tells no third party of any address.
type DMARCSettings struct {
	// EnforceSendGate defers mail that is at risk, instead of warning.
	EnforceSendGate bool `json:"enforce_send_gate"`
	KeepDays        int  `json:"keep_days"`
	AutoPrune       bool `json:"auto_prune"`
	// Holders is HoldersByCymru, the path of an MMDB file, or empty.
	Holders string `json:"owner_lookup"`
}

// HoldersByCymru looks networks up in Team Cymru's DNS service.
const HoldersByCymru = "cymru"

const (
	defaultKeepDays = 400
	maxKeepDays     = 36500
)

func checkKeepDays(days int) error {
	if days <= health.WindowDays || days > maxKeepDays {
		return refuse(Invalid, "keep from %d to %d days: the score is made from the last %d", health.WindowDays+1, maxKeepDays, health.WindowDays)
	}
	return nil
}

func readDMARCSettings(ctx context.Context, q db.Querier) (DMARCSettings, error) {
	settings, err := dmarcSetting.Get(ctx, q)
	settings.KeepDays = cmp.Or(settings.KeepDays, defaultKeepDays)
	return settings, err
}

// DMARCSettings returns the settings.
func (p *Person) DMARCSettings(ctx context.Context) (DMARCSettings, error) {
	return readDMARCSettings(ctx, p.w.db)
}

// SetDMARCSettings replaces the settings.
func (p *Person) SetDMARCSettings(ctx context.Context, settings DMARCSettings) error {
	if err := cmp.Or(p.require(auth.Admin), checkKeepDays(settings.KeepDays)); err != nil {
		return err
	}
	if settings.Holders != "" && settings.Holders != HoldersByCymru {
		_, done, err := asn.File(settings.Holders)
		if err != nil {
			return refuse(Invalid, "%w", err)
		}
		_ = done()
	}
	return p.authorize(ctx, auth.Admin, "dmarc.settings", func(tx *db.Tx, record *ledger.Record) error {
		record.Digest = ledger.Digest(fmt.Sprint(settings))
		return dmarcSetting.Put(ctx, tx, settings)
	})
}

// PruneReports counts what is over keepDays old, or the setting's if that is 0,
// and removes it only if told to.
func (p *Person) PruneReports(ctx context.Context, keepDays int, remove bool) (expired store.Expired, before time.Time, err error) {
	settings, err := p.DMARCSettings(ctx)
	keepDays = cmp.Or(keepDays, settings.KeepDays)
	if err := cmp.Or(err, checkKeepDays(keepDays)); err != nil {
		return expired, before, err
	}
	if before = time.Now().AddDate(0, 0, -keepDays); !remove {
		expired, err = store.CountExpired(ctx, p.w.db, before)
		return expired, before, err
	}
	err = p.authorize(ctx, auth.Admin, "report.prune", func(tx *db.Tx, record *ledger.Record) (err error) {
		expired, err = store.RemoveExpired(ctx, tx, before)
		record.Digest = ledger.Digest(fmt.Sprint(before.Unix(), expired))
		return err
	})
	return expired, before, err
}

func (w *Workspace) applyRetention(ctx context.Context) error {
	settings, err := readDMARCSettings(ctx, w.db)
	if err != nil {
		return err
	}
	before := time.Now().AddDate(0, 0, -settings.KeepDays)
	expired, err := store.CountExpired(ctx, w.db, before)
	if err != nil || expired == (store.Expired{}) {
		return err
	}
	w.log.Info("DMARC data is past its retention", "reports", expired.Reports, "originals", expired.Inputs, "scans", expired.Scans, "removing", settings.AutoPrune)
	if !settings.AutoPrune {
		return nil
	}
	return w.db.Write(ctx, func(tx *db.Tx) error {
		_, err := store.RemoveExpired(ctx, tx, before)
		return err
	})
}

// AddAdvisor adds a model to the advisor's chain, or replaces one of that name.
func (p *Person) AddAdvisor(ctx context.Context, config llm.Config) error {
	if _, err := llm.New(config); err != nil {
		return refuse(Invalid, "%w", err)
	}
	return p.changeAdvisors(ctx, "advisor.add", advisor.Name(config), &storedModel{config, config.Key, time.Now()})
}

// RemoveAdvisor takes a model out of the chain, and forgets its key.
func (p *Person) RemoveAdvisor(ctx context.Context, name string) error {
	return p.changeAdvisors(ctx, "advisor.remove", name, nil)
}

func (p *Person) changeAdvisors(ctx context.Context, action, name string, add *storedModel) error {
	return p.authorize(ctx, auth.Admin, action, func(tx *db.Tx, record *ledger.Record) error {
		record.Digest = ledger.Digest(name)
		models, err := advisorsSetting.Get(ctx, tx)
		if err != nil {
			return err
		}
		kept := slices.DeleteFunc(slices.Clone(models), func(m storedModel) bool { return advisor.Name(m.Config) == name })
		if add != nil {
			kept = append(kept, *add)
		} else if len(kept) == len(models) {
			return refuse(NotFound, "no advisor %.80q was added; the workspace's own model goes with 'chiusa model remove'", name)
		}
		if err := advisor.Forget(ctx, tx); err != nil {
			return err
		}
		return advisorsSetting.Put(ctx, tx, kept)
	})
}

// advisorChain is the models added for advice, and the workspace's own.
func (w *Workspace) advisorChain(ctx context.Context) ([]advisor.Provider, error) {
	models, err := advisorsSetting.Get(ctx, w.db)
	own, ownErr := modelSetting.Get(ctx, w.db)
	if own.isSet() && !slices.ContainsFunc(models, func(m storedModel) bool { return advisor.Name(m.Config) == advisor.Name(own.Config) }) {
		models = append(models, own)
	}
	configs := make([]llm.Config, len(models))
	for i, m := range models {
		configs[i] = m.Config
		configs[i].Key = m.Key
	}
	return advisor.Chain(configs), cmp.Or(err, ownErr)
}

// Advisors names the models in the order in which they are asked.
func (p *Person) Advisors(ctx context.Context) (names []string, err error) {
	chain, err := p.w.advisorChain(ctx)
	for _, provider := range chain {
		names = append(names, provider.Name)
	}
	return names, err
}

// AdviseDomain asks the models, unless their advice still stands, and returns the status with it.
func (p *Person) AdviseDomain(ctx context.Context, name string) (health.Status, error) {
	if err := p.require(auth.Reviewer); err != nil {
		return health.Status{}, err
	}
	return p.w.adviseDomain(ctx, name)
}

func (w *Workspace) adviseDomain(ctx context.Context, name string) (health.Status, error) {
	status, err := w.domainStatus(ctx, name, time.Now())
	chain, chainErr := w.advisorChain(ctx)
	if err := cmp.Or(err, chainErr); err != nil || len(chain) == 0 {
		return status, err
	}
	advice, err := advisor.Consult(ctx, w.db, chain, status.Dossier, time.Now())
	if err != nil {
		return status, err
	}
	// Reports may have come while a model thought. Reading again checks its advice against them.
	status, err = w.domainStatus(ctx, name, time.Now())
	status.Advice.Skipped = advice.Skipped
	return status, err
}

type storedRspamd struct {
	Controller rspamd.Controller `json:"controller"`
	Last       *rspamd.Snapshot  `json:"last,omitempty"`
}

// SetRspamd checks a controller and keeps it. The zero Controller forgets it.
func (p *Person) SetRspamd(ctx context.Context, controller rspamd.Controller) error {
	if err := p.require(auth.Admin); err != nil {
		return err
	}
	stored := storedRspamd{Controller: controller}
	if controller.URL != "" {
		snapshot, err := controller.Snapshot(ctx)
		if err != nil {
			return refuse(Unavailable, "%w", err)
		}
		stored.Last = &snapshot
	}
	return p.authorize(ctx, auth.Admin, "rspamd.set", func(tx *db.Tx, record *ledger.Record) error {
		record.Digest = ledger.Digest(controller.URL)
		return rspamdSetting.Put(ctx, tx, stored)
	})
}

// Rspamd returns the last snapshot, taken now if refresh is set, or nil if no controller is set.
func (p *Person) Rspamd(ctx context.Context, refresh bool) (*rspamd.Snapshot, error) {
	if refresh {
		if err := p.w.watchRspamd(ctx); err != nil {
			return nil, err
		}
	}
	stored, err := rspamdSetting.Get(ctx, p.w.db)
	return stored.Last, err
}

func (w *Workspace) watchRspamd(ctx context.Context) error {
	asked, err := rspamdSetting.Get(ctx, w.db)
	if err != nil || asked.Controller.URL == "" {
		return err
	}
	snapshot, err := asked.Controller.Snapshot(ctx)
	if err != nil {
		return refuse(Unavailable, "%w", err)
	}
	return w.db.Write(ctx, func(tx *db.Tx) error {
		if current, err := rspamdSetting.Get(ctx, tx); err != nil || current.Controller != asked.Controller {
			return err
		}
		return rspamdSetting.Put(ctx, tx, storedRspamd{asked.Controller, &snapshot})
	})
}
