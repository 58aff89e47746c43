package outbox

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/emersion/go-smtp"
)

// lastAnswerGrace lets a send in progress finish when chiusa shuts down.
const lastAnswerGrace = 5 * time.Second

// Fate is what is known of a message whose submission failed.
type Fate uint8

// The fates. The zero one never leads to a second copy.
const (
	MaybeSent Fate = iota // the server had the whole message and gave no answer
	TryLater              // it was not sent, and may be later
	Refused               // it was not sent, and will not be as it is
)

// A SendError is a failed submission. Its words may be the server's, which are
// outside text.
type SendError struct {
	Fate Fate
	Err  error
}

func (e *SendError) Error() string {
	words := e.Err.Error()
	if reply, ok := errors.AsType[*smtp.SMTPError](e.Err); ok {
		words = fmt.Sprintf("the server said: %d %s", reply.Code, reply.Message)
	}
	return fmt.Sprintf("%.500s", oneLine(words))
}

func (e *SendError) Unwrap() error { return e.Err }

// notSent classes a failure from before the end of the message was written.
func notSent(err error) *SendError {
	if classed, ok := errors.AsType[*SendError](err); ok {
		return classed
	}
	if reply, ok := errors.AsType[*smtp.SMTPError](err); ok && reply.Code/100 == 5 {
		return &SendError{Refused, err}
	}
	return &SendError{TryLater, err}
}

// A Dialer connects and signs in to a submission server. It may return a
// *SendError to say that trying later is of no use.
type Dialer func(context.Context) (*smtp.Client, error)

// Submit hands raw to the server for all of to, or for none. It calls commit,
// if not nil, once the server has accepted the recipients and before any of the
// message is written; an error from it abandons the attempt.
func Submit(ctx context.Context, dial Dialer, from string, to []string, raw []byte, commit func() error) *SendError {
	from, err := canonicalSender(from)
	if err != nil {
		return &SendError{Refused, err}
	}
	client, err := dial(ctx)
	if err != nil {
		return notSent(err)
	}
	// Close and never Quit after a failure: any command would first end the
	// message that is being written, and so send a part of it.
	defer client.Close()
	var committed atomic.Bool
	defer context.AfterFunc(ctx, func() {
		if committed.Load() {
			time.Sleep(lastAnswerGrace)
		}
		client.Close()
	})()

	international := !isASCII(from) || slices.ContainsFunc(to, func(a string) bool { return !isASCII(a) })
	if err := client.Noop(); err != nil { // so that a failed greeting is not taken for a missing extension
		return notSent(err)
	}
	if offered, _ := client.Extension("SMTPUTF8"); international && !offered {
		return &SendError{Refused, errors.New("an address has non-ASCII letters, and the server does not offer SMTPUTF8")}
	}
	if err := client.Mail(from, &smtp.MailOptions{UTF8: international, Size: int64(len(raw))}); err != nil {
		return notSent(err)
	}
	for _, address := range to {
		if err := client.Rcpt(address, nil); err != nil {
			return notSent(err)
		}
	}
	committed.Store(true)
	if commit != nil {
		if err := commit(); err != nil {
			return notSent(err)
		}
	}
	data, err := client.Data()
	if err != nil {
		return notSent(err)
	}
	if _, err := data.Write(raw); err != nil {
		return notSent(err)
	}
	if err := data.Close(); err != nil {
		if reply, ok := errors.AsType[*smtp.SMTPError](err); ok && reply.Code >= 400 {
			return notSent(err)
		}
		return &SendError{MaybeSent, err}
	}
	// RFC 5321 §4.1.1.10. The message is sent whatever the answer, and is yet to be recorded.
	client.CommandTimeout = time.Second
	_ = client.Quit()
	return nil
}
