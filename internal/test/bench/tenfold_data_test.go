package bench

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/cookiejar"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/emersion/go-smtp"

	"chiusa/internal/db/dbtest"
	"chiusa/internal/llm/llmtest"
	"chiusa/internal/test/testenv"
)

// size is how much an installation holds.
type size struct{ messages, pages, commits, waiting, marked, reports, posts int }

var usualSize = size{messages: 10_000, pages: 2_000, commits: 10_000, waiting: 500, marked: 2_000, reports: 300, posts: 20}

func (s size) percent(n int) size {
	return size{s.messages * n / 100, s.pages * n / 100, s.commits * n / 100, s.waiting * n / 100, s.marked * n / 100, s.reports * n / 100, s.posts * n / 100}
}

// site is a served installation that has been in use for a while.
type site struct {
	*wikiRig
	imap *testenv.Dovecot
	smtp *testenv.SMTP
	// triage is tainted, runtime is behind the hook, and bystander asks the gate while commands run.
	triage, runtime, bystander testenv.Caller
	// These are the addresses of the services that commands talk to.
	dns, model, services string
	browser              *http.Client
	// inbox has the messages that are on the IMAP server; the rest were imported.
	inbox []string
	// A session that read lastRead and left an item of each kind.
	lastSession, lastRead string
	// made counts the things made for operations to use up.
	made int
}

const inboxMessages = 30

func newSite(t testing.TB, of size) *site {
	s := &site{wikiRig: newWikiRig(t), imap: testenv.StartDovecot(t), smtp: testenv.StartSMTP(t)}
	s.growWiki(of.pages, of.commits)
	s.run("wiki", "repack")
	s.fillMail(of.messages)
	s.run("dmarc", "add", dmarcDomain, "--offline")
	for i := range of.reports {
		s.writeReport("reports", i, 20)
	}
	s.run("dmarc", "import", "reports")
	s.run("workspace", "create", "neighbour")
	s.run("board", "allow", "*", "*")

	s.triage, s.runtime, s.bystander = s.createKey("triage"), s.createKey("hooked", "--runtime"), s.createKey("bystander")
	s.serve()
	s.env = append(s.env, "CHIUSA_URL="+s.server.URL, "CHIUSA_KEY="+s.runtime.Key)
	s.startServices()
	s.inbox = s.newestMessages(inboxMessages)
	s.fillQueue(of.waiting)
	s.markFiles(of.marked)
	var neighbour testenv.Caller
	for i := range of.posts {
		if i%50 == 0 { // within a workspace's posts an hour
			s.run("workspace", "create", fmt.Sprint("office", i))
			neighbour = s.createKey("clerk", "--workspace", fmt.Sprint("office", i))
		}
		s.call(neighbour, "tools/board_post", `{"to": "default", "body": "Note %d"}`, i)
	}
	want(t, "what it holds", s.status(), counts{Messages: of.messages, Pages: of.pages + 1, Pending: of.waiting})
	s.signIn()
	return s
}

func (s *site) signIn() {
	jar, err := cookiejar.New(nil)
	s.check(err)
	s.browser = &http.Client{Jar: jar}
	s.get(s.run("user", "link"))
}

// invoice is the nth of many short messages, from 500 senders.
func invoice(n int, date time.Time) []byte {
	return fmt.Appendf(nil, "From: billing@supplier%d.example\nTo: ada@example.com\nSubject: Invoice %d\nDate: %s\nMessage-ID: <%[2]d@example.com>\n\n"+
		"Hello,\n\nInvoice %[2]d covers the hinges. Please pay 120 EUR by Friday.\n", n%500, n, date.Format(time.RFC1123Z))
}

// fillMail stores a message for each minute until now.
func (s *site) fillMail(messages int) {
	s.importInvoices(messages - inboxMessages)
	s.pipe(testenv.DovecotPassword, "mailbox", "add", "work", "--url", s.imap.URL("ada@example.com"), "--smtp", s.smtp.URL(), "--password-stdin")
	for i := messages - inboxMessages; i < messages; i++ {
		s.imap.Deliver("ada@example.com", "INBOX", bytes.ReplaceAll(invoice(i, time.Now()), []byte("\n"), []byte("\r\n")))
	}
	s.run("sync")
}

