package main

import (
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/term"
)

// secret reads a password or token from standard input: without echo from a
// terminal, and otherwise without the BOM and line end that an editor adds.
func (c *console) secret(what string) (string, error) {
	const longest = 16 << 10
	var data []byte
	var err error
	if file, ok := c.in.(*os.File); ok && term.IsTerminal(int(file.Fd())) {
		c.note("%s:", what)
		data, err = term.ReadPassword(int(file.Fd()))
	} else {
		data, err = io.ReadAll(io.LimitReader(c.in, longest+1))
	}
	secret := strings.TrimRight(strings.TrimPrefix(string(data), "\uFEFF"), "\r\n")
	switch {
	case err != nil:
		return "", fmt.Errorf("reading the %s: %w", strings.ToLower(what), err)
	case secret == "" || len(data) > longest || strings.ContainsAny(secret, "\r\n"):
		return "", fmt.Errorf("standard input must hold the %s alone, on one line", strings.ToLower(what))
	}
	return secret, nil
}
