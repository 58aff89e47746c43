package mailfile

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"iter"
)

// piece is a line, or a part of one that is longer than the buffer. Its text
// lasts until the next is read.
type piece struct {
	text                 []byte
	startsLine, endsLine bool
}

func (p piece) isEmptyLine() bool {
	return p.startsLine && (string(p.text) == "\n" || string(p.text) == "\r\n")
}

// pieces yields all that lines holds, and last any error.
func pieces(lines *bufio.Reader) iter.Seq2[piece, error] {
	return func(yield func(piece, error) bool) {
		for startsLine := true; ; {
			text, err := lines.ReadSlice('\n')
			goesOn := errors.Is(err, bufio.ErrBufferFull)
			if err != nil && !goesOn && !errors.Is(err, io.EOF) {
				yield(piece{}, err)
				return
			}
			if len(text) == 0 || !yield(piece{text, startsLine, !goesOn}, nil) {
				return
			}
			startsLine = !goesOn
		}
	}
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

func (b *builder) add(p piece) {
	if b.size == 0 && p.isEmptyLine() {
		return
	}
	text, ended := bytes.CutSuffix(p.text, []byte("\n"))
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
