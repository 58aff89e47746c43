package mailin

import (
	"errors"
	"fmt"
	"reflect"
	"slices"
	"testing"
	"time"

	"github.com/emersion/go-imap/v2"

	"chiusa/internal/test/testenv"
)

func wantState(t *testing.T, s *Store, subject string, want State) {
	t.Helper()
	got := bySubject(t, s, subject).State
	if got.localLabels = nil; !reflect.DeepEqual(got, want) {
		t.Errorf("%s: %+v, want %+v", subject, got, want)
	}
}

func about(subjects ...string) (all [][]byte) {
	for _, subject := range subjects {
		all = append(all, letter(0, subject, "Hello.", "Message-ID: <"+subject+"@example.com>", "Date: "+time.Now().Format(time.RFC1123Z)))
	}
	return all
}

func TestSyncFollowsTheOwner(t *testing.T) {
	t.Parallel()
	server := testenv.StartDovecot(t)
	for user, f := range map[string]*faults{"condstore": {}, "plain": {Answer: rewrite(` CONDSTORE| QRESYNC`, "")}} {
		t.Run(user, func(t *testing.T) {
			s, proxy, owner := newStore(t), startProxy(t, server.Address, f), server.Owner(user)
			m := adasMailbox(proxy.Address)
			m.Account.IMAP.User = user
			must(s.AddMailbox(t.Context(), m))
			server.Deliver(user, "INBOX", about("read", "flag", "reply", "forward", "trash", "junk", "archive", "cross", "expunge")...)
			wantSync(t, s, Tally{Added: 9})

			owner.SetFlags("INBOX", "read", imap.FlagSeen, imap.FlagFlagged, "Paid", imap.FlagForwarded)
			owner.SetFlags("INBOX", "flag", imap.FlagAnswered)
			server.Deliver(user, "Sent", letter(1, "No", "No.", "From: "+ada, "In-Reply-To: <reply@example.com>"),
				letter(2, "Away", "Back soon.", "From: "+ada, "In-Reply-To: <forward@example.com>", "Auto-Submitted: auto-replied"))
			owner.Move("INBOX", "trash", "Trash")
			owner.Move("INBOX", "junk", "Junk")
			owner.Move("INBOX", "archive", "Archive")
			owner.SetFlags("INBOX", "cross", imap.FlagDeleted)
			owner.Expunge("INBOX", "expunge")
			wantSync(t, s, Tally{Added: 2})
			for subject, want := range map[string]State{
				"read":    {Seen: true, Flagged: true, Labels: []string{"Paid"}},
				"flag":    {Handled: true, HandledBy: Answered, Answered: true},
				"reply":   {Handled: true, HandledBy: Answered, Answered: true},
				"forward": {},
				"trash":   {Handled: true, HandledBy: Deleted, Gone: Deleted},
				"junk":    {Handled: true, HandledBy: Junked, Gone: Junked},
				"archive": {Handled: true, HandledBy: Moved, Gone: Moved},
				"cross":   {Handled: true, HandledBy: Deleted, Gone: Deleted},
				"expunge": {Handled: true, HandledBy: Removed, Gone: Removed},
			} {
				wantState(t, s, subject, want)
			}

			wantSubjects(t, s, Filter{Flagged: true, Label: "paid"}, "read")
			wantSubjects(t, s, Filter{Label: "pai_"})
			wantSubjects(t, s, Filter{Unread: true, Unhandled: true}, "forward")

			// The owner changes their mind, but what was marked done stays so.
			must(0, s.MarkHandled(t.Context(), bySubject(t, s, "trash").ID, true))
			owner.SetFlags("INBOX", "read")
			owner.SetFlags("INBOX", "cross")
			owner.Move("Junk", "junk", "INBOX")
			owner.Move("Trash", "trash", "INBOX")
			wantSync(t, s, Tally{Known: 2})
			for _, subject := range []string{"read", "cross", "junk"} {
				wantState(t, s, subject, State{})
			}
			wantState(t, s, "trash", State{Handled: true, HandledBy: Done})

			wantSync(t, s, Tally{})
			before := proxy.Count("FETCH")
			if wantSync(t, s, Tally{}); user == "condstore" && proxy.Count("FETCH") != before {
				t.Error("flags were read although the server says that nothing changed")
			}
			if h := must(s.Mailbox(t.Context(), "home")).Health; h.LastError != "" || proxy.Count(" SELECT ") > 0 {
				t.Errorf("following failed (%s), or opened a folder for writing", h.LastError)
			}
		})
	}
}

func TestWatchFollowsTheOwnerAtOnce(t *testing.T) {
	t.Parallel()
	server, s := testenv.StartDovecot(t), newStore(t)
	s.options.Poll = time.Hour
	must(s.AddMailbox(t.Context(), adasMailbox(server.Address)))
	server.Deliver(ada, "INBOX", about("one", "two")...)
	watch(t, s)
	awaitCount(t, s, 2)
	owner := server.Owner(ada)
	owner.Move("INBOX", "one", "Junk")
	eventually(t, "it is junked", func() bool { return bySubject(t, s, "one").Gone == Junked })
	owner.SetFlags("INBOX", "two", imap.FlagAnswered)
	eventually(t, "it is answered", func() bool { return bySubject(t, s, "two").Answered })
	server.Deliver(ada, "INBOX", about("three")...)
	awaitCount(t, s, 3)
}

