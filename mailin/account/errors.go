package account

import (
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/emersion/go-imap/v2"
)

var (
	// ErrSignIn means that the credentials were refused. Trying again soon
	// will not help, and may lock the account.
	ErrSignIn = errors.New("sign-in refused")
	// ErrDisconnected means that the connection is lost. Another may do better.
	ErrDisconnected = errors.New("the connection was lost")
	// ErrRefused means that the server said no to a command.
	ErrRefused = errors.New("the server refused")
	// ErrNoSMTP means that the account cannot send.
	ErrNoSMTP = errors.New("the mailbox has no SMTP server; add it again with --smtp URL")
	// ErrNoFolder means that the server has no folder of that name or use.
	ErrNoFolder = errors.New("no such folder")
	// ErrMoved means that a message is no longer where it was fetched from.
	ErrMoved = errors.New("the message is no longer where it was on the server")
)

// Throttled is the server asking us to slow down.
type Throttled struct {
	Words string
	// Wait is the pause that it asked for, if it named one.
	Wait time.Duration
}

func (t *Throttled) Error() string { return fmt.Sprintf("the server asks for a pause (%q)", t.Words) }

// explain sorts a failed command's error into one of ours.
func (s *Session) explain(doing string, err error) error {
	if err == nil {
		return nil
	}
	refusal, ok := errors.AsType[*imap.Error](err)
	if ok {
		words := s.account.redact(refusal.Text)
		if throttled := asThrottled(refusal.Code, words); throttled != nil {
			return throttled
		}
		if refusal.Type != imap.StatusResponseTypeBye {
			return fmt.Errorf("%s: %w: %q", doing, ErrRefused, words)
		}
	}
	_ = s.client.Close()
	if s.conn.silent.Load() {
		return fmt.Errorf("%s: %w: %s stopped answering", doing, ErrDisconnected, s.account.IMAP.address())
	}
	return fmt.Errorf("%s: %w: %s", doing, ErrDisconnected, s.account.redact(err.Error()))
}

func asThrottled(code imap.ResponseCode, words string) *Throttled {
	lower := strings.ToLower(words)
	throttled := code == "THROTTLED" || code == imap.ResponseCodeLimit
	for _, sign := range []string{"throttl", "bandwidth", "rate limit", "too many", "maximum number of connections"} {
		throttled = throttled || strings.Contains(lower, sign)
	}
	if !throttled {
		return nil
	}
	// Microsoft: "Suggested Backoff Time: 299961 milliseconds".
	_, suggestion, _ := strings.Cut(lower, "backoff time: ")
	digits, _, _ := strings.Cut(suggestion, " ")
	milliseconds, _ := strconv.ParseUint(digits, 10, 32)
	return &Throttled{Words: words, Wait: min(time.Duration(milliseconds)*time.Millisecond, time.Hour)}
}

// redact makes a server's words fit to show: some quote the command back.
func (a Account) redact(words string) string {
	if len(a.Password) >= 4 {
		escaped := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(a.Password)
		words = strings.NewReplacer(escaped, "[password]", a.Password, "[password]").Replace(words)
	}
	return printable(words)
}

func printable(words string) string {
	const limit = 300
	if len(words) > limit {
		words = words[:limit] + "…"
	}
	return strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, words)
}
