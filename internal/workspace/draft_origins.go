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
)

// comparedReads is how many messages, and how many pages, of each session a
// draft is compared with. A key's own session may have read any number.
const comparedReads = 256

// highlight marks what in the draft came from the session's other reading. It
// is done now because the session reads on while the draft waits.
func (a *Agent) highlight(ctx context.Context, d *outbox.Draft, parent *storedMail) error {
	var thread []string
	if parent != nil {
		thread = append(thread, parent.allText())
	}
	sources, pages, whole, err := a.reading(ctx, a.w.db)
	if err != nil {
		return err
	}
	var readings []outbox.Reading
	for _, ref := range pages {
		page, err := a.w.pageRead(ctx, a.w.db, ref)
		if err != nil {
			whole = false // a page that is withheld must not cost the draft
			continue
		}
		readings = append(readings, outbox.Reading{Origin: outbox.FromWiki, Ref: page.path, Text: page.path + "\n" + page.body})
	}
	for _, source := range sources {
		channel, id := provenance.Source(source).Split()
		if channel != provenance.Mail || id == d.Message {
			continue
		}
		switch other, err := a.w.storedMail(ctx, id); {
		case errors.Is(err, db.ErrNotFound):
			whole = false
		case err != nil:
			return err
		case parent != nil && other.knownTo(*parent):
			thread = append(thread, other.allText())
		default:
			readings = append(readings, outbox.Reading{Origin: outbox.FromMail, Ref: id, Text: other.allText()})
		}
	}
	d.Pieces, d.Unchecked = outbox.Highlight(d.Body, thread, readings), !whole
	return nil
}

// reading returns the latest outside sources and page revisions that the model
// may hold, and whether those are all.
func (a *Agent) reading(ctx context.Context, q db.Querier) (sources, pages []string, whole bool, err error) {
	// A runtime's call with no session may come from any of its contexts.
	whole = !a.key.Runtime || !slices.Contains(a.sessions, a.key.Session)
	contexts := slices.Clone(a.contexts())
	for i := 0; i < len(contexts); i++ {
		if len(sources) >= comparedReads || len(pages) >= comparedReads || i >= session.Recent {
			return sources, pages, false, nil
		}
		var inherited []string
		for kind, into := range map[session.Kind]*[]string{session.OutsideSource: &sources, session.PageRevision: &pages, session.Context: &inherited} {
			refs, err := session.Latest(ctx, q, contexts[i], kind, comparedReads)
			if err != nil {
				return nil, nil, false, err
			}
			whole = whole && len(refs) < comparedReads
			*into = append(*into, refs...)
		}
		for _, ref := range inherited {
			if id := strings.TrimPrefix(ref, session.ContextRef("")); !slices.Contains(contexts, id) {
				contexts = append(contexts, id)
			}
		}
	}
	return sources, pages, whole, nil
}

// knownTo reports whether the sender of parent has seen m. Being in the thread
// is not enough: anyone can name a thread in References.
func (m storedMail) knownTo(parent storedMail) bool {
	parties := slices.Concat([]extractor.Address{m.Card.From}, m.Headers.To, m.Headers.Cc)
	return m.ID == parent.ID || m.Card.Thread != "" && m.Card.Thread == parent.Card.Thread &&
		slices.ContainsFunc(parties, func(a extractor.Address) bool { return a.Address == parent.Card.From.Address })
}

// allText returns everything of the message that an agent could have been shown.
func (m storedMail) allText() string {
	parts := []string{m.Card.From.Name, m.Card.From.Address, m.Card.Subject, m.Text}
	for _, to := range slices.Concat(m.Headers.To, m.Headers.Cc) {
		parts = append(parts, to.Name, to.Address)
	}
	for _, attachment := range m.Card.Attachments {
		parts = append(parts, attachment.Name)
	}
	return strings.Join(append(parts, m.AttachmentTexts...), "\n")
}
