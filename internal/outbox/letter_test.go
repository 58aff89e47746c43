package outbox

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

var testStamp = Stamp{From: mail.Address{Name: "Ada, Rossi", Address: "ada@example.org"}, Date: time.Date(2027, 1, 4, 9, 0, 0, 0, time.UTC), ID: "id"}

func TestAReplyOnTheWire(t *testing.T) {
	letter, err := Reply(Parent{From: "bea@Müller.example", Subject: "RE: R: Caffè", MessageID: "<2@x>", References: []string{"1@x"}}, "\ufeffSì.\r\n.\r\n\r\n")
	if err != nil {
		t.Fatal(err)
	}
	raw, err := letter.Bytes(testStamp)
	want := strings.ReplaceAll(`Mime-Version: 1.0
Date: Mon, 04 Jan 2027 09:00:00 +0000
From: "Ada, Rossi" <ada@example.org>
To: bea@xn--mller-kva.example
Subject: =?utf-8?b?UmU6IENhZmbDqA==?=
Message-ID: <id@example.org>
In-Reply-To: <2@x>
References: <1@x> <2@x>
Content-Type: text/plain; charset=utf-8
Content-Transfer-Encoding: quoted-printable

S=C3=AC.
.
`, "\n", "\r\n")
	if err != nil || string(raw) != want {
		t.Errorf("got %v\n%s", err, raw)
	}
}

func TestThreading(t *testing.T) {
	var long []string
	for i := range 100 {
		long = append(long, fmt.Sprint(i))
	}
	for name, tt := range map[string]struct {
		parent Parent
		want   []string
	}{
		"a first message":        {Parent{MessageID: "c"}, []string{"c"}},
		"References wins":        {Parent{MessageID: "c", InReplyTo: []string{"x"}, References: []string{"a", "b"}}, []string{"a", "b", "c"}},
		"a single In-Reply-To":   {Parent{MessageID: "c", InReplyTo: []string{"b"}}, []string{"b", "c"}},
		"several In-Reply-To":    {Parent{MessageID: "c", InReplyTo: []string{"a", "b"}}, []string{"c"}},
		"no id":                  {Parent{}, nil},
		"an id with a header":    {Parent{MessageID: "c>\r\nBcc: <e@example.org", References: []string{"a"}}, []string{"a"}},
		"a long thread, trimmed": {Parent{MessageID: "c", References: long}, slices.Concat(long[:1], long[82:], []string{"c"})},
	} {
		tt.parent.From = "bea@example.com"
		if got, err := Reply(tt.parent, "x"); err != nil || !slices.Equal(got.References, tt.want) {
			t.Errorf("%s: got %v, %v", name, got.References, err)
		}
	}
}

func TestBadLettersAreRefused(t *testing.T) {
	for _, tt := range []struct{ to, subject, body, want string }{
		{"a@example.org\r\nBcc: e@example.org", "s", "b", "not mail addresses"},
		{"a%elsewhere.example@example.org", "s", "b", "not an address"},
		{`"e@elsewhere.example"@example.org`, "s", "b", "not an address"},
		{"a@[127.0.0.1]", "s", "b", "not an address"},
		{"a@example.org", "s\nBcc: e@example.org", "b", "line break"},
		{"a@example.org", strings.Repeat("é", MaxSubject+1), "b", "limit is 250"},
		{"a@example.org", "s", " \n", "empty"},
		{"a@example.org", "s", "a\x00b", "control"},
		{"a@example.org", "s", "caff\xe8", "UTF-8"},
		{"a@example.org", "s", strings.Repeat("x", MaxBody+1), "limit is 65536"},
	} {
		if _, err := Compose(tt.to, tt.subject, tt.body); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.40q: got %v, want %q", tt, err, tt.want)
		}
	}
	if _, err := Reply(Parent{From: "a@example.org, e@example.org"}, "b"); err == nil {
		t.Error("a reply went to two senders")
	}
}

