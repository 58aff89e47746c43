package outbox

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net/mail"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/emersion/go-message"
	"golang.org/x/net/idna"
)

// Limits on a letter.
const (
	MaxBody       = 64 << 10 // bytes
	MaxSubject    = 250      // characters
	MaxRecipients = 20
	maxReferences = 20
	maxMessageID  = 250
)

// A Letter is what a person approves: all of a message but its date and id.
type Letter struct {
	To      []string `json:"to"`
	Subject string   `json:"subject"`
	Body    string   `json:"body"`
	// InReplyTo and References are message ids without angle brackets.
	InReplyTo  string   `json:"in_reply_to,omitempty"`
	References []string `json:"references,omitempty"`
}

// Parent is what a reply takes from the message it answers. All of it is
// outside text.
type Parent struct {
	From       string
	Subject    string
	MessageID  string
	InReplyTo  []string
	References []string
}

// Reply addresses body to the sender of parent, in its thread (RFC 5322 §3.6.4).
func Reply(parent Parent, body string) (Letter, error) {
	to, err := ParseAddress(parent.From)
	if err != nil {
		// The address is not repeated: this error goes to an agent.
		return Letter{}, errors.New("the message has no sender's address that a reply could go to")
	}
	letter := Letter{To: []string{to}, Subject: replySubject(parent.Subject)}
	if letter.Body, err = CleanBody(body); err != nil {
		return Letter{}, err
	}
	references := messageIDs(parent.References...)
	if earlier := messageIDs(parent.InReplyTo...); len(references) == 0 && len(earlier) == 1 {
		references = earlier
	}
	if id := messageIDs(parent.MessageID); len(id) == 1 {
		letter.InReplyTo = id[0]
		references = append(slices.DeleteFunc(references, func(r string) bool { return r == id[0] }), id[0])
	}
	if extra := len(references) - maxReferences; extra > 0 {
		// Mail clients thread by the root and the nearest ancestors.
		references = slices.Delete(references, 1, 1+extra)
	}
	letter.References = references
	return letter, nil
}

// Compose makes a letter that starts a thread. to is a comma-separated list
// of addresses, or empty if a person will address it.
func Compose(to, subject, body string) (Letter, error) {
	var letter Letter
	var err error
	if strings.TrimSpace(to) != "" {
		if letter.To, err = ParseRecipients(to); err != nil {
			return Letter{}, err
		}
	}
	if letter.Subject, err = CleanSubject(subject); err != nil {
		return Letter{}, err
	}
	letter.Body, err = CleanBody(body)
	return letter, err
}

// ParseRecipients reads a comma-separated list of addresses.
func ParseRecipients(list string) ([]string, error) {
	if len(list) > MaxRecipients*512 {
		return nil, fmt.Errorf("the list of recipients is too long: a letter has at most %d", MaxRecipients)
	}
	parsed, err := mail.ParseAddressList(strings.TrimSpace(list))
	if err != nil || len(parsed) == 0 {
		return nil, errors.New("the recipients are not mail addresses: write them as ada@example.org, separated by commas")
	}
	var addresses []string
	for _, p := range parsed {
		address, err := canonical(p.Address)
		if err != nil {
			return nil, err
		}
		if !slices.Contains(addresses, address) {
			addresses = append(addresses, address)
		}
	}
	if len(addresses) > MaxRecipients {
		return nil, fmt.Errorf("%d recipients are too many: a letter has at most %d", len(addresses), MaxRecipients)
	}
	return addresses, nil
}

// ParseAddress reads exactly one address and returns it as headers and SMTP
// spell it: without a display name, the domain in lower-case ASCII, and the
// local part quoted if it must be.
func ParseAddress(s string) (string, error) {
	addresses, err := ParseRecipients(s)
	if err != nil || len(addresses) != 1 {
		return "", fmt.Errorf("%.80q is not one mail address: give one such as ada@example.org", s)
	}
	return addresses[0], nil
}

func canonical(address string) (string, error) {
	at := strings.LastIndexByte(address, '@')
	local := address[:at]
	domain, err := idna.Lookup.ToASCII(address[at+1:])
	if err != nil || domain == "" || len(local)+len(domain) > 253 || strings.ContainsFunc(local, func(r rune) bool {
		// Relays read these as a route to some other recipient.
		return !unicode.IsPrint(r) || strings.ContainsRune("<>@%!", r)
	}) {
		return "", fmt.Errorf("%.80q is not an address that mail can be sent to: check its spelling", address)
	}
	return strings.Trim((&mail.Address{Address: local + "@" + domain}).String(), "<>"), nil
}

// CleanBody returns text with LF line endings and one at its end, or says why
// it cannot be a letter's body.
func CleanBody(text string) (string, error) {
	if len(text) > 2*MaxBody {
		return "", errBodyTooLong(len(text))
	}
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(strings.TrimPrefix(text, "\ufeff"))
	text = strings.TrimRightFunc(text, unicode.IsSpace)
	switch {
	case text == "":
		return "", errors.New("the body is empty: write the text to send")
	case len(text) > MaxBody:
		return "", errBodyTooLong(len(text))
	case !utf8.ValidString(text):
		return "", errors.New("the body is not UTF-8 text: save it as UTF-8")
	case strings.ContainsFunc(text, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }):
		return "", errors.New("the body has control characters: send plain text")
	}
	return text + "\n", nil
}

func errBodyTooLong(size int) error {
	return fmt.Errorf("the body has %d bytes and the limit is %d: shorten it", size, MaxBody)
}