func TestFilingFindsMailThatHasMoved(t *testing.T) {
	t.Parallel()
	server, s := testenv.StartDovecot(t), newStore(t)
	must(0, server.Client(ada).Create("Clients", nil).Wait())
	must(s.AddMailbox(t.Context(), adasMailbox(server.Address)))
	server.Deliver(ada, "INBOX", append(about("moved", "deleted"), []byte("Subject: nameless\r\n\r\nNo Message-ID.\r\n"))...)
	wantSync(t, s, Tally{Added: 3})
	owner := server.Owner(ada)
	owner.Move("INBOX", "moved", "Clients")
	owner.Move("INBOX", "nameless", "Clients")
	owner.Expunge("INBOX", "deleted")
	server.Deliver(ada, "Junk", letter(1, "impostor", "x", "Message-ID: <moved@example.com>"), letter(2, "impostor", "x", "Message-ID: <deleted@example.com>"))

	for _, subject := range []string{"moved", "nameless", "deleted"} {
		if err := s.Label(t.Context(), bySubject(t, s, subject).ID, "Paid"); err != nil || !slices.Equal(bySubject(t, s, subject).Labels, []string{"Paid"}) {
			t.Errorf("labelling %s: %v", subject, err)
		}
	}
	if clients, junk := server.Flags(ada, "Clients"), slices.Concat(server.Flags(ada, "Junk")...); !slices.Contains(clients[0], "Paid") ||
		!slices.Contains(clients[1], "Paid") || slices.Contains(junk, "Paid") {
		t.Errorf("Clients has %v, and Junk %v", clients, junk)
	}
	if err := s.Archive(t.Context(), bySubject(t, s, "deleted").ID); !errors.Is(err, ErrGone) {
		t.Errorf("archiving deleted mail: %v", err)
	}
}

// No later sync sees these flags, since the archive is not followed.
func TestArchivingKeepsWhatTheOwnerDidSinceTheLastSync(t *testing.T) {
	t.Parallel()
	server, s := testenv.StartDovecot(t), newStore(t)
	must(s.AddMailbox(t.Context(), adasMailbox(server.Address)))
	server.Deliver(ada, "INBOX", about("starred", "answered")...)
	wantSync(t, s, Tally{Added: 2})
	owner := server.Owner(ada)
	owner.SetFlags("INBOX", "starred", imap.FlagFlagged, "Paid")
	owner.SetFlags("INBOX", "answered", imap.FlagSeen, imap.FlagAnswered)
	for subject, want := range map[string]State{
		"starred":  {Handled: true, HandledBy: Moved, Gone: Moved, Flagged: true, Labels: []string{"Paid"}},
		"answered": {Handled: true, HandledBy: Moved, Gone: Moved, Seen: true, Answered: true},
	} {
		must(0, s.Archive(t.Context(), bySubject(t, s, subject).ID))
		wantState(t, s, subject, want)
	}
}

func TestNewMailNeverStartsAsHandled(t *testing.T) {
	t.Parallel()
	server, s := testenv.StartDovecot(t), newStore(t)
	server.Deliver(ada, "INBOX", about("history")...)
	server.DeliverAt(ada, "Junk", time.Now().AddDate(0, 0, -25), about("rescued")...)
	m := adasMailbox(server.Address)
	must(s.AddMailbox(t.Context(), m))
	server.Owner(ada).Move("Junk", "rescued", "INBOX")
	wantSync(t, s, Tally{Added: 2})
	must(0, s.RemoveMailbox(t.Context(), "home"))
	server.Deliver(ada, "INBOX", about("meanwhile")...)
	m.Name = "again"
	must(s.AddMailbox(t.Context(), m))
	must(s.Sync(t.Context(), "again", nil))
	wantSubjects(t, s, Filter{Unhandled: true}, "meanwhile", "rescued")
}

func TestOneMessageInTwoMailboxes(t *testing.T) {
	t.Parallel()
	server, s := testenv.StartDovecot(t), newStore(t)
	const work = "ada@work.example"
	m := adasMailbox(server.Address)
	must(s.AddMailbox(t.Context(), m))
	m.Name, m.Account.IMAP.User = "work", work
	must(s.AddMailbox(t.Context(), m))
	for _, user := range []string{ada, work} {
		server.Deliver(user, "INBOX", letter(1, "both", "Thursday?", "Delivered-To: "+user), letter(2, "differs", "Pay "+user))
	}
	must(s.Sync(t.Context(), "home", nil))
	must(s.Sync(t.Context(), "work", nil))
	if got := slices.Sorted(slices.Values(subjects(t, s, Filter{Unhandled: true}))); fmt.Sprint(got) != "[both differs differs]" {
		t.Errorf("unhandled: %q", got)
	}
	wantSubjects(t, s, Filter{Query: "Thursday"}, "both")
	wantSubjects(t, s, Filter{Query: "Thursday", Mailbox: "work"}, "both")
	server.Owner(work).SetFlags("INBOX", "both", imap.FlagAnswered)
	must(s.Sync(t.Context(), "work", nil))
	wantState(t, s, "both", State{Handled: true, HandledBy: Answered, Answered: true})
}

func TestABurstIsVerifiedAndAMigrationIsNot(t *testing.T) {
	testenv.Slow(t)
	t.Parallel()
	server, s := testenv.StartDovecot(t), newStore(t)
	must(s.AddMailbox(t.Context(), adasMailbox(server.Address)))
	server.Deliver(ada, "INBOX", about("invoice")[0], letter(0, "migrated", "x"))
	server.Deliver(ada, "INBOX", letters(1, liveMost)...)
	wantSync(t, s, Tally{Added: liveMost + 2})
	if invoice, migrated := bySubject(t, s, "invoice"), bySubject(t, s, "migrated"); invoice.Arrival != Live || migrated.Arrival != Backfill {
		t.Errorf("the invoice is %s, and the migrated message %s", invoice.Arrival, migrated.Arrival)
	}
}
