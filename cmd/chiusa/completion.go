package main

import (
	"slices"
	"strings"

	"github.com/alecthomas/kong"
)

// completionCmd is ours because kong has no completion of its own.
type completionCmd struct {
	Shell string `arg:"" enum:"bash,zsh,fish" help:"bash, zsh or fish."`
}

func (*completionCmd) Help() string {
	return `Add the line for your shell to its start-up file:

  source <(chiusa completion bash)
  source <(chiusa completion zsh)
  chiusa completion fish | source`
}

// Each script asks this program, so it is never out of date, and offers files
// when there is no answer.
func (c *completionCmd) Run(out *console) error {
	switch c.Shell {
	case "bash":
		out.text(`_chiusa() {
  COMPREPLY=($(chiusa __complete "${COMP_WORDS[@]:0:COMP_CWORD+1}" 2>/dev/null))
}
complete -o default -F _chiusa chiusa`)
	case "zsh":
		out.text(`_chiusa() {
  local -a offers=($(chiusa __complete "${(@)words[1,CURRENT]}" 2>/dev/null))
  if (( $#offers )); then compadd -a offers; else _files; fi
}
(( $+functions[compdef] )) || { autoload -Uz compinit && compinit }
compdef _chiusa chiusa`)
	case "fish":
		out.text(`function __chiusa_offers
    set -l current (commandline -ct)
    chiusa __complete (commandline -opc) "$current" 2>/dev/null
end
complete -c chiusa -f -n 'count (__chiusa_offers) >/dev/null' -a '(__chiusa_offers)'`)
	}
	return nil
}

type completeCmd struct {
	// Words is the command line, from the program's name to the word being typed.
	Words []string `arg:"" optional:""`
}

func (c *completeCmd) Run(out *console, parsed *kong.Context) error {
	if last := len(c.Words) - 1; last > 0 {
		for _, offer := range offers(parsed.Model.Node, c.Words[1:last], c.Words[last]) {
			if strings.HasPrefix(offer, c.Words[last]) {
				out.line("%s", offer)
			}
		}
	}
	return nil
}

// offers lists what could follow the words that are typed.
func offers(node *kong.Node, typed []string, current string) (all []string) {
	var awaited *kong.Flag // the flag whose value comes next
	positional := 0
	for _, word := range typed {
		child := slices.IndexFunc(node.Children, func(n *kong.Node) bool { return n.Name == word })
		switch {
		case word == "=": // bash splits --flag=value
		case awaited != nil:
			awaited = nil
		case strings.HasPrefix(word, "-"):
			for _, flag := range slices.Concat(node.AllFlags(false)...) {
				if word == "--"+flag.Name && !flag.IsBool() {
					awaited = flag
				}
			}
		case child >= 0:
			node = node.Children[child]
		default:
			positional++
		}
	}
	switch {
	case awaited != nil:
		all = awaited.EnumSlice()
	case strings.HasPrefix(current, "-"):
		for _, flag := range slices.Concat(node.AllFlags(true)...) {
			all = append(all, "--"+flag.Name)
		}
	case positional < len(node.Positional):
		all = node.Positional[positional].EnumSlice()
	default:
		for _, child := range node.Children {
			if !child.Hidden {
				all = append(all, child.Name)
			}
		}
	}
	return slices.DeleteFunc(all, func(offer string) bool { return offer == "" })
}
