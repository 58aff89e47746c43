package web

import (
	"cmp"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"chiusa/extractor"
	"chiusa/internal/content"
	"chiusa/internal/outbox"
	"chiusa/internal/provenance"
	"chiusa/internal/review"
	"chiusa/internal/web/ui"
	"chiusa/internal/workspace"
	"chiusa/wikistore"
)

// openedItem is an item with all that is shown around it.
type openedItem struct {
	workspace.ItemView
	steps
	filter review.Filter
	// Mail is the message behind it, unless there is none or it was forgotten.
	Mail *workspace.MessageView
	// PageLevel is that of the page which a proposal would replace.
	PageLevel provenance.Level
	Editing   bool
	returnedForm
}

func openItem(r *request, id string) (item openedItem, err error) {
	if item.ItemView, err = r.person.Item(r.ctx, id); err != nil {
		return item, err
	}
	if p := item.Proposal; p != nil && item.State == review.Pending && p.Current != wikistore.Absent {
		latest, err := r.person.WikiLog(r.ctx, wikistore.LogFilter{Path: p.Path, Limit: 1})
		if err != nil {
			return item, err
		}
		for _, revision := range latest {
			item.PageLevel = revision.Provenance.Level
		}
	}
	if item.Message == "" {
		return item, nil
	}
	switch mail, err := r.person.ReadMessage(r.ctx, item.Message); {
	case err == nil:
		item.Mail = &mail
	case statusOf(err) != http.StatusNotFound:
		return item, err
	}
	return item, nil
}

// needsCare reports whether an item should be ticked only on purpose in a bulk approval.
func (item openedItem) needsCare() bool {
	flagged := item.Mail != nil && slices.ContainsFunc(item.Mail.Card.Flags, func(f extractor.Flag) bool { return f.Severity >= content.Medium })
	return flagged || item.Risk >= review.Serious || item.PageLevel > provenance.Observed
}

// needsChoice reports whether an item cannot be approved with the default choices.
func (item openedItem) needsChoice() bool {
	return item.Stale != "" || item.Draft != nil && (len(item.Draft.To) == 0 || item.Draft.State == outbox.Unknown)
}

func (item openedItem) href(action string, pairs ...string) string {
	return queueHref(item.filter, item.ID+action, pairs...)
}

func approve(r *request) error {
	approval := workspace.Approval{Digest: r.form("digest")}
	err := errors.Join(readProposalChoice(r, &approval.Proposal), readDraftChoice(r, &approval.Draft), readCallChoice(r, &approval.Call))
	var outcome string
	if err == nil {
		outcome, err = r.person.Approve(r.ctx, r.Param("id"), approval)
	}
	if err != nil && r.form("edited") != "" {
		return showQueue(r, r.Param("id"), err) // with their text, which a redirect would lose
	}
	if err != nil {
		return r.redirect(queueHref(queueFilter(r), r.Param("id")), ui.Flash{Tone: ui.Danger, Text: r.explain(err)})
	}
	return r.done(localPath(r.form("then")), "%s", cmp.Or(outcome, "Approved"))
}

func reject(r *request) error {
	id := r.Param("id")
	if err := r.person.Reject(r.ctx, id, ""); err != nil {
		return err
	}
	return r.redirect(localPath(r.form("then")), ui.Flash{Tone: ui.Good, Text: "Rejected. Its text is kept.", Undo: queueHref(queueFilter(r), id+"/reopen")})
}

func reopen(r *request) error {
	if err := r.person.Reopen(r.ctx, r.Param("id")); err != nil {
		return err
	}
	return r.done(queueHref(queueFilter(r), r.Param("id")), "It waits again")
}

// showTogether shows the whole of the chosen items, or else of the first few,
// on one page. Only what was shown there can be approved in bulk.
func showTogether(r *request) error {
	const sitting = 20
	ids := r.QueryParams()["id"]
	if len(ids) == 0 {
		list, err := listQueue(r)
		if err != nil {
			return err
		}
		for _, item := range list.Items {
			if !isRisky(item) && len(ids) < sitting {
				ids = append(ids, item.ID)
			}
		}
	}
	var items []openedItem
	var left int
	for _, id := range first(ids) {
		switch item, err := openItem(r, id); {
		case err != nil:
			return err
		case item.State != review.Pending:
		case isRisky(item.Item) || item.needsChoice():
			left++
		default:
			items = append(items, item)
		}
	}
	if len(items)+left == 0 {
		return r.Redirect(http.StatusSeeOther, "/queue")
	}
	return r.render(togetherPage(queueFilter(r), items, left))
}

func shownItems(r *request) (shown []workspace.Shown) {
	for _, value := range r.fields("item") {
		id, digest, _ := strings.Cut(value, " ")
		shown = append(shown, workspace.Shown{ID: id, Digest: digest})
	}
	return shown
}

func approveTogether(r *request) error {
	approved, err := r.person.ApproveAll(r.ctx, shownItems(r))
	return reportTogether(r, "Approved", approved, err)
}

func rejectTogether(r *request) error {
	var rejected int
	var failures error
	for _, shown := range shownItems(r) {
		err := r.person.Reject(r.ctx, shown.ID, "")
		if failures = errors.Join(failures, err); err == nil {
			rejected++
		}
	}
	return reportTogether(r, "Rejected", rejected, failures)
}

func reportTogether(r *request, verb string, count int, failures error) error {
	flash := ui.Flash{Tone: ui.Good, Text: verb + " " + ui.Plural(count, "item") + "."}
	if failures != nil {
		flash.Tone, flash.Text = ui.Warn, flash.Text+" "+r.explain(failures)
	}
	return r.redirect(queueHref(queueFilter(r), ""), flash)
}

func showDecided(r *request) error {
	const latest = 200
	items, err := r.person.Decided(r.ctx, time.Time{}, latest)
	if err != nil {
		return err
	}
	return r.render(decidedPage(items))
}

func queueTabs(current string) []ui.Link {
	return markCurrent([]ui.Link{
		{Label: "Waiting", Href: "/queue"}, {Label: "Decided", Href: "/queue/decided"}, {Label: "Outbox", Href: "/queue/outbox"},
	}, current)
}
