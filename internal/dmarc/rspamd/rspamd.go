// Package rspamd takes a snapshot of an Rspamd controller's counters.
//
// It asks for /stat and /history and nothing else, because Rspamd's password is
// often not read-only and other paths change state even on GET. History holds
// personal data, so only counts of its symbols are kept.
package rspamd

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"time"

	"chiusa/internal/dmarc/report"
)

const (
	timeout     = 10 * time.Second
	maxResponse = 32 << 20
	maxCounts   = 15
)

// A Controller says where Rspamd is.
type Controller struct {
	URL      string `json:"url"`
	Password string `json:"password,omitempty"`
}

// A Snapshot is what Rspamd had counted at one time.
type Snapshot struct {
	Taken   time.Time `json:"taken"`
	Version string    `json:"version"`
	Scanned int64     `json:"scanned"`
	Spam    int64     `json:"spam"`
	Ham     int64     `json:"ham"`
	Learned int64     `json:"learned"`
	Actions []Count   `json:"actions"`
	// Symbols are the commonest among the Recent messages of its history.
	Recent  int     `json:"recent"`
	Symbols []Count `json:"symbols"`
}

// A Count is how many messages had an action or a symbol.
type Count struct {
	Name     string `json:"name"`
	Messages int64  `json:"messages"`
}

// Snapshot reads the counters.
func (c Controller) Snapshot(ctx context.Context) (Snapshot, error) {
	stat, err := c.get(ctx, "stat")
	if err != nil {
		return Snapshot{}, err
	}
	recent, err := c.get(ctx, "history")
	if err != nil {
		return Snapshot{}, err
	}
	return summarise(stat, recent, time.Now().UTC())
}

func summarise(statJSON, historyJSON []byte, now time.Time) (Snapshot, error) {
	var stat struct {
		Version          string
		Scanned, Learned int64
		Spam             int64 `json:"spam_count"`
		Ham              int64 `json:"ham_count"`
		Actions          map[string]int64
	}
	var recent history
	if json.Unmarshal(statJSON, &stat) != nil || stat.Actions == nil || json.Unmarshal(historyJSON, &recent) != nil {
		return Snapshot{}, errors.New("the answers are not Rspamd's; its controller is usually on port 11334")
	}
	symbols := map[string]int64{}
	for _, row := range recent.Rows {
		for name := range row.Symbols {
			symbols[name]++
		}
	}
	return Snapshot{
		Taken: now, Version: report.Clean(stat.Version),
		Scanned: stat.Scanned, Spam: stat.Spam, Ham: stat.Ham, Learned: stat.Learned,
		Actions: largest(stat.Actions), Recent: len(recent.Rows), Symbols: largest(symbols),
	}, nil
}

type history struct{ Rows []historyRow }

type historyRow struct{ Symbols map[string]json.RawMessage }

// UnmarshalJSON reads the built-in history, an array, or the Redis plugin's, an object.
func (h *history) UnmarshalJSON(data []byte) error {
	if bytes.HasPrefix(data, []byte("[")) {
		return json.Unmarshal(data, &h.Rows)
	}
	return json.Unmarshal(data, (*struct{ Rows []historyRow })(h))
}

func largest(counts map[string]int64) []Count {
	all := []Count{}
	for name, messages := range counts {
		all = append(all, Count{report.Clean(name), messages})
	}
	slices.SortFunc(all, func(a, b Count) int { return cmp.Or(cmp.Compare(b.Messages, a.Messages), cmp.Compare(a.Name, b.Name)) })
	return all[:min(len(all), maxCounts)]
}

func (c Controller) get(ctx context.Context, path string) ([]byte, error) {
	base, err := url.Parse(c.URL)
	if err != nil || base.Scheme != "http" && base.Scheme != "https" || base.Host == "" || base.User != nil || base.RawQuery != "" {
		return nil, errors.New("give Rspamd's controller as a URL with no password or query, such as http://127.0.0.1:11334")
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, base.JoinPath(path).String(), nil)
	if err != nil {
		return nil, err
	}
	if c.Password != "" {
		request.Header.Set("Password", c.Password)
	}
	// A redirect could lead to a path that changes state, or take the password elsewhere.
	client := http.Client{Timeout: timeout, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	response, err := client.Do(request)
	if err != nil {
		return nil, fmt.Errorf("reaching Rspamd: %w; see that it runs, or give another --url", err)
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
	case http.StatusUnauthorized, http.StatusForbidden:
		return nil, errors.New("the password was refused by Rspamd; give its controller's with --password-stdin")
	default:
		return nil, fmt.Errorf("the controller answered /%s with status %d; Rspamd's is usually on port 11334", path, response.StatusCode)
	}
	body, err := io.ReadAll(http.MaxBytesReader(nil, response.Body, maxResponse))
	if _, tooLong := errors.AsType[*http.MaxBytesError](err); tooLong {
		return nil, fmt.Errorf("the answer to /%s is over %d MiB; have Rspamd keep fewer rows of history", path, maxResponse>>20)
	}
	return body, err
}
