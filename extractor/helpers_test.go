package extractor

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"chiusa/internal/content"
)

const header = "From: Ada <ada@example.org>\nTo: me@example.com\nSubject: Hello\nDate: Mon, 1 Mar 2027 10:00:00 +0100\n"

// read extracts a message in this process, and passes it through the parent's checks.
func read(t testing.TB, raw string) Result {
	t.Helper()
	made := extract(job{Message: Message{Raw: []byte(raw)}}, nil)
	r, err := decodeResult(made.encode(nil))
	if err != nil {
		t.Fatal(err)
	}
	return r
}

func multipart(subtype string, parts ...string) string {
	boundary := fmt.Sprintf("b%d", len(strings.Join(parts, "")))
	return fmt.Sprintf("Content-Type: multipart/%s; boundary=%s\n\n--%[2]s\n%s\n--%[2]s--\n", subtype, boundary, strings.Join(parts, "\n--"+boundary+"\n"))
}

func plain(text string) string { return "Content-Type: text/plain; charset=utf-8\n\n" + text }

func html(text string) string { return "Content-Type: text/html; charset=utf-8\n\n" + text }

func file(name, mediaType, data string) string {
	return fmt.Sprintf("Content-Type: %s\nContent-Disposition: attachment; filename=%q\nContent-Transfer-Encoding: base64\n\n%s",
		mediaType, name, base64.StdEncoding.EncodeToString([]byte(data)))
}

func fileNames(r Result) []string {
	names := []string{}
	for _, a := range r.Card.Attachments {
		names = append(names, a.Name)
	}
	return names
}

func severity(r Result, flag string) content.Severity {
	for _, f := range r.Card.Flags {
		if f.Name == flag {
			return f.Severity
		}
	}
	return content.None
}
