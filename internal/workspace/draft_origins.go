package workspace

import (
	"context"
	"errors"
	"slices"
	"strings"

	"chiusa/extractor"
	"chiusa/internal/db"
	"chiusa/internal/outbox"
	"chiusa/internal/provenance"
	"chiusa/internal/session"
	"chiusa/mailin"
)

// A draft is compared with at most this many messages and as many pages, and
// this much text. A key's own session may have read any amount.
const (
	comparedReads = 256
	comparedBytes = 8 << 20
)

// highlight marks what in the draft came from the session's other reading. It
// is done now because the session reads on while the draft waits.
func (a *Agent) highlight(ctx context.Context, d *outbox.Draft, parent *wholeMessage) error {
	var thread []string
	if parent != nil {
		thread = append(thread, parent.text)
	}
	read, err := a.reading(ctx, a.w.db)
	if err != nil {
		return err
	}
	var readings []outbox.Reading
	budget := comparedBytes
	spent := func() bool {
		read.partial = read.partial || budget < 0
		return budget < 0
	}
	for _, ref := range read.pages {
		if spent() {
			break
		}
		page, err := a.w.wiki.Load(ctx, a.w.db, ref)
		if err != nil {
			read.partial = true // a page that is withheld must not cost the draft
			continue
		}
		budget -= len(page.Body)
		readings = append(readings, outbox.Reading{Origin: outbox.FromWiki, Ref: page.Path, Text: page.Path + "\n" + page.Body})
	}
	for _, source := range read.sources {
		channel, id := provenance.Source(source).Split()
		if channel != provenance.Mail || id == d.Message {
			continue
		}
		if spent() {
			break
		}
		other, err := a.w.wholeMessage(ctx, id)
		budget -= len(other.text)
		switch {
		case errors.Is(err, mailin.ErrNoMessage):
			read.partial = true
		case err != nil:
			return err
		case parent != nil && other.knownTo(*parent):
			thread = append(thread, other.text)
		default:
			readings = append(readings, outbox.Reading{Origin: outbox.FromMail, Ref: id, Text: other.text})
		}
	}
	d.Pieces, d.Unchecked = outbox.Highlight(d.Body, thread, readings), read.partial
	return nil
}

// reading is what a model may hold.
type reading struct {
	// contexts are its own session and those whose history that took on.
	contexts []string
	// sources and pages are the latest outside sources and page revisions of them.
	sources, pages []string
	// partial says that there is more.
	partial bool
}

func (a *Agent) reading(ctx context.Context, q db.Querier) (reading, error) {
	// A runtime's call with no session may come from any of its contexts.
	r := reading{contexts: slices.Clone(a.contexts()), partial: a.key.Runtime && slices.Contains(a.sessions, a.key.Session)}
	for i := 0; i < len(r.contexts); i++ {
		if len(r.sources) >= comparedReads || len(r.pages) >= comparedReads || i >= session.Recent {
			r.partial = true
			break
		}
		var inherited []string
		for kind, into := range map[session.Kind]*[]string{session.OutsideSource: &r.sources, session.PageRevision: &r.pages, session.Context: &inherited} {
			refs, err := session.Latest(ctx, q, r.contexts[i], kind, comparedReads)
			if err != nil {
				return reading{}, err
			}
			r.partial = r.partial || len(refs) == comparedReads
			*into = append(*into, refs...)
		}
		for _, ref := range inherited {
			if id := strings.TrimPrefix(ref, session.ContextRef("")); !slices.Contains(r.contexts, id) {
				r.contexts = append(r.contexts, id)
			}
		}
	}
	return r, nil
}

// knownTo reports whether the sender of parent has seen m. Being in the thread
// is not enough: anyone can name a thread in References.
func (m wholeMessage) knownTo(parent wholeMessage) bool {
	parties := slices.Concat([]extractor.Address{m.Card.From}, m.Headers.To, m.Headers.Cc)
	return m.ID == parent.ID || m.Thread == parent.Thread &&
		slices.ContainsFunc(parties, func(a extractor.Address) bool { return a.Address == parent.Card.From.Address })
}
