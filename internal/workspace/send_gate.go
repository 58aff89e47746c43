package workspace

import (
	"context"
	"strings"
	"time"

	"chiusa/internal/dmarc/policy"
	"chiusa/internal/dmarc/store"
)

// checkSending says why recipients' servers may turn away mail from an address,
// and whether such mail should wait. It reads only stored data, so it has
// nothing to say of a domain that is not watched.
func (w *Workspace) checkSending(ctx context.Context, from string) (warning string, hold bool, err error) {
	domains, err := store.Domains(ctx, w.db)
	if err != nil {
		return "", false, err
	}
	name, _ := policy.Domain(from[strings.LastIndexByte(from, '@')+1:])
	domain, watched := store.Closest(domains, name)
	if !watched || domain.Offline && domain.Scanned.IsZero() {
		return "", false, nil
	}
	status, err := w.domainStatus(ctx, domain.Name, time.Now())
	if err != nil {
		return "", false, err
	}
	settings, err := dmarcSetting.Get(ctx, w.db)
	warning = status.RiskFrom(name)
	return warning, warning != "" && settings.EnforceSendGate, err
}
