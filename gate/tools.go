package gate

import (
	"fmt"
	"slices"
	"strings"

	"chiusa/gate/shell"
	"chiusa/internal/provenance"
)

// ToolKind says how a tool's calls are read.
type ToolKind string

// The kinds that a policy may give a tool.
const (
	ToolLocal   ToolKind = "local"   // shows local data, and changes nothing that outlasts the conversation
	ToolOutside ToolKind = "outside" // shows outside text, and sends nothing
	ToolRead    ToolKind = "read"    // reads the file at a path
	ToolWrite   ToolKind = "write"   // writes the file at a path
	ToolShell   ToolKind = "shell"   // runs a command line
	ToolFetch   ToolKind = "fetch"   // reads a URL
	ToolSearch  ToolKind = "search"  // sends a query to a fixed service, and shows the results
	ToolChange  ToolKind = "change"  // changes local state
	ToolMemory  ToolKind = "memory"  // changes memory, skills or schedules
	ToolSend    ToolKind = "send"
	ToolDestroy ToolKind = "destroy"
	ToolBlock   ToolKind = "block"
)

const toolKinds = "local, outside, read, write, shell, fetch, search, change, memory, send, destroy, block"

// Valid reports whether a policy may give a tool that kind.
func (k ToolKind) Valid() bool { return slices.Contains(strings.Split(toolKinds, ", "), string(k)) }

// The kinds that only built-in tools have.
const (
	toolOwner   ToolKind = "owner"
	toolEdit    ToolKind = "edit"
	toolPatch   ToolKind = "patch"
	toolGrep    ToolKind = "grep"
	toolGlob    ToolKind = "glob"
	toolList    ToolKind = "list"
	toolBrowser ToolKind = "browser"
	toolAgent   ToolKind = "agent"
	toolMessage ToolKind = "message"
	toolProcess ToolKind = "process"
)

// builtIn knows the tools of Claude Code, Hermes, OpenClaw, pi, Codex and
// Gemini CLI by their lower-case names.
func builtIn(name string) ToolKind {
	switch name {
	case "bash", "monitor", "terminal", "exec", "run_shell_command":
		return ToolShell
	case "read", "read_file", "notebookread", "view_image", "memory_get", "lsp":
		return ToolRead
	case "grep", "search_files", "search_file_content", "grep_search", "read_many_files":
		return toolGrep
	case "glob", "find":
		return toolGlob
	case "ls", "list_directory":
		return toolList
	case "write", "write_file":
		return ToolWrite
	case "edit", "multiedit", "notebookedit", "replace":
		return toolEdit
	case "patch", "apply_patch":
		return toolPatch
	case "webfetch", "web_fetch", "web_extract", "browser_navigate":
		return ToolFetch
	case "websearch", "web_search", "x_search", "google_web_search":
		return ToolSearch
	case "message":
		return toolMessage
	case "sendmessage", "send_message", "sessions_send", "conversations_send":
		return ToolSend
	case "pushnotification":
		return toolOwner
	case "memory", "save_memory", "skill_manage", "skill_workshop",
		"croncreate", "crondelete", "schedulewakeup", "remotetrigger", "cronjob", "cronjob_manage", "automations", "cron":
		return ToolMemory
	case "enterworktree", "exitworktree":
		return ToolChange
	case "agent", "task", "delegate_task", "sessions_spawn", "invoke_agent":
		return toolAgent
	case "process", "process_manage":
		return toolProcess
	case "session_search", "sessions_history", "sessions_list", "browser_snapshot":
		return ToolOutside // other conversations may be tainted
	case "memory_search", "skill", "skill_view", "skills_list", "activate_skill", "cronlist", "toolsearch", "tool_search",
		"todowrite", "todo", "write_todos", "update_plan", "taskcreate", "taskupdate", "tasklist", "taskget", "taskstop",
		"taskoutput", "bashoutput", "killshell", "askuserquestion", "ask_user", "clarify", "enterplanmode", "exitplanmode",
		"enter_plan_mode", "exit_plan_mode", "structuredoutput":
		return ToolLocal
	}
	if name == "browser" || strings.HasPrefix(name, "browser_") {
		return toolBrowser
	}
	return ""
}

