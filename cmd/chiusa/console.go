package main

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"strings"
	"text/tabwriter"
	"time"
	"unicode"
	"unicode/utf16"
)

// console is a command's terminal. Data goes to standard output; progress and
// errors go to standard error. Every method writes characters that could steer
// a terminal or hide text as escapes, since much of what we print is from outside.
type console struct {
	in io.Reader
	// data and notes are for bytes that must stay exact, such as an export.
	data, notes io.Writer
	// interrupted is closed by Ctrl-C, which ends a wait for input.
	interrupted <-chan struct{}
	// failure is the first error in writing data; it fails the command.
	failure error
}

func (c *console) write(text string) {
	_, err := io.WriteString(c.data, text)
	c.failure = cmp.Or(c.failure, err)
}

// line prints one line of data. A line break in an argument is escaped too.
func (c *console) line(format string, args ...any) {
	c.write(escape(fmt.Sprintf(format, args...), "") + "\n")
}

// text prints data that has lines of its own.
func (c *console) text(text string) {
	c.write(escape(strings.TrimSuffix(text, "\n"), "\n\t") + "\n")
}

// note prints progress, advice or an error.
func (c *console) note(format string, args ...any) {
	_, _ = fmt.Fprintln(c.notes, escape(fmt.Sprintf(format, args...), "\n"))
}

// json prints a value as one line of JSON.
func (c *console) json(value any) {
	var line bytes.Buffer
	encoder := json.NewEncoder(&line)
	encoder.SetEscapeHTML(false)
	c.failure = cmp.Or(c.failure, encoder.Encode(value))
	c.write(escape(line.String(), "\n"))
}

// table prints rows in columns under a header.
func (c *console) table(header []string, rows [][]string) {
	var aligned strings.Builder
	columns := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	for _, row := range append([][]string{header}, rows...) {
		cells := make([]string, len(row))
		for i, cell := range row {
			cells[i] = escape(cell, "")
		}
		_, _ = fmt.Fprintln(columns, strings.Join(cells, "\t"))
	}
	_ = columns.Flush()
	c.write(aligned.String())
}

// list prints values as a JSON array, or as a table of row(value), or says on
// standard error that there are none.
func list[T any](c *console, asJSON bool, values []T, none string, header []string, row func(T) []string) {
	switch {
	case asJSON:
		c.json(append([]T{}, values...))
	case len(values) == 0:
		c.note("%s", none)
	default:
		rows := make([][]string, len(values))
		for i, value := range values {
			rows[i] = row(value)
		}
		c.table(header, rows)
	}
}

// jsonFlag is embedded by the commands that can print JSON.
type jsonFlag struct {
	JSON bool `name:"json" help:"Print JSON."`
}

// when formats a time for a table.
func when(t time.Time) string {
	if t.IsZero() {
		return "-"
	}
	return t.Local().Format("2006-01-02 15:04")
}

// escape writes control and invisible characters as \uXXXX, which means the
// same inside JSON, except for those in keep.
func escape(text, keep string) string {
	unsafe := func(r rune) bool {
		if r < unicode.MaxASCII {
			return r < ' ' && !strings.ContainsRune(keep, r)
		}
		return unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp, unicode.Other_Default_Ignorable_Code_Point, unicode.Variation_Selector)
	}
	text = strings.ToValidUTF8(text, "\uFFFD")
	if !strings.ContainsFunc(text, unsafe) {
		return text
	}
	var escaped strings.Builder
	for _, r := range text {
		if !unsafe(r) {
			escaped.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&escaped, `\u%04x`, unit)
		}
	}
	return escaped.String()
}
