package sandbox

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// bufferSize holds dozens of ordinary messages, so that a batch costs a few
// system calls and context switches rather than several for each.
const bufferSize = 256 << 10

var errFrameSize = errors.New("frame too large")

// A Conn carries length-prefixed frames between a worker and its parent. One
// goroutine may send while another receives.
type Conn struct {
	r *bufio.Reader
	w *bufio.Writer
	// flushBeforeWaiting is set in the worker, which has a single goroutine.
	flushBeforeWaiting bool
}

func newConn(r io.Reader, w io.Writer) *Conn {
	return &Conn{r: bufio.NewReaderSize(r, bufferSize), w: bufio.NewWriterSize(w, bufferSize)}
}

// Send queues one frame made of the parts joined. A parent must then Flush; a
// worker's frames are flushed when it runs out of input.
func (c *Conn) Send(parts ...[]byte) error {
	size := 0
	for _, part := range parts {
		size += len(part)
	}
	if size > MaxFrame {
		return fmt.Errorf("%w: %d bytes, and the limit is %d", errFrameSize, size, MaxFrame)
	}
	_, err := c.w.Write(binary.LittleEndian.AppendUint32(c.w.AvailableBuffer(), uint32(size)))
	for _, part := range parts {
		_, err = c.w.Write(part) // a bufio.Writer repeats its first error
	}
	return err
}

// Flush writes the queued frames.
func (c *Conn) Flush() error { return c.w.Flush() }

// Receive returns the next frame, which is valid until the next Receive.
func (c *Conn) Receive() ([]byte, error) {
	if c.flushBeforeWaiting && c.r.Buffered() == 0 {
		if err := c.Flush(); err != nil {
			return nil, err
		}
	}
	prefix, err := c.next(4)
	if err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint32(prefix)
	if size > MaxFrame {
		return nil, errFrameSize
	}
	return c.next(int(size))
}

func (c *Conn) next(size int) ([]byte, error) {
	if size > bufferSize {
		frame := make([]byte, size)
		_, err := io.ReadFull(c.r, frame)
		return frame, err
	}
	frame, err := c.r.Peek(size)
	if err != nil {
		return nil, err
	}
	_, err = c.r.Discard(size)
	return frame[:size:size], err
}

// buffered returns the next frame if it can be had without waiting.
func (c *Conn) buffered() ([]byte, bool) {
	if c.r.Buffered() < 4 {
		return nil, false
	}
	prefix, _ := c.r.Peek(4)
	if uint64(binary.LittleEndian.Uint32(prefix)) > uint64(c.r.Buffered()-4) {
		return nil, false
	}
	frame, err := c.Receive()
	return frame, err == nil
}
