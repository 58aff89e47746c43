package extractor

import (
	"strings"

	"chiusa/extractor/plaintext"
	"chiusa/extractor/rfc822"
)

type body struct{ pieces []string }

func (r *reader) readBody(root *rfc822.Part) {
	for part := range root.Leaves() {
		_, name := part.Disposition()
		if name == "" && strings.HasPrefix(part.Type, "text/") {
			text, _ := part.Text(maxText)
			r.body.pieces = append(r.body.pieces, r.clean(text))
		} else if len(r.Card.Attachments) < 10 {
			r.Card.Attachments = append(r.Card.Attachments, Attachment{Name: name, Type: part.Type, Size: len(part.Bytes()), Unread: CauseUnsupported})
			r.AttachmentTexts = append(r.AttachmentTexts, "")
		}
	}
	r.Text = plaintext.Cut(strings.Join(r.body.pieces, "\n"), maxText)
	r.Sections = []Section{{SectionNew, 0, len(r.Text)}}
}
