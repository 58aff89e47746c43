package mailfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"strings"
)

// messages yields the one message of a file, or the many of an mbox.
func (r *reader) messages(lines *bufio.Reader, skipFirst, isMbox, archived bool) error {
	m := builder{limits: r.limits}
	finish := func() {
		if m.size > 0 {
			r.emit(Message{Raw: m.raw, Size: m.size, Archived: archived}, nil)
		}
		m = builder{limits: r.limits}
	}
	// An mbox ends each message with an empty line of its own, so one is held
	// back until it is clear whose it is.
	var held []byte
	for atStart := true; !r.stopped; {
		line, err := lines.ReadSlice('\n')
		whole := !errors.Is(err, bufio.ErrBufferFull)
		if err != nil && whole && !errors.Is(err, io.EOF) {
			return err
		}
		isEmpty := atStart && (string(line) == "\n" || string(line) == "\r\n")
		switch {
		case len(line) == 0, isEmpty && m.size == 0:
		case skipFirst:
			skipFirst = !whole
		case isMbox && atStart && whole && isSeparator(line):
			finish()
			held = held[:0]
		default:
			m.add(held)
			held = held[:0]
			if isMbox && atStart && line[0] == '>' && bytes.HasPrefix(bytes.TrimLeft(line, ">"), []byte("From ")) {
				line = line[1:]
			}
			if isMbox && isEmpty {
				held = append(held, line...)
			} else {
				m.add(line)
			}
		}
		if atStart = whole; errors.Is(err, io.EOF) {
			finish()
			return nil
		}
	}
	return nil
}

// isSeparator recognises "From SENDER Mon Jan  2 15:04:05 2006" and its
// variants. Not every writer escapes a body's own "From ", so it asks for the
// weekday, the month and the time. Thunderbird may write a bare "From " or
// "From - ".
func isSeparator(line []byte) bool {
	rest, ok := bytes.CutPrefix(line, []byte("From "))
	if !ok {
		return false
	}
	fields := bytes.Fields(rest)
	if len(fields) == 0 || len(fields) == 1 && string(fields[0]) == "-" {
		return true
	}
	const weekdays, months = "Mon Tue Wed Thu Fri Sat Sun", "Jan Feb Mar Apr May Jun Jul Aug Sep Oct Nov Dec"
	var weekday, month, clock bool
	for _, field := range fields {
		if field = bytes.TrimSuffix(field, []byte(",")); len(field) == 3 {
			weekday = weekday || strings.Contains(weekdays, string(field))
			month = month || strings.Contains(months, string(field))
		}
		clock = clock || weekday && month && bytes.IndexByte(field, ':') > 0 && len(bytes.Trim(field, "0123456789:")) == 0
	}
	return clock
}

// builder collects a message from lines, or pieces of long ones.
type builder struct {
	limits Limits
	raw    []byte
	size   int64
	// A message whose first line ends in CRLF is kept as it is: a lone LF in it
	// may belong to a binary attachment.
	sawLine, verbatim bool
	last              byte
}

func (b *builder) add(line []byte) {
	if len(line) == 0 {
		return
	}
	text, ended := bytes.CutSuffix(line, []byte("\n"))
	b.append(text)
	if !ended {
		return
	}
	if !b.sawLine {
		b.sawLine, b.verbatim = true, b.last == '\r'
	}
	if b.verbatim || b.last == '\r' {
		b.append([]byte("\n"))
	} else {
		b.append([]byte("\r\n"))
	}
}

func (b *builder) append(data []byte) {
	if len(data) == 0 {
		return
	}
	wasWithin := b.size <= b.limits.Size
	b.size, b.last = b.size+int64(len(data)), data[len(data)-1]
	if wasWithin {
		b.raw = append(b.raw, data...)
		if b.size > b.limits.Size {
			b.raw = bytes.Clone(b.raw[:min(b.limits.Head, b.limits.Size)])
		}
	}
}