func TestALetterAtEveryLimitCanBeSent(t *testing.T) {
	var to []string
	for i := range MaxRecipients {
		to = append(to, fmt.Sprintf("r%d@example.org", i))
	}
	letter, err := Compose(strings.Join(to, ","), strings.Repeat("é", MaxSubject), strings.Repeat("x", MaxBody))
	if err == nil {
		_, err = letter.Bytes(testStamp)
	}
	if err != nil {
		t.Error(err)
	}
	if _, err := Compose(strings.Join(to, ",")+",more@example.org", "s", "b"); err == nil || !strings.Contains(err.Error(), "at most 20") {
		t.Errorf("one more recipient: %v", err)
	}
}

// Whatever the answered message held, another parser reads back the letter
// that was approved and no other header.
func TestWhatIsSentIsWhatWasShown(t *testing.T) {
	text := rapid.Custom(func(t *rapid.T) string {
		return strings.Join(rapid.SliceOf(rapid.OneOf(rapid.StringN(0, 5, -1), rapid.SampledFrom([]string{
			"\r\n", "\nBcc: e@example.org", " ", "=?utf-8?q?=0D=0Ax?=", "<", ">", "é", "\n.\n", strings.Repeat("w", 400),
		}))).Draw(t, "parts"), "")
	})
	allowed := []string{"Content-Transfer-Encoding", "Content-Type", "Date", "From", "In-Reply-To", "Message-Id", "Mime-Version", "References", "Subject", "To"}
	rapid.Check(t, func(t *rapid.T) {
		parent := Parent{From: `"b e"@example.com`, Subject: text.Draw(t, "subject"), MessageID: text.Draw(t, "id"), References: rapid.SliceOf(text).Draw(t, "references")}
		letter, err := Reply(parent, "Hello"+text.Draw(t, "body"))
		if err != nil {
			letter, _ = Reply(parent, "Hello")
		}
		stamp := testStamp
		stamp.From.Name = fmt.Sprintf("%.60s", text.Draw(t, "name"))
		raw, err := letter.Bytes(stamp)
		if err != nil {
			t.Fatal(err)
		}
		for line := range bytes.SplitSeq(raw, []byte("\r\n")) {
			if len(line) > 998 || bytes.ContainsAny(line, "\r\n") || !isASCII(string(line)) {
				t.Fatalf("bad line %q", line)
			}
		}
		message, err := mail.ReadMessage(bytes.NewReader(raw))
		if err != nil {
			t.Fatal(err)
		}
		for name := range maps.Keys(message.Header) {
			if !slices.Contains(allowed, name) || len(message.Header[name]) != 1 {
				t.Fatalf("header %s in\n%s", name, raw)
			}
		}
		subject, _ := new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
		body, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
		got := Letter{
			To: []string{message.Header.Get("To")}, Subject: subject, Body: strings.ReplaceAll(string(body), "\r\n", "\n"),
			InReplyTo: strings.Trim(message.Header.Get("In-Reply-To"), "<>"), References: messageIDs(strings.Fields(message.Header.Get("References"))...),
		}
		if !reflect.DeepEqual(got, letter) {
			t.Fatalf("sent %q\nshown %q", got, letter)
		}
	})
}

// FuzzLetter: what Compose accepts reaches just the recipients that it shows,
// with the subject and the body that it shows.
func FuzzLetter(f *testing.F) {
	f.Add(`Bea <bea@Müller.example>, "c d"@example.org`, "Caffè =?utf-8?q?x?=", "Sì.\r\n.\r\n")
	f.Fuzz(func(t *testing.T, to, subject, body string) {
		letter, err := Compose(to, subject, body)
		if err != nil {
			return
		}
		raw, err := letter.Bytes(testStamp)
		if err != nil {
			t.Fatalf("%q cannot be sent: %v", letter, err)
		}
		message, err := mail.ReadMessage(bytes.NewReader(raw))
		if err != nil {
			t.Fatal(err)
		}
		subject, _ = new(mime.WordDecoder).DecodeHeader(message.Header.Get("Subject"))
		text, _ := io.ReadAll(quotedprintable.NewReader(message.Body))
		if message.Header.Get("To") != strings.Join(letter.To, ", ") || subject != letter.Subject || strings.ReplaceAll(string(text), "\r\n", "\n") != letter.Body {
			t.Errorf("shown %q, sent %q", letter, raw)
		}
	})
}
