// Command chiusa lets an AI agent read other people's mail and keep a memory
// without a message taking it over. This package is flags and wiring.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/alecthomas/kong"
)

type cli struct {
	globals

	Demo   demoCmd   `cmd:"" group:"Running" help:"See the whole product on an embedded mail server."`
	Serve  serveCmd  `cmd:"" group:"Running" help:"Serve the pages, the API and MCP, and keep mail current."`
	Status statusCmd `cmd:"" group:"Running" help:"Count messages, pages and what waits."`

	mailCommands    `embed:"" group:"Mail"`
	extractCommands `embed:"" group:"Mail"`
	modelCommands   `embed:"" group:"Mail"`

	Review         reviewCmd `cmd:"" group:"The queue" help:"Decide what waits."`
	outboxCommands `embed:"" group:"The queue"`

	wikiCommands  `embed:"" group:"Memory and the record"`
	traceCommands `embed:"" group:"Memory and the record"`

	Key           keyCmd     `cmd:"" group:"Agents" help:"Make and manage agents' keys."`
	Session       sessionCmd `cmd:"" group:"Agents" help:"See what tainted a session."`
	Drill         drillCmd   `cmd:"" group:"Agents" help:"Try scripted attacks and ordinary jobs against your policy."`
	agentCommands `embed:"" group:"Agents"`

	gateCommands  `embed:"" group:"The lock"`
	dmarcCommands `embed:"" group:"Domains"`

	Workspaces   workspaceCmd `cmd:"" name:"workspace" group:"Administration" help:"Make and list workspaces."`
	Board        boardCmd     `cmd:"" group:"Administration" help:"Read posts between workspaces, and say who may post to whom."`
	Skills       skillsCmd    `cmd:"" group:"Administration" help:"Deploy the skills that every workspace reads."`
	userCommands `embed:"" group:"Administration"`
	opsCommands  `embed:"" group:"Administration"`
}

// exitStatus ends the program with that status and no further message.
type exitStatus int

func (s exitStatus) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func main() {
	becomeWorker()
	becomeHook()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second signal kills
	out := &console{in: os.Stdin, data: os.Stdout, notes: os.Stderr}
	err := run(ctx, out, os.Args[1:])
	if status, ok := errors.AsType[exitStatus](err); ok {
		os.Exit(int(status))
	}
	if err != nil {
		out.note("chiusa: %v", err)
		os.Exit(1)
	}
}

// run parses and runs one command. A command's Run method asks by type for
// what it needs: the context, *console, *globals, *workspace.Installation or
// *workspace.Person. Only the last two open the data directory.
func run(ctx context.Context, out *console, args []string) error {
	var commands cli
	defer commands.close()
	parser, err := newParser(&commands, out.data, out.notes)
	if err != nil {
		return err
	}
	if len(args) == 0 {
		args = []string{"--help"}
	}
	parsed, err := parser.Parse(args)
	if err != nil {
		out.note("chiusa: %v; add --help for usage", err)
		return exitStatus(2)
	}
	parsed.BindTo(ctx, (*context.Context)(nil))
	parsed.Bind(out, &commands.globals)
	if err := errors.Join(parsed.BindToProvider(commands.installation), parsed.BindToProvider(commands.person)); err != nil {
		return err
	}
	return errors.Join(parsed.Run(), out.failure)
}

func newParser(commands *cli, data, notes io.Writer) (*kong.Kong, error) {
	return kong.New(commands, kong.Name("chiusa"), kong.Writers(data, notes), kong.Vars{"data": defaultData()},
		kong.Description("Let an AI agent read other people's mail and keep a memory, without a message taking it over.\n\n"+
			"Start with 'chiusa demo'."),
		kong.ConfigureHelp(kong.HelpOptions{Compact: true, NoExpandSubcommands: true}))
}