// CleanSubject returns subject as one line, or says why it cannot be one.
func CleanSubject(subject string) (string, error) {
	if strings.ContainsAny(strings.TrimSpace(subject), "\r\n") {
		return "", errors.New("the subject has a line break: write it on one line")
	}
	subject = oneLine(subject)
	if n := utf8.RuneCountInString(subject); n > MaxSubject {
		return "", fmt.Errorf("the subject has %d characters and the limit is %d: shorten it", n, MaxSubject)
	}
	return subject, nil
}

// replySubject gives the subject one "Re:", however many it had in whichever language.
func replySubject(subject string) string {
	subject = oneLine(subject)
	for {
		prefix, rest, found := strings.Cut(subject, ":")
		prefix, _, _ = strings.Cut(prefix, "[") // Re[2]:
		if !found || !slices.Contains([]string{"re", "r", "rif", "aw", "sv", "res"}, strings.ToLower(strings.TrimSpace(prefix))) {
			break
		}
		subject = strings.TrimSpace(rest)
	}
	return strings.TrimSpace(fmt.Sprintf("%.*s", MaxSubject, "Re: "+subject))
}

func oneLine(s string) string {
	return strings.Join(strings.FieldsFunc(strings.ToValidUTF8(s, "\ufffd"), func(r rune) bool {
		return unicode.IsSpace(r) || unicode.IsControl(r)
	}), " ")
}

// messageIDs keeps the ids that can stand in a header, without their brackets.
func messageIDs(ids ...string) []string {
	var kept []string
	for _, id := range ids {
		id = strings.TrimSuffix(strings.TrimPrefix(strings.TrimSpace(id), "<"), ">")
		unfit := func(r rune) bool { return r <= ' ' || r > '~' || r == '<' || r == '>' }
		if id != "" && len(id) <= maxMessageID && !strings.ContainsFunc(id, unfit) {
			kept = append(kept, id)
		}
	}
	return kept
}

// A Stamp is what a letter gets as it leaves.
type Stamp struct {
	From mail.Address
	Date time.Time
	// ID is the left half of the Message-ID. The right half is the sender's
	// domain, so that the name of this host stays private.
	ID string
	// AutoSubmitted is the value of that header (RFC 3834), for mail that no
	// person sent.
	AutoSubmitted string
}

// Bytes renders the letter as a plain-text message with CRLF line endings.
// It checks every header value again, whoever built the letter.
func (l Letter) Bytes(stamp Stamp) ([]byte, error) {
	from, err := canonicalSender(stamp.From.Address)
	if err != nil {
		return nil, err
	}
	sender := from
	if name := oneLine(stamp.From.Name); name != "" {
		phrase, _ := strings.CutSuffix((&mail.Address{Name: name, Address: "a@b"}).String(), "<a@b>")
		sender = phrase + "<" + from + ">"
	}
	var to []string
	if len(l.To) > 0 {
		if to, err = ParseRecipients(strings.Join(l.To, ", ")); err != nil {
			return nil, err
		}
	}
	var header message.Header
	// Fields are written in the reverse of the order they are added in.
	for _, field := range slices.Backward([][2]string{
		{"Date", stamp.Date.Format(time.RFC1123Z)},
		{"From", sender},
		{"To", strings.Join(to, ", ")},
		{"Subject", encodeSubject(oneLine(l.Subject))},
		{"Message-ID", bracketed(stamp.ID + from[strings.LastIndexByte(from, '@'):])},
		{"In-Reply-To", bracketed(l.InReplyTo)},
		{"References", bracketed(l.References...)},
		{"Auto-Submitted", stamp.AutoSubmitted},
		{"Content-Type", "text/plain; charset=utf-8"},
		{"Content-Transfer-Encoding", "quoted-printable"},
	}) {
		if field[1] != "" {
			header.AddRaw(fold(field[0], field[1]))
		}
	}
	var raw bytes.Buffer
	body, err := message.CreateWriter(&raw, header)
	if err != nil {
		return nil, fmt.Errorf("writing the message's header: %w", err)
	}
	_, err = io.WriteString(body, l.Body)
	if err := cmp.Or(err, body.Close()); err != nil {
		return nil, fmt.Errorf("writing the message's body: %w", err)
	}
	return raw.Bytes(), nil
}

func canonicalSender(address string) (string, error) {
	from, err := ParseAddress(address)
	if err != nil {
		return "", fmt.Errorf("the mailbox has no address to send from: %w", err)
	}
	return from, nil
}

// fold breaks a field at its spaces only: a break inside a long message id or
// address would change it.
func fold(name, value string) []byte {
	field := []byte(name + ":")
	width := len(field)
	for i, word := range strings.Split(value, " ") {
		if i > 0 && word != "" && width+1+len(word) > 76 {
			field, width = append(field, "\r\n"...), 0
		}
		field = append(append(field, ' '), word...)
		width += 1 + len(word)
	}
	return append(field, "\r\n"...)
}

func bracketed(ids ...string) string {
	if ids = messageIDs(ids...); len(ids) == 0 {
		return ""
	}
	return "<" + strings.Join(ids, "> <") + ">"
}

// encodeSubject differs from mime.WordEncoder in that it also encodes ASCII
// which looks like an encoded word. Left as it is, the recipient would read
// something other than what was approved.
func encodeSubject(subject string) string {
	if isASCII(subject) && !strings.Contains(subject, "=?") {
		return subject
	}
	var words []string
	for subject != "" {
		n := min(len(subject), 39) // the first line, with "Subject: ", stays within 76
		for n < len(subject) && !utf8.RuneStart(subject[n]) {
			n--
		}
		words = append(words, "=?utf-8?b?"+base64.StdEncoding.EncodeToString([]byte(subject[:n]))+"?=")
		subject = subject[n:]
	}
	return strings.Join(words, " ")
}

func isASCII(s string) bool {
	return !strings.ContainsFunc(s, func(r rune) bool { return r > unicode.MaxASCII })
}