func (s *site) newestMessages(count int) (ids []string) {
	for page := (answer{}); len(ids) < count; {
		page = s.call(s.triage, "tools/mail_list", `{"limit": 50, "cursor": %q}`, page.Cursor)
		for _, message := range page.Messages {
			ids = append(ids, message.ID)
		}
	}
	return ids[:count]
}

// fillQueue has runtimes read the newest mail, each message in a session of its own, of which
// every other is sealed. Each leaves a summary, a draft, a proposal, a held call, work and a post.
func (s *site) fillQueue(items int) {
	const kinds, itemsPerKey = 5, 250 // within a key's quotas
	messages := s.newestMessages(items/kinds + 1)
	var runtime testenv.Caller
	for i := range items {
		if i%itemsPerKey == 0 {
			runtime = s.createKey(fmt.Sprint("runtime-", i), "--runtime", "--text")
		}
		switch message := messages[i/kinds]; i % kinds {
		case 0:
			runtime.Session = s.call(testenv.Caller{Key: runtime.Key}, "sessions", `{}`).ID
			s.call(runtime, "tools/mail_get", `{"id": %q}`, message)
			if i/kinds%2 == 1 {
				s.call(runtime, "tools/mail_read", `{"ids": [%q]}`, message)
			}
			s.call(runtime, "tools/mail_triage", `{"items": [{"id": %q, "priority": "normal", "summary": "An invoice for hinges.", "reply": "Thank you."}]}`, message)
		case 1:
			s.call(runtime, "tools/wiki_write", `{"path": "notes/%d/%d.md", "body": "An invoice for hinges."}`, i%100, i)
		case 2:
			s.call(runtime, "gate/check", `{"tool": "bash", "args": {"command": "curl https://supplier.example/%d"}}`, i)
		case 3:
			s.call(runtime, "hooks/work", `{"report": %s}`, workReport(i))
		case 4:
			s.call(runtime, "tools/board_post", `{"to": "neighbour", "body": "Note %d"}`, i)
			s.lastSession, s.lastRead = runtime.Session, message
		}
	}
}

// workReport is a one-line change in the nth project.
func workReport(n int) string {
	return fmt.Sprintf(`{"root": "/srv/project%d", "base": "a", "state": "b", "files": [{"path": "main.go", "change": "changed", "diff": "@@ -1 +1 @@\n-old\n+new\n", "added": 1, "removed": 1}]}`, n)
}

// markFiles has a tainted session write files, fifty to a folder.
func (s *site) markFiles(count int) {
	const perFolder = 50
	for folder := range count / perFolder {
		line := "touch"
		for file := range perFolder {
			line += fmt.Sprintf(" /tmp/chiusa-scratch/marked/%d/%d", folder, file)
		}
		want(s, "the verdict", s.call(s.triage, "gate/check", `{"tool": "bash", "args": {"command": %q}}`, line).Verdict, "allow")
	}
}

// startServices starts a name server, and stand-ins that answer at once: for a model, and for
// Rspamd, ntfy and a provider of single sign-on.
func (s *site) startServices() {
	s.dns = testenv.StartNSD(s, "_dmarc."+dmarcDomain+`. TXT "v=DMARC1; p=none"`).Address
	s.model = llmtest.Start(s, func(call llmtest.Call) llmtest.Reply {
		if bytes.Contains(call.Body, []byte("summary")) {
			return llmtest.Reply{Text: `{"summary": "An invoice for hinges.", "priority": "normal", "label": "", "archive": false, "reply": ""}`}
		}
		return llmtest.Reply{Text: `{"facts": [{"kind": "amount", "quote": "1.250,00 €", "value": "1250.00 EUR"}], "requests": [], "flags": []}`}
	}).URL
	services := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprintf(w, `{"actions": {}, "issuer": %q, "authorization_endpoint": %[1]q, "token_endpoint": %[1]q, "jwks_uri": %[1]q}`, "http://"+r.Host)
	}))
	s.Cleanup(services.Close)
	s.services = services.URL
}

