package report

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"compress/zlib"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"chiusa/extractor/plaintext"
	"chiusa/extractor/rfc822"
)

const (
	gzipMagic = "\x1f\x8b"
	bom       = "\xef\xbb\xbf"
)

// Open returns the reports in XML, gzip, zlib, zip, a message or an mbox, in
// any nesting. It goes by the bytes, since names and media types are often wrong.
//
// Whatever lies beside a report and is none is passed over, but one damaged
// report refuses the whole input. The error wraps one of this package's causes.
func Open(input []byte) ([]Report, error) {
	if len(input) > MaxBytes {
		return nil, ErrOversize
	}
	o := opener{budget: MaxBytes}
	if err := o.open(input, 0); err != nil {
		return nil, err
	}
	return o.reports, nil
}

type opener struct {
	reports []Report
	budget  int64 // bytes that may still be unpacked
}

func (o *opener) open(data []byte, depth int) error {
	if depth > maxWrappers {
		return fmt.Errorf("%w: archives are nested over %d deep", ErrTooLarge, maxWrappers)
	}
	switch head := string(data[:min(len(data), 1024)]); {
	case strings.HasPrefix(head, gzipMagic):
		return o.unpack(depth, func(to io.Writer) error { return gunzip(to, data) })
	case strings.HasPrefix(head, "PK\x03\x04"):
		return o.openZip(data, depth)
	case len(data) > 2 && data[0] == 0x78 && slices.Contains([]byte{0x01, 0x5e, 0x9c, 0xda}, data[1]): // zlib, at each level
		return o.unpack(depth, stream(func() (io.ReadCloser, error) { return zlib.NewReader(bytes.NewReader(data)) }))
	case isMail(strings.TrimLeft(head, bom+"\r\n")):
		return o.openMail(bytes.TrimLeft(data, bom+"\r\n"), depth)
	}
	reports, err := parse(toUTF8(data))
	if o.reports = append(o.reports, reports...); len(o.reports) > MaxReports {
		return errTooManyReports()
	}
	return err
}

// isMail looks for an mbox separator or a header field's name.
func isMail(head string) bool {
	name, _, found := strings.Cut(head, ":")
	return strings.HasPrefix(head, "From ") ||
		found && name != "" && !strings.ContainsFunc(name, func(r rune) bool { return r <= ' ' || r > '~' || r == '<' })
}

func (o *opener) openMail(data []byte, depth int) error {
	before := len(o.reports)
	for len(data) > 0 {
		raw, rest := data, []byte(nil)
		if bytes.HasPrefix(data, []byte("From ")) {
			_, raw, _ = bytes.Cut(data, []byte("\n"))
			if end := bytes.Index(raw, []byte("\nFrom ")); end >= 0 {
				raw, rest = raw[:end+1], raw[end+1:]
			}
		}
		message := rfc822.Parse(raw)
		if message.Exceeded != nil {
			return fmt.Errorf("%w: %w", ErrTooLarge, message.Exceeded)
		}
		for part := range message.Leaves() {
			// Prose may look like a header, or mention <feedback>.
			body := part.Bytes()
			if part.Type == "text/html" || part.Type == "text/plain" && isProse(body) {
				continue
			}
			if err := o.open(body, depth+1); err != nil && !errors.Is(err, ErrNotReport) {
				return err
			}
		}
		data = rest
	}
	return o.foundSince(before, "message")
}

func isProse(body []byte) bool {
	return bytes.IndexByte(body, 0) < 0 && !bytes.Contains(body, []byte("report_metadata>"))
}

func (o *opener) openZip(data []byte, depth int) error {
	archive, err := zip.NewReader(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		return errUnpacking(err)
	}
	if len(archive.File) > MaxReports {
		return errTooManyReports()
	}
	before := len(o.reports)
	for _, file := range archive.File {
		if file.UncompressedSize64 > uint64(o.budget) {
			return errBomb()
		}
		if err := o.unpack(depth, stream(file.Open)); err != nil && !errors.Is(err, ErrNotReport) {
			return err
		}
	}
	return o.foundSince(before, "archive")
}

func (o *opener) foundSince(before int, container string) error {
	if len(o.reports) == before {
		return fmt.Errorf("%w: nothing in the %s is one", ErrNotReport, container)
	}
	return nil
}

// unpack measures before it keeps anything, so that a bomb costs no memory.
func (o *opener) unpack(depth int, write func(io.Writer) error) error {
	before := o.budget
	if err := write((*meter)(&o.budget)); errors.Is(err, ErrTooLarge) {
		return err
	} else if err != nil {
		return errUnpacking(err)
	}
	content := bytes.NewBuffer(make([]byte, 0, before-o.budget+bytes.MinRead))
	if err := write(content); err != nil {
		return errUnpacking(err)
	}
	return o.open(content.Bytes(), depth+1)
}

// meter is a writer that only spends a budget.
type meter int64

func (m *meter) Write(p []byte) (int, error) {
	if *m -= meter(len(p)); *m < 0 {
		return 0, errBomb()
	}
	return len(p), nil
}

func stream(open func() (io.ReadCloser, error)) func(io.Writer) error {
	return func(to io.Writer) error {
		from, err := open()
		if err != nil {
			return err
		}
		defer from.Close()
		_, err = io.Copy(to, from)
		return err
	}
}

// gunzip reads each member, and ignores what some reporters add after the last.
func gunzip(to io.Writer, data []byte) error {
	var member gzip.Reader
	buffer := make([]byte, 32<<10)
	for rest := bytes.NewBuffer(data); bytes.HasPrefix(rest.Bytes(), []byte(gzipMagic)); {
		if err := member.Reset(rest); err != nil {
			return err
		}
		member.Multistream(false)
		if _, err := io.CopyBuffer(to, &member, buffer); err != nil {
			return err
		}
	}
	return nil
}

func errBomb() error {
	return fmt.Errorf("%w: it unpacks to over %d MiB, and may be an archive bomb", ErrTooLarge, MaxBytes>>20)
}

func errUnpacking(err error) error {
	return fmt.Errorf("%w: it cannot be unpacked (%w); fetch it again", ErrDamaged, err)
}

// toUTF8 decodes a document by its byte order mark or else its declaration.
func toUTF8(data []byte) []byte {
	head, charset := string(data[:min(len(data), 200)]), ""
	switch {
	case strings.HasPrefix(head, bom):
		return data[len(bom):]
	case strings.HasPrefix(head, "\xff\xfe"), strings.HasPrefix(head, "<\x00"):
		charset = "utf-16le"
	case strings.HasPrefix(head, "\xfe\xff"), strings.HasPrefix(head, "\x00<"):
		charset = "utf-16be"
	default:
		declaration, _, _ := strings.Cut(strings.ToLower(head), ">")
		_, value, _ := strings.Cut(declaration, "encoding")
		words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("=\"' \t\r\n?", r) })
		// A declaration that can be read as ASCII is not in UTF-16, whatever it says.
		if len(words) == 0 || strings.HasPrefix(words[0], "utf") {
			return data
		}
		charset = words[0]
	}
	return []byte(plaintext.Decode(data, charset))
}
