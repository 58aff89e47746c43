package main

import (
	"context"
	"io"
	"os"

	"chiusa/extractor"
	"chiusa/internal/sandbox"
	"chiusa/internal/workspace"
)

type extractCommands struct {
	Extract  extractCmd `cmd:"" help:"Print the card of each message file, as a line of JSON."`
	Confined runCmd     `cmd:"" name:"run" group:"The lock" help:"Run a command with no network and only the scratch folder writable."`
}

// becomeWorker does not return if this process was started as a sandboxed worker.
func becomeWorker() { sandbox.Main(workspace.Programs()...) }

type extractCmd struct {
	Text  bool     `help:"Add the visible text, the new part of it, the hidden text and the attachments' text."`
	Files []string `arg:"" name:"file" help:"A .eml file, or - for standard input."`
}

type extracted struct {
	File string `json:"file"`
	extractor.Card
}

type extractedText struct {
	extracted
	Text            string   `json:"text"`
	NewText         string   `json:"new_text"`
	HiddenText      string   `json:"hidden_text,omitempty"`
	AttachmentTexts []string `json:"attachment_texts,omitempty"`
	Repairs         []string `json:"repairs,omitempty"`
}

// Run goes on past a file that it cannot open, and fails at the end.
func (c *extractCmd) Run(ctx context.Context, out *console, g *globals) (status error) {
	pool := extractor.NewPool(extractor.Options{NoSandbox: g.NoSandbox})
	defer pool.Close()
	for _, file := range c.Files {
		raw, err := readMessageFile(out.in, file)
		if err != nil {
			out.note("chiusa: %v; name files that each hold one message", err)
			status = exitStatus(1)
			continue
		}
		results, err := pool.Backfill(ctx, []extractor.Message{{Raw: raw}})
		if err != nil {
			return err
		}
		r := results[0]
		if card := (extracted{file, r.Card}); c.Text {
			out.json(extractedText{card, r.Text, r.NewText(), r.Hidden, r.AttachmentTexts, r.Repairs})
		} else {
			out.json(card)
		}
	}
	return status
}

// readMessageFile reads just enough to tell that a file is over the limit.
func readMessageFile(in io.Reader, name string) ([]byte, error) {
	if name != "-" {
		file, err := os.Open(name)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		in = file
	}
	return io.ReadAll(io.LimitReader(in, extractor.MaxMessageSize+1))
}
