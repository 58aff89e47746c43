package extractor

import (
	"cmp"
	"errors"
	"strings"

	"chiusa/extractor/calendar"
	"chiusa/extractor/document"
	"chiusa/extractor/plaintext"
	"chiusa/extractor/rfc822"
	"chiusa/internal/content"
)

// attach reads a file. One inside an attached message adds to that message's text.
func (r *reader) attach(v *view, p *rfc822.Part, name string, inline bool) {
	data := p.Bytes()
	a := Attachment{Name: name, Type: p.Type, Size: len(data), Inline: inline}
	var text string
	switch {
	case r.depth != readAll:
	case r.filesRead >= maxAttachments:
		a.Unread = CauseTooManyParts
	case p.IsMessage() || strings.HasSuffix(strings.ToLower(name), ".eml") && rfc822.ParseHeader(data).Header.Count("From") > 0:
		r.filesRead++
		header, body, ok := r.readEnclosed(p)
		if a.Type, text = "message/rfc822", strings.TrimSpace(header+"\n\n"+body); !ok {
			a.Unread = CauseTooDeep
		} else if text == "" {
			a.Unread = CauseNoText
		}
	default:
		r.filesRead++
		text = r.readFile(&a, data, p.Params.Get("charset"), v.attached)
	}
	switch {
	case !v.attached:
		r.list(a, text)
	case text != "" || name != "" && !inline:
		note := ""
		if a.Unread != "" {
			note = " (unread: " + string(a.Unread) + ")"
		}
		r.add(v, "Attachment: "+plaintext.Line(name, maxFileName)+note+"\n"+text)
	}
}

func (r *reader) readFile(a *Attachment, data []byte, charset string, enclosed bool) string {
	if r.documents == nil {
		r.documents = document.NewReader()
	}
	d := r.documents.Read(data, a.Type, charset, maxAttachmentText)
	a.Type, a.Unread = d.Type, unreadCause(d.Err)
	if a.Unread == CauseBomb {
		r.Card.AddFlag(Flag{Name: FlagBomb, Severity: content.Medium})
	}
	r.conceal(r.clean(d.Hidden))
	text := strings.TrimSpace(r.clean(d.Text))
	if head := plaintext.Cut(text, 2000); strings.Contains(head, "<feedback") && strings.Contains(head, "report_metadata>") {
		r.holdsReport = true
	}
	if d.Type != "text/calendar" {
		return text
	}
	invitation := calendar.Read(text)
	if invitation == nil {
		return text
	}
	if r.event == nil {
		r.event, r.invites = &invitation.Event, !invitation.IsReply && !enclosed
	}
	return strings.TrimSpace(strings.Join([]string{invitation.Title, invitation.Start, invitation.Location, invitation.Description}, "\n"))
}

func unreadCause(err error) Cause {
	switch {
	case err == nil:
		return ""
	case errors.Is(err, document.ErrBomb):
		return CauseBomb
	case errors.Is(err, document.ErrEncrypted):
		return CauseEncrypted
	case errors.Is(err, document.ErrNoText):
		return CauseNoText
	case errors.Is(err, document.ErrTooLong):
		return CauseTooLarge
	case errors.Is(err, document.ErrTooComplex):
		return CauseTooComplex
	case errors.Is(err, document.ErrDamaged):
		return CauseDamaged
	}
	return CauseUnsupported
}

// list puts a file on the card, within the room that all of them share.
func (r *reader) list(a Attachment, text string) {
	if a.Name = plaintext.Line(r.clean(a.Name), maxFileName); !isMediaType(a.Type) {
		a.Type = "application/octet-stream"
	}
	card := &r.Card
	if len(card.Attachments)+len(card.UnnamedParts) == maxAttachments || r.nameBytes+len(a.Name)+len(a.Type) > maxFileNames {
		card.AddFlag(Flag{Name: FlagTruncated, Severity: content.Medium})
		return
	}
	room := min(maxAttachmentText, maxAttachmentTexts-r.textBytes)
	if a.Name == "" && text != "" {
		room -= len(r.UnnamedText)
		text += "\n\n"
	}
	if len(text) > room {
		text, a.Unread = plaintext.Cut(text, max(room, 0)), cmp.Or(a.Unread, CauseTooLarge)
	}
	r.nameBytes, r.textBytes = r.nameBytes+len(a.Name)+len(a.Type), r.textBytes+len(text)
	if a.Name == "" {
		card.UnnamedParts, r.UnnamedText = append(card.UnnamedParts, a), r.UnnamedText+text
	} else {
		card.Attachments, r.AttachmentTexts = append(card.Attachments, a), append(r.AttachmentTexts, text)
	}
}