// OwnTools lists the tools that chiusa serves.
func OwnTools() []string {
	return []string{
		"mail_list", "mail_get", "mail_ask", "mail_reply", "mail_compose", "mail_done", "mail_label", "mail_archive",
		"wiki_boot", "wiki_list", "wiki_read", "wiki_search", "wiki_write", "wiki_append", "wiki_cite", "wiki_rename",
		"wiki_delete", "board_post", "board_read", "queue_status",
	}
}

// OwnTool returns which of chiusa's tools a runtime's name stands for. Only
// exact names count: "mcp_chiusa_x_post" may be the server "chiusa_x".
func OwnTool(name string) (tool string, ok bool) {
	for _, prefix := range [...]string{"mcp__chiusa__", "mcp_chiusa_", "chiusa__"} {
		if tool, ok = strings.CutPrefix(name, prefix); ok {
			return tool, slices.Contains(OwnTools(), tool)
		}
	}
	return "", false
}

// namedAction returns the risk action that a tool is named after, in any case
// or spelling, and behind any server's prefix.
func namedAction(name string) provenance.Action {
	const shortest = len("PAYINVOICE")
	if len(name) < shortest {
		return ""
	}
	letters := alphanumerics(name)
	for _, action := range provenance.AllCapabilities.Actions() {
		if strings.HasSuffix(letters, alphanumerics(string(action))) {
			return action
		}
	}
	return ""
}

func (p *Plan) readTool() {
	name := strings.ToLower(p.call.Tool)
	tool := p.policy.tool(name)
	if tool.Action == "" {
		tool.Action = namedAction(name)
	}
	if tool.Action != "" {
		p.risk = tool
		p.mentionAll()
		if tool.Kind != ToolBlock && builtIn(name) != ToolShell {
			return
		}
	}
	if _, own := OwnTool(p.call.Tool); own && !p.call.Foreign && tool.Kind != ToolBlock {
		p.add(ClassChiusa, "one of chiusa's own tools, which is judged when it arrives")
		return
	}
	if p.policy.reachesOwner(name, p.args) && tool.Kind != ToolBlock {
		tool.Kind = toolOwner
	}
	if !p.readFileTool(tool) {
		p.readOtherTool(tool)
	}
}

func (p *Plan) readOtherTool(tool Tool) {
	switch tool.Kind {
	case ToolShell:
		p.readShell(tool.arguments("command"))
	case ToolLocal:
		p.add(ClassLocal, "a tool with no effect outside the conversation")
	case toolOwner:
		p.add(ClassOwner, "a message to your owner")
	case ToolOutside:
		p.add(ClassOutside, "reading outside data")
	case ToolFetch:
		p.readFetch(p.texts(tool.arguments("url", "urls")...))
	case ToolSearch:
		p.add(ClassFetch, "a search, which sends its query")
	case toolBrowser:
		p.addShell(shell.Effect{Kind: shell.Exchange, Why: "an action in a browser"})
		p.mentionAll()
	case toolMessage:
		// Its other actions read the channel.
		p.effects = append(p.effects, effect{class: ClassSend, taints: !p.actionIs("", "send", "reply", "react"), Effect: shell.Effect{Why: "a message"}})
		p.mentionAll()
	case ToolSend:
		p.add(ClassSend, "a message")
		p.mentionAll()
	case ToolChange:
		p.add(ClassChange, "a change on this machine")
	case ToolDestroy:
		p.add(ClassDestroy, "a deletion")
	case ToolMemory:
		if p.actionIs("list", "status", "get", "view", "read") && p.get("operations").isNull() {
			p.add(ClassLocal, "reading local data")
		} else {
			p.add(ClassMemory, "a change to memory, skills or schedules")
		}
	case ToolBlock:
		p.add(ClassGuarded, "a tool that the policy rules out")
	case toolAgent:
		// A sub-agent shares the taint and its calls come here, if it runs in this runtime.
		if slices.ContainsFunc(p.texts("isolation", "runtime", "acp_command"), func(where string) bool {
			return where != "worktree" && where != "subagent"
		}) {
			p.unclassified("an agent that runs beyond the hook's reach")
		} else {
			p.add(ClassLocal, "a sub-agent, whose own calls are judged")
		}
	case toolProcess:
		if p.actionIs("list", "poll", "log", "wait") {
			p.add(ClassOutside, "the output of a running program, which another session may have started")
		} else {
			p.unclassified("input to a running program")
		}
	default:
		p.unclassified("a tool that chiusa does not know")
	}
}

