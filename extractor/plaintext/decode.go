package plaintext

import (
	"strings"

	"golang.org/x/net/html/charset"
)

// Decode converts text to UTF-8 as a browser does: by its byte order mark, else
// its charset label, else what its first kilobyte shows. The result is not clean.
func Decode(data []byte, label string) string {
	encoding, _, _ := charset.DetermineEncoding(data, "text/plain; charset="+label)
	text, _ := encoding.NewDecoder().Bytes(data) // decoders replace what they cannot read
	return strings.TrimPrefix(string(text), "\uFEFF")
}
