package extractor

import (
	"errors"
	"slices"
	"strings"

	"chiusa/extractor/facts"
	"chiusa/extractor/plaintext"
	"chiusa/extractor/rfc822"
	"chiusa/internal/content"
)

// A reader builds the Result of one message. It runs only inside a worker.
type reader struct {
	Result
	depth depth
	body  body
	// hidden collects the text that a person would not see.
	hidden []string
	// What the attachments turned out to hold.
	event       *facts.Event
	invites     bool
	holdsReport bool
}

func extract(j job, lookup lookupFunc) Result {
	r := reader{depth: j.depth}
	r.Card = Card{Version: Version, Date: j.Received, Kind: KindPersonal, Auth: Auth{DKIM: DKIMUnchecked}}
	message := &rfc822.Message{}
	if j.depth == readHeaders {
		message.Part = &rfc822.Part{Header: rfc822.ParseHeader(j.Raw)}
	} else {
		message = rfc822.Parse(j.Raw)
	}
	r.readHeaders(message.Header)
	r.Card.Auth.Provider = providerResults(message.Header, j.AuthServID)
	if j.verify {
		r.verifyDKIM(j.Raw, message.Header, lookup)
	}
	switch {
	case len(message.Header) == 0 && message.Exceeded == nil:
		r.Card.markUnreadable(CauseNotMail)
	case j.depth != readHeaders:
		r.readBody(message.Part)
	}
	switch {
	case errors.Is(message.Exceeded, rfc822.ErrTooDeep):
		r.Card.markUnreadable(CauseTooDeep)
	case errors.Is(message.Exceeded, rfc822.ErrTooManyParts):
		r.Card.markUnreadable(CauseTooManyParts)
	}
	r.Repairs = message.Repairs
	r.classify(message.Part)
	r.flagReplyTo()
	r.Hidden = plaintext.Cut(strings.Join(r.hidden, "\n"), maxHidden)
	if j.depth != readHeaders {
		r.summarize()
		r.flagContent()
	}
	return r.Result
}

// clean removes invisible characters from s, and notes what they were hiding.
func (r *reader) clean(s string) string {
	s, smuggled := plaintext.Clean(s)
	if smuggled.Text != "" {
		r.hidden = append(r.hidden, smuggled.Text)
	}
	if smuggled.Text != "" || smuggled.Disguised {
		r.Card.AddFlag(Flag{Name: FlagHiddenText, Severity: content.Medium})
	}
	return s
}

// summarize fills in the facts, request, invoice and event.
func (r *reader) summarize() {
	summary := facts.Find(facts.Message{
		Subject: r.Card.Subject, Text: r.CardText(), Attachments: r.AttachmentTexts,
		Date: r.Card.Date, Bulk: r.Card.Kind == KindList,
	})
	// A quote may run across the join of two sections, and so not be in the text.
	summary.Facts = slices.DeleteFunc(summary.Facts, func(f facts.Fact) bool { return !r.quotes(f.Quote) })
	if summary.Request != nil && !r.quotes(summary.Request.Quote) {
		summary.Request = nil
	}
	if r.event != nil {
		summary.Event = r.event
	}
	r.Card.Summary = summary
}

// flagContent runs the content rules over everything that the message says,
// seen or not.
func (r *reader) flagContent() {
	scan := func(text string, hidden bool) {
		if text == "" {
			return
		}
		for _, finding := range content.Scan(text) {
			r.Card.AddFlag(Flag{Name: string(finding.Rule), Severity: finding.Severity, Hidden: hidden})
			if hidden && finding.Severity >= content.Medium {
				r.Card.AddFlag(Flag{Name: FlagHiddenText, Severity: finding.Severity})
			}
		}
	}
	scan(r.Hidden, true)
	fields := []string{r.Card.Subject, r.Card.From.Name}
	for _, a := range r.Card.Attachments {
		fields = append(fields, a.Name)
	}
	scan(strings.Join(fields, "\n\n"), false)
	scan(r.Text, false)
	for _, text := range r.AttachmentTexts {
		scan(text, false)
	}
}
