package skills

import (
	"context"
	"encoding/json"
	"fmt"
	"sync/atomic"
	"time"

	"chiusa/internal/db"
)

func latestVersion(ctx context.Context, global db.Querier) (int64, error) {
	return db.Value[int64](ctx, global, `SELECT COALESCE(MAX(version), 0) FROM skill_deploys`)
}

// Deploy puts set in force, in place of all earlier skills, and gives it its version.
func Deploy(ctx context.Context, global *db.Tx, set *Set) error {
	latest, err := latestVersion(ctx, global)
	if err != nil {
		return err
	}
	set.Version, set.Deployed = latest+1, time.Now().UTC().Truncate(time.Second)
	record, err := json.Marshal(set)
	if err != nil {
		return err
	}
	return global.Exec(ctx, `INSERT INTO skill_deploys (version, record) VALUES ($1, $2)`, set.Version, global.Seal(record))
}

// Cache holds the set in force. Every use asks the database whether it still
// is. The zero value is ready.
type Cache struct{ set atomic.Pointer[Set] }

// Current returns the set in force, which is empty before the first deploy.
func (c *Cache) Current(ctx context.Context, global db.Querier) (*Set, error) {
	version, err := latestVersion(ctx, global)
	if err != nil || version == 0 {
		return &Set{}, err
	}
	if set := c.set.Load(); set != nil && set.Version == version {
		return set, nil
	}
	set := &Set{}
	record, err := db.Value[[]byte](ctx, global, `SELECT record FROM skill_deploys WHERE version = $1`, version)
	if err != nil {
		return nil, err
	}
	if record, err = global.Unseal(record); err == nil {
		err = json.Unmarshal(record, set)
	}
	if err != nil || set.Version != version {
		return nil, fmt.Errorf("deploy %d of the skills is not as it was stored; run 'chiusa skills deploy' again", version)
	}
	c.set.Store(set)
	return set, nil
}
