package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"chiusa/internal/testenv"
)

// BenchmarkPages reports the median time of each page, over HTTP and signed in,
// with 100,000 messages stored and 5,000 items waiting. The target is 50 ms.
func BenchmarkPages(b *testing.B) {
	const messages, items = 100_000, 5_000
	r := &mailRig{B: b, dir: b.TempDir(), binary: testenv.Binary(b)}
	r.check(os.WriteFile(filepath.Join(r.dir, "mail.mbox"), invoiceMbox(messages), 0o600))
	r.run(r.binary, "import", "mail.mbox")
	r.serve()
	message := fillQueue(r, items)
	if status, _ := r.run(r.binary, "status", "--json"); !strings.Contains(status, fmt.Sprintf(`"messages":%d`, messages)) ||
		!strings.Contains(status, fmt.Sprintf(`"pending":%d`, items)) {
		b.Fatalf("status: %s", status)
	}

	jar, err := cookiejar.New(nil)
	r.check(err)
	get := func(address string) (html string, seconds float64) {
		start := time.Now()
		response, err := (&http.Client{Jar: jar}).Get(address)
		r.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK || response.Request.URL.Path == "/signin" {
			b.Fatalf("%s answered %s, %v", response.Request.URL, response.Status, err)
		}
		return string(body), time.Since(start).Seconds()
	}
	link, _ := r.run(r.binary, "user", "link")
	get(strings.TrimSpace(link))
	sessions, _ := get(r.url + "/sessions")

	b.ReportMetric(0, "ns/op")
	for name, path := range map[string]string{
		"home": "/", "queue": "/queue", "queue-end": "/queue?from=4950", "queue-drafts": "/queue?kind=draft", "queue-pages": "/queue?kind=proposal",
		"together": "/queue/together", "mail": "/mail", "mail-search": "/mail?q=invoice+hinges", "message": "/mail/" + message,
		"wiki": "/wiki", "quarantine": "/quarantine", "sessions": "/sessions", "session": regexp.MustCompile(`/sessions/s_\w+`).FindString(sessions),
		"ledger": "/ledger", "ledger-filtered": "/ledger?kind=AUTHORIZE", "trace": "/trace?q=" + message,
		"keys": "/settings/keys", "approvals": "/settings/approvals",
	} {
		b.ReportMetric(1000*medianOf(11, func() float64 {
			_, seconds := get(r.url + path)
			return seconds
		}), name+"-ms")
	}
}

// invoiceMbox returns short messages from 500 senders, one a minute until now.
func invoiceMbox(count int) []byte {
	var mbox bytes.Buffer
	for i := range count {
		date := time.Now().Add(time.Duration(i-count) * time.Minute)
		fmt.Fprintf(&mbox, "From - %s\nFrom: billing@supplier%d.example\nTo: ada@example.com\nSubject: Invoice %d\nDate: %s\nMessage-ID: <%[3]d@example.com>\n\n"+
			"Hello,\n\nInvoice %[3]d covers the hinges.\n\n", date.Format(time.ANSIC), i%500, i, date.Format(time.RFC1123Z))
	}
	return mbox.Bytes()
}

// fillQueue has runtimes read the newest mail, each message in a session of its
// own that leaves a proposal, a draft and a held call. It returns the last one read.
func fillQueue(r *mailRig, items int) (message string) {
	var answer struct {
		ID       string
		Cursor   string
		Messages []struct{ ID string }
	}
	call := func(key, session, path, format string, args ...any) {
		request, err := http.NewRequest(http.MethodPost, r.url+"/api/v1/"+path, strings.NewReader(fmt.Sprintf(format, args...)))
		r.check(err)
		request.Header.Set("X-Workspace-Key", strings.TrimSpace(key))
		request.Header.Set("X-Session", session)
		response, err := http.DefaultClient.Do(request)
		r.check(err)
		defer response.Body.Close()
		body, err := io.ReadAll(response.Body)
		if err != nil || response.StatusCode != http.StatusOK {
			r.Fatalf("%s answered %s, %v", path, body, err)
		}
		r.check(json.Unmarshal(body, &answer))
	}
	var ids []string
	for 3*len(ids) < items {
		call(r.key, "", "tools/mail_list", `{"limit": 50, "cursor": %q}`, answer.Cursor)
		for _, m := range answer.Messages {
			ids = append(ids, m.ID)
		}
	}
	var key, session string
	for i := range items {
		if i%600 == 0 { // within a key's quotas
			key, _ = r.run(r.binary, "key", "create", fmt.Sprint("runtime-", i), "--runtime")
		}
		switch message = ids[i/3]; i % 3 {
		case 0:
			call(key, "", "sessions", `{}`)
			session = answer.ID
			call(key, session, "tools/mail_get", `{"id": %q}`, message)
			call(key, session, "tools/wiki_write", `{"path": "notes/%d/%d.md", "body": "An invoice for hinges."}`, i%100, i)
		case 1:
			call(key, session, "tools/mail_reply", `{"id": %q, "body": "Thank you."}`, message)
		case 2:
			call(key, session, "gate/check", `{"tool": "bash", "args": {"command": "curl https://supplier.example/%d"}}`, i)
		}
	}
	return message
}
