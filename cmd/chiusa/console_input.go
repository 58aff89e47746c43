package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// terminal returns the descriptor of a stream that is a terminal.
func terminal(stream any) (fd int, is bool) {
	file, ok := stream.(*os.File)
	if !ok {
		return 0, false
	}
	return int(file.Fd()), term.IsTerminal(int(file.Fd()))
}

// open opens a file, or standard input for "-".
func (c *console) open(path string) (io.ReadCloser, error) {
	if path == "-" {
		return c.interruptible(func(to io.Writer) error {
			_, err := io.Copy(to, c.in)
			return err
		}), nil
	}
	return os.Open(path)
}

// interruptible gives what produce writes. A read of standard input cannot be
// cancelled, so on Ctrl-C it is left behind.
func (c *console) interruptible(produce func(io.Writer) error) io.ReadCloser {
	reader, writer := io.Pipe()
	produced := make(chan error, 1)
	go func() { produced <- produce(writer) }()
	go func() {
		select {
		case err := <-produced:
			writer.CloseWithError(err)
		case <-c.interrupted:
			writer.CloseWithError(context.Canceled)
		}
	}()
	return reader
}

// secret reads a password or token from standard input: without echo from a
// terminal, and otherwise without the encoding and line end that an editor adds.
func (c *console) secret(what string) (string, error) {
	const longest = 16 << 10
	fd, typed := terminal(c.in)
	if state, err := term.GetState(fd); typed && err == nil {
		defer func() { _ = term.Restore(fd, state) }() // Ctrl-C would leave the echo off
		c.note("%s:", what)
	}
	input := c.interruptible(func(to io.Writer) error {
		if !typed {
			_, err := io.Copy(to, transform.NewReader(c.in, unicode.BOMOverride(encoding.Nop.NewDecoder())))
			return err
		}
		line, err := term.ReadPassword(fd)
		if err == nil {
			_, err = to.Write(line)
		}
		return err
	})
	defer input.Close()
	data, err := io.ReadAll(io.LimitReader(input, longest+1))
	secret := strings.TrimRight(string(data), "\r\n")
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the %s: %w", strings.ToLower(what), err)
	case secret == "" || len(data) > longest || strings.ContainsAny(secret, "\r\n\x00"):
		return "", fmt.Errorf("standard input must hold the %s alone, on one line", strings.ToLower(what))
	}
	return secret, nil
}
