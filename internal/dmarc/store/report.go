package store

import (
	"bytes"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	fastjson "github.com/segmentio/encoding/json"

	"chiusa/internal/db"
	"chiusa/internal/dmarc/report"
)

// Day is the unit in which reports are counted; days are UTC's.
const Day = 24 * time.Hour

// A Filing is a report made ready for storing, so that the work is not done
// under the workspace's lock.
type Filing struct {
	report.Summary
	id, digest string
	records    []byte
}

// Prepare encodes a report.
func Prepare(r *report.Report) (Filing, error) {
	records, err := json.Marshal(r.Records)
	// Resends keep their id and reporters can share one, so it takes all three
	// to name a report. A report with no id goes by its dates.
	name := r.ID
	if name == "" {
		name = fmt.Sprint(r.Begin.Unix(), "-", r.End.Unix())
	}
	return Filing{
		Summary: r.Summary(), records: records,
		id:     "dr_" + shortHash(fmt.Appendf(nil, "%q %q %q", strings.ToLower(r.OrgName), name, strings.ToLower(r.Domain))),
		digest: shortHash(fmt.Appendf(bytes.Clone(records), " %d %d", r.Begin.Unix(), r.End.Unix())),
	}, err
}

func shortHash(data []byte) string {
	sum := sha256.Sum256(data)
	return hex.EncodeToString(sum[:12])
}

// ErrDiffers means that another report with the same identity says something else.
var ErrDiffers = errors.New("differs from the stored report with the same organisation, id and domain")

// PutReport files a report under a domain, unless it is stored already.
func PutReport(ctx context.Context, tx *db.Tx, domain, input string, f Filing) (added bool, err error) {
	day := time.Unix((f.Begin.Unix()+f.End.Unix())/2, 0).Truncate(Day)
	changed, err := tx.Change(ctx, `INSERT INTO dmarc_reports (workspace, id, domain, day, input, digest, summary, records)
		VALUES ($1, $2, $3, $4, $5, $6, $7, $8) ON CONFLICT (workspace, id) DO NOTHING`,
		f.id, domain, day, input, f.digest, db.JSON(f.Summary), string(f.records))
	if err != nil || changed > 0 {
		return err == nil, err
	}
	stored, err := db.Value[string](ctx, tx, `SELECT digest FROM dmarc_reports WHERE workspace = $1 AND id = $2`, f.id)
	if err == nil && stored != f.digest {
		err = fmt.Errorf("%w (%s), which is the one counted; 'chiusa dmarc drop' removes it", ErrDiffers, f.id)
	}
	return false, err
}

// A Report is a stored report's summary.
type Report struct {
	StoredID string `json:"id"`
	Input    string `json:"input"`
	report.Summary
}

// Reports returns a domain's latest reports.
func Reports(ctx context.Context, q db.Querier, domain string, limit int) ([]Report, error) {
	return db.All(ctx, q, func(row db.Row) (r Report, err error) {
		err = row.Scan(&r.StoredID, &r.Input, db.JSON(&r.Summary))
		return r, err
	}, `SELECT id, input, summary FROM dmarc_reports WHERE workspace = $1 AND domain = $2 ORDER BY day DESC, id LIMIT $3`, domain, limit)
}

// CountReports returns how many reports a domain has, of any date.
func CountReports(ctx context.Context, q db.Querier, domain string) (int, error) {
	return db.Value[int](ctx, q, `SELECT COUNT(*) FROM dmarc_reports WHERE workspace = $1 AND domain = $2`, domain)
}

// A Visit is shown one report, with its records.
type Visit func(day time.Time, s report.Summary, r report.Records)

// EachReport visits a domain's reports for the days from first to last, in order.
func EachReport(ctx context.Context, q db.Querier, domain string, first, last time.Time, visit Visit) error {
	return db.Each(ctx, q, func(row db.Row) error {
		var day time.Time
		var summary report.Summary
		var records report.Records
		var summaryJSON, recordsJSON []byte
		err := row.Scan(db.Time(&day), &summaryJSON, &recordsJSON)
		if err == nil {
			// Decoding is most of what a status costs, and this decoder is linked in any case.
			err = errors.Join(fastjson.Unmarshal(summaryJSON, &summary), fastjson.Unmarshal(recordsJSON, &records))
		}
		if err == nil {
			visit(day, summary, records)
		}
		return err
	}, `SELECT day, summary, records FROM dmarc_reports
		WHERE workspace = $1 AND domain = $2 AND day >= $3 AND day <= $4 ORDER BY day, id`, domain, first, last)
}

// DropReport stops counting a report, or returns db.ErrNotFound. Its original stays.
func DropReport(ctx context.Context, tx *db.Tx, id string) error {
	changed, err := tx.Change(ctx, `DELETE FROM dmarc_reports WHERE workspace = $1 AND id = $2`, id)
	if err == nil && changed == 0 {
		return db.ErrNotFound
	}
	return err
}