func (p *Plan) actionIs(actions ...string) bool {
	action := p.get("action")
	return len(action.items) == 0 && slices.Contains(actions, action.text)
}

func (p *Plan) unclassified(why string) {
	p.addShell(shell.Effect{Kind: shell.Unknown, Why: why})
	p.mentionAll()
	for v := range p.args.scalars() {
		if shell.NamesAdminCommand(v.text) {
			p.add(ClassGuarded, "one of chiusa's own commands")
			return
		}
	}
}

// mentionAll takes any argument that looks like a path for one.
func (p *Plan) mentionAll() {
	for v := range p.args.scalars() {
		name := strings.TrimPrefix(v.text, "file://")
		if p.err == nil && len(name) <= maxPath && strings.ContainsAny(name, `/\`) && !strings.Contains(name, "://") && !strings.ContainsAny(name, "\n\x00") {
			p.addShell(shell.Effect{Kind: shell.Mention, Path: Path{Name: p.absolute(p.cwd, name)}})
		}
	}
}

func (p *Plan) readShell(keys []string) {
	command, env := p.get(keys[0]), shell.Env{Dir: p.cwd, Home: p.home, Scratch: DefaultScratch}
	env.Wanders = strings.EqualFold(p.call.Tool, "terminal") // Hermes reports its own directory, not the shell's
	switch {
	case command.isNull() && len(p.args.items) > 0 && (strings.EqualFold(p.call.Tool, "monitor") || strings.EqualFold(p.call.Tool, "terminal")):
		p.unclassified("a terminal or a connection")
		return
	case command.kind != '"' || strings.Contains(command.text, "\x00"):
		p.fail(fmt.Errorf("the argument %q must be a string without NUL", keys[0]))
		return
	}
	for _, dir := range p.texts("workdir", "dir_path", "cwd") {
		if env.Dir != p.cwd {
			p.fail(errAmbiguousKey)
		}
		env.Dir = p.absolute(p.cwd, dir)
	}
	for _, arg := range p.args.items {
		switch arg.key {
		case keys[0], "description", "timeout", "timeout_ms", "run_in_background", "background", "is_background",
			"persistent", "yieldMs", "pty", "notify_on_complete", "justification", "workdir", "dir_path", "cwd":
		case "env":
			for _, variable := range arg.items {
				env.Variables = append(env.Variables, variable.key+"="+variable.text)
			}
			if arg.kind != '{' && !arg.isNull() {
				p.fail(fmt.Errorf("the argument %q must be an object", "env"))
			}
		default:
			if !arg.isNull() && arg.text != "false" && (arg.key != "host" || arg.text == "node") {
				p.add(ClassChange, "a shell with an option that chiusa does not know")
			}
		}
	}
	effects, err := shell.Analyze(command.text, env)
	p.isShell = true
	p.fail(err)
	p.addShell(effects...)
}

func (p *Plan) readFetch(urls []string) {
	if len(urls) == 0 { // Gemini's addresses are in its prompt
		for _, prompt := range p.texts("prompt") {
			urls = slices.DeleteFunc(strings.Fields(prompt), func(word string) bool {
				return !strings.Contains(strings.TrimRight(word, ".:"), ".") && !strings.Contains(word, "://")
			})
		}
	}
	if len(urls) == 0 {
		p.addShell(shell.Effect{Kind: shell.Fetch})
	}
	for _, address := range urls {
		if strings.HasPrefix(strings.ToLower(address), "file:") {
			p.touch(shell.Read, p.cwd, address, false)
		} else {
			p.addShell(shell.Effect{Kind: shell.Fetch, Host: shell.Host(address)})
		}
	}
}
