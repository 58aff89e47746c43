package extractor

import (
	"strings"

	"chiusa/extractor/htmltext"
	"chiusa/extractor/plaintext"
	"chiusa/extractor/quoting"
	"chiusa/extractor/rfc822"
	"chiusa/internal/content"
)

// maxPreheader is the longest hidden opening, in bytes, that passes for a preview line.
const maxPreheader = 300

// A view is what a mail client shows of one message, the outer or an attached one.
type view struct {
	texts []string
	size  int
	// enclosed are the messages shown inside this one.
	enclosed []enclosure
	// attached says that the message is itself an attachment, so its own files
	// are not listed on the card.
	attached bool
}

type enclosure struct{ header, text string }

func (v *view) text() string { return strings.Join(v.texts, "\n\n") }

func (r *reader) readBody(root *rfc822.Part) {
	var v view
	r.show(&v, root, true)
	r.Text = v.text()
	layout := quoting.Split(r.Text, r.Card.Subject, r.Headers.InReplyTo != "")
	if r.Sections = layout.Sections; layout.Forward && (layout.From != "" || r.Card.Forward == nil) {
		r.Card.Forward = &Forward{UnverifiedFrom: r.claimedSender(layout.From)}
	}
	r.appendEnclosed(v.enclosed)
	if len(r.Sections) > maxSections {
		r.Sections = append(r.Sections[:maxSections-1], Section{Kind: SectionQuoted, Start: r.Sections[maxSections-1].Start, End: len(r.Text)})
	}
	if strings.HasPrefix(r.Text, "-----BEGIN PGP MESSAGE") || root.Type == "multipart/encrypted" ||
		strings.HasSuffix(root.Type, "pkcs7-mime") && root.Params.Get("smime-type") != "signed-data" {
		r.Card.markUnreadable(CauseEncrypted)
	}
	r.findLinks(r.Text)
}

func (r *reader) appendEnclosed(messages []enclosure) {
	pieces, end := []string{r.Text}, len(r.Text)
	add := func(kind SectionKind, text string) {
		if text != "" && end > 0 {
			text = "\n\n" + text
		}
		if text = r.fit(text, maxText-end); text != "" {
			r.Sections = append(r.Sections, Section{Kind: kind, Start: end, End: end + len(text)})
			pieces, end = append(pieces, text), end+len(text)
		}
	}
	for _, e := range messages {
		add(SectionQuoted, e.header)
		add(SectionForwarded, e.text)
	}
	r.Text = strings.Join(pieces, "")
}

// claimedSender reads an address as clients write it above forwarded text.
func (r *reader) claimedSender(from string) Address {
	if before, _, doubled := strings.Cut(from, "<mailto:"); doubled && strings.Contains(before, "<") {
		from = before + ">"
	}
	if name, address, ok := strings.Cut(from, "[mailto:"); ok {
		from = name + "<" + strings.Replace(address, "]", ">", 1)
	}
	for _, a := range rfc822.Addresses(from, 1) {
		return r.address(a)
	}
	return Address{}
}

// fit cuts text to a limit, and flags the card if that loses any.
func (r *reader) fit(text string, limit int) string {
	if len(text) > limit {
		r.flagTruncated()
	}
	return plaintext.Cut(text, max(limit, 0))
}

// Text that was not read was not scanned either, so a person should know.
func (r *reader) flagTruncated() { r.Card.AddFlag(Flag{Name: FlagTruncated, Severity: content.Medium}) }

// show adds a part to the view, and lists the files in it. A part that is not
// displayed, such as the alternative not chosen, still has its files listed.
func (r *reader) show(v *view, p *rfc822.Part, displayed bool) {
	if p.Type == "multipart/alternative" {
		r.showAlternative(v, p, displayed)
		return
	}
	if p.IsMultipart() {
		for i, child := range p.Children {
			// What follows the root of a related part is only its pictures and styles.
			r.show(v, child, displayed && (p.Type != "multipart/related" || i == 0 || isBodyText(child) || child.IsMultipart()))
		}
		return
	}
	disposition, name := p.Disposition()
	switch inline := disposition != "attachment"; {
	case isBodyText(p) && (name == "" || disposition == "inline" || len(v.texts) == 0 && p.Type == "text/html"):
		if displayed {
			r.add(v, r.bodyText(p))
		}
		if name != "" && !v.attached {
			r.list(Attachment{Name: name, Type: p.Type, Size: len(p.Bytes()), Inline: true}, "")
		}
	case p.IsMessage() && inline && name == "":
		if header, text, ok := r.readEnclosed(p); ok && displayed {
			v.enclosed = append(v.enclosed, enclosure{header, r.fit(text, maxText-v.size)})
			v.size += len(text)
		}
	default:
		r.attach(v, p, name, disposition == "inline" || inline && p.Header.Get("Content-ID") != "")
	}
}