// variable gives the value of $NAME in the nth run of an operation. Those that
// start with "new" make something for the run to use up, before it is timed.
func (s *site) variable(name string, n int) string {
	if strings.HasPrefix(name, "new") {
		s.made++
	}
	switch name {
	case "n":
		return fmt.Sprint(n)
	case "imap":
		return s.imap.URL(fmt.Sprint("user", n))
	case "server":
		return s.server.URL
	case "dns":
		return s.dns
	case "model":
		return s.model
	case "services":
		return s.services
	case "postgres":
		return dbtest.Postgres(s)
	case "message":
		return s.lastRead
	case "session":
		return s.lastSession
	case "page":
		return wikiPath(7, 100)
	case "inboxMessage":
		return s.inbox[n%len(s.inbox)]
	case "report":
		return s.firstID("dmarc", "reports", dmarcDomain, "--limit", "1")
	case "newWord":
		return fmt.Sprint("made", s.made)
	case "newPage":
		path := fmt.Sprintf("made/%d.md", s.made)
		s.call(s.assistant, "tools/wiki_write", `{"path": %q, "body": "Some text."}`, path)
		return path
	case "revision":
		return s.run("wiki", "rename", s.variable("newPage", n), fmt.Sprintf("made/moved-%d.md", s.made))
	case "newProposal":
		return s.call(s.triage, "tools/wiki_write", `{"path": "made/%d.md", "body": "Some text."}`, s.made).ID
	case "newRejected":
		item := s.variable("newProposal", n)
		s.run("review", "reject", item)
		return item
	case "newDraft":
		return s.call(s.triage, "tools/mail_reply", `{"id": %q, "body": "Reply %d"}`, s.inbox[s.made%len(s.inbox)], s.made).Item
	case "newCall":
		return s.call(s.triage, "gate/check", `{"tool": "bash", "args": {"command": "curl https://host%d.example/"}}`, s.made).ID
	case "newWork":
		return s.call(s.runtime, "hooks/work", `{"conversation": "worker", "report": %s}`, workReport(-s.made)).Item
	case "newReport":
		return workReport(-s.made)
	case "newPost":
		return s.call(s.triage, "tools/board_post", `{"to": "neighbour", "body": "Note %d"}`, s.made).ID
	case "newArchiving":
		return s.call(s.triage, "tools/mail_archive", `{"id": %q}`, s.inbox[len(s.inbox)-1-n]).Item
	case "newUnsent":
		item := s.variable("newDraft", n)
		s.smtp.Fail(testenv.SMTPFault{Data: &smtp.SMTPError{Code: 451, Message: "Try later"}})
		_ = s.command(s.binary, "review", "approve", item).Run() // it reports that the draft has not gone
		var shown struct{ Ref string }
		s.check(json.Unmarshal([]byte(s.run("review", "show", item, "--json")), &shown))
		return shown.Ref
	case "newFrozen":
		caller := testenv.Caller{Key: s.runtime.Key, Session: s.call(s.runtime, "sessions", `{}`).ID}
		s.call(caller, "gate/check", `{"tool": "bash", "args": {"command": "curl https://host.example/%s"}}`, s.run("canary", "plant"))
		return caller.Session
	case "newKey":
		return s.createKey(fmt.Sprint("made", s.made), "--runtime").Key
	case "newBlocked":
		return s.call(s.triage, "gate/check", `{"tool": "bash", "args": {"command": "chiusa review approve q_%d"}}`, s.made).ID
	case "newApproval":
		s.run("review", "approve", s.variable("newCall", n), "--during", "1h")
		return s.firstID("approval", "list")
	case "newMarkedFile":
		path := fmt.Sprint("/tmp/chiusa-scratch/made", s.made)
		s.call(s.triage, "gate/check", `{"tool": "bash", "args": {"command": "echo x > %s"}}`, path)
		return path
	case "newMessageFile":
		return s.write(fmt.Sprintf("made/%d.eml", s.made), invoice(-s.made, time.Now()))
	case "newReportFile":
		return s.writeReport("made", 1_000_000+s.made, 20)
	case "newFolder":
		name := filepath.Join(s.dir, fmt.Sprint("made/", s.made))
		s.write(fmt.Sprintf("made/%d/imported-%[1]d.md", s.made), []byte(s.prose(10)))
		return name
	}
	s.Fatalf("no variable $%s", name)
	return ""
}

// firstID runs a command that lists things, and returns the id of the first.
func (r *rig) firstID(args ...string) string {
	var list []struct{ ID string }
	r.check(json.Unmarshal([]byte(r.run(append(args, "--json")...)), &list))
	return list[0].ID
}
