package extractor

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"time"

	"chiusa/extractor/plaintext"
)

var errInvalid = errors.New("invalid extractor result")

// A codec writes or reads a value's fields. Each type lists its fields once,
// with their limits, for both directions: writing brings a field within its
// limit, and reading refuses one that is not.
type codec struct {
	reading bool
	out     []byte
	in      string
	err     error
}

func (c *codec) refuse(what string) {
	if c.err == nil {
		c.err = fmt.Errorf("%w: %s", errInvalid, what)
	}
	c.in = ""
}

func (c *codec) uint(n uint64) uint64 {
	if !c.reading {
		c.out = binary.AppendUvarint(c.out, n)
		return n
	}
	n, size := binary.Uvarint([]byte(c.in[:min(len(c.in), binary.MaxVarintLen64)]))
	if size <= 0 {
		c.refuse("cut short")
		return 0
	}
	c.in = c.in[size:]
	return n
}

func (c *codec) number(n *int, limit int) {
	value := c.uint(uint64(min(max(*n, 0), limit)))
	if value > uint64(limit) {
		c.refuse("a number or a length is out of range")
		value = 0
	}
	if c.reading {
		*n = int(value)
	}
}

func (c *codec) flag(b *bool) {
	n := 0
	if *b {
		n = 1
	}
	if c.number(&n, 1); c.reading {
		*b = n == 1
	}
}

// time codes whole seconds in UTC, in the years that JSON can hold.
func (c *codec) time(t *time.Time) {
	first, last := time.Time{}.Unix(), time.Date(9999, 1, 1, 0, 0, 0, 0, time.UTC).Unix()
	seconds := int64(c.uint(uint64(min(max(t.Unix(), first), last) - first)))
	if seconds < 0 || seconds > last-first {
		c.refuse("a date is out of range")
	} else if c.reading && seconds > 0 {
		*t = time.Unix(first+seconds, 0).UTC()
	}
}

// raw writes s, or returns the string read.
func (c *codec) raw(s string, limit int) string {
	size := len(s)
	if c.number(&size, limit); !c.reading {
		c.out = append(c.out, s...)
		return s
	}
	if size > len(c.in) {
		c.refuse("cut short")
		return ""
	}
	s, c.in = c.in[:size], c.in[size:]
	return s
}

// text codes at most limit bytes, which the writer has cleaned.
func (c *codec) text(s *string, limit int) {
	if value := c.raw(plaintext.Cut(*s, limit), limit); c.reading {
		if *s = value; !plaintext.IsClean(value) {
			c.refuse("a text has control or invisible characters")
		}
	}
}

// line codes at most limit characters on one line.
func (c *codec) line(s *string, limit int) {
	if !c.reading {
		c.raw(plaintext.Line(*s, limit), 4*limit)
	} else if *s = c.raw("", 4*limit); plaintext.Line(*s, limit) != *s {
		c.refuse("a field is too long, or has control or invisible characters")
	}
}

// token codes a string that is empty or valid. The writer drops any other.
func (c *codec) token(s *string, valid func(string) bool) {
	value := *s
	if value != "" && !valid(value) {
		value = ""
	}
	if value = c.raw(value, maxMessageID); c.reading {
		if *s = value; value != "" && !valid(value) {
			c.refuse("a field is malformed")
		}
	}
}

// choice codes one of a fixed set of words.
func choice[T ~string](c *codec, value *T, allowed ...T) {
	if word := T(c.raw(string(*value), maxValue)); c.reading {
		if i := slices.Index(allowed, word); i >= 0 {
			*value = allowed[i]
		} else {
			c.refuse("a keyword is unknown")
		}
	}
}

// list codes at most limit items.
func list[T any](c *codec, items *[]T, limit int, code func(*T, *codec)) {
	n := min(len(*items), limit)
	if c.number(&n, limit); c.reading && n > 0 {
		*items = make([]T, n)
	}
	for i := range n {
		code(&(*items)[i], c)
	}
}

// optional codes a value that may be nil.
func optional[T any](c *codec, item **T, code func(*T, *codec)) {
	present := *item != nil
	if c.flag(&present); !present {
		return
	}
	if c.reading {
		*item = new(T)
	}
	code(*item, c)
}