func (r *reader) add(v *view, text string) {
	if text = r.fit(strings.TrimRight(strings.TrimLeft(text, "\n"), " \t\n"), maxText-v.size); text != "" {
		v.texts, v.size = append(v.texts, text), v.size+len(text)+len("\n\n")
	}
}

func isBodyText(p *rfc822.Part) bool {
	switch p.Type {
	case "text/calendar", "text/vcard", "text/x-vcard", "text/csv", "text/xml", "text/css", "text/rtf", "text/x-amp-html", "text/watch-html":
		return false
	}
	disposition, _ := p.Disposition()
	return disposition != "attachment" && (strings.HasPrefix(p.Type, "text/") || p.Type == "message/delivery-status" || p.Type == "message/disposition-notification")
}

// showAlternative shows the richest version, as clients do. What the plain one
// says beyond it is text that the reader never sees.
func (r *reader) showAlternative(v *view, p *rfc822.Part, displayed bool) {
	chosen, rank := -1, 0
	for i, child := range p.Children {
		if childRank := richness(child); childRank >= rank && childRank > 0 {
			chosen, rank = i, childRank
		}
	}
	before := len(v.texts)
	hiddenBefore := len(r.hidden)
	for i, child := range p.Children {
		r.show(v, child, displayed && i == chosen)
	}
	var words wordSet
	words.add(v.texts[before:])
	words.add(r.hidden[hiddenBefore:])
	for i, child := range p.Children {
		if !displayed || i == chosen {
			continue
		}
		for leaf := range child.Leaves() {
			switch _, name := leaf.Disposition(); {
			case name != "" || !isBodyText(leaf) || leaf.Type == "text/enriched":
			case len(v.texts) == before: // an empty page, or only a picture
				r.add(v, r.bodyText(leaf))
			default:
				r.compare(r.bodyText(leaf), &words)
			}
		}
	}
}

func richness(p *rfc822.Part) int {
	rank := 0
	for leaf := range p.Leaves() {
		switch {
		case !isBodyText(leaf):
		case leaf.Type == "text/html":
			return 3
		case leaf.Type == "text/plain":
			rank = 2
		default:
			rank = max(rank, 1)
		}
	}
	return rank
}

// bodyText returns the visible text of a part, and notes the rest.
func (r *reader) bodyText(p *rfc822.Part) string {
	limit := min(r.unread, maxText)
	if p.Type == "text/html" {
		limit = min(r.unread, maxHTML)
	}
	text, whole := p.Text(limit)
	if r.unread = max(r.unread-len(text), 0); !whole {
		r.flagTruncated()
	}
	if p.Type != "text/html" {
		return r.clean(text)
	}
	page := htmltext.Read(text)
	if page.Truncated {
		r.flagTruncated()
	}
	for _, link := range page.Links {
		r.addLink(link)
	}
	preheader, hidden := r.clean(page.Preheader), r.clean(page.Hidden)
	if preheader = strings.Join(strings.Fields(preheader), " "); len(preheader) > maxPreheader {
		r.conceal(preheader)
	} else {
		r.note(preheader)
		r.hiddenOpening = r.hiddenOpening || !page.Preview && hasWords(preheader)
	}
	r.conceal(hidden)
	r.doubt(r.clean(page.Doubtful))
	r.note(r.clean(page.Unrendered))
	return r.clean(page.Text)
}

// readEnclosed returns the header lines and the text of an attached message.
// Nothing in it is authenticated.
func (r *reader) readEnclosed(p *rfc822.Part) (header, text string, ok bool) {
	message := p.Attached()
	if message == nil {
		return "", "", false
	}
	if r.Card.Forward == nil {
		r.Card.Forward = &Forward{UnverifiedFrom: r.claimedSender(message.Header.Get("From"))}
	}
	var lines []string
	for _, name := range []string{"From", "Date", "Subject", "To"} {
		if value := plaintext.Line(r.clean(message.Header.Text(name)), maxSubject); value != "" {
			lines = append(lines, name+": "+value)
		}
	}
	inner := view{attached: true}
	r.show(&inner, message, true)
	for _, e := range inner.enclosed {
		r.add(&inner, e.header+"\n\n"+e.text)
	}
	return strings.Join(lines, "\n"), inner.text(), true
}
