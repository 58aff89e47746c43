package main

import (
	"errors"
	"strings"

	"chiusa/internal/provenance"
	"chiusa/internal/workspace"
)

type proposalFlags struct {
	Level  *provenance.Level   `placeholder:"LEVEL" help:"observed (a note; the default), user_confirmed or org_verified."`
	For    []provenance.Action `placeholder:"ACTION" help:"The risk actions that the page may back."`
	Hunks  []int               `placeholder:"N" help:"Take only these hunks, as 'review show' numbers them, and reject the rest."`
	Edited string              `placeholder:"FILE" help:"Promote this text in place of the proposal's; - reads standard input."`
	Onto   string              `placeholder:"REVISION" help:"With --edited: the revision whose merged text you started from."`
}

func (f *proposalFlags) choice(out *console) (workspace.ProposalChoice, error) {
	choice := workspace.ProposalChoice{Capabilities: provenance.CapabilitiesOf(f.For...), Hunks: f.Hunks, Onto: f.Onto}
	if f.Level != nil {
		if choice.Level = *f.Level; choice.Level == provenance.Untrusted {
			return choice, errors.New("a promotion is to observed or higher; to keep the text out of the wiki, reject it")
		}
	}
	if f.Edited == "" {
		return choice, nil
	}
	text, err := readPageText(out, f.Edited)
	if err == nil && strings.TrimSpace(text) == "" {
		err = errors.New("the text given with --edited is empty; write the page's text, or reject the proposal")
	}
	choice.Text = &text
	return choice, err
}

func showProposal(out *console, proposal *workspace.ProposalView) {
	switch {
	case proposal.Deletes:
		out.line("Deletes %s", proposal.Path)
	case proposal.Base == "":
		out.line("Creates %s", proposal.Path)
	default:
		out.line("Changes %s", proposal.Base)
	}
	if proposal.Renames != "" {
		out.line("It is half of a rename; the other half is %s.", proposal.Renames)
	}
	hunk := 0
	for _, line := range proposal.Diff.Lines {
		if line.Hunk > hunk {
			hunk = line.Hunk
			out.line("@@ hunk %d", hunk)
		}
		out.text(string(line.Op) + strings.TrimSuffix(strings.TrimSuffix(line.Text, "\n"), "\r"))
	}
	if proposal.Moved {
		out.line("")
		out.line("The page has moved on. Merged with it (--onto %s), the text is:", proposal.Current)
		out.text(proposal.Merged)
	}
}
