package connect

// An Exit is a way by which text can leave a runtime with no hook call. They
// matter most with a key that may read whole messages.
type Exit struct {
	What string
	// anyKey says that a tainted model can send what it likes through the exit, so
	// that Connect closes it whatever the key may read.
	anyKey bool
	// file is the index of the settings file in which setting closes the exit.
	file    int
	setting setting
}

// ClosedBy returns the setting with which Connect closes the exit, or "" if it stays open.
func (e Exit) ClosedBy(readsText bool) string {
	if e.setting.path == nil || !e.anyKey && !readsText {
		return ""
	}
	return e.setting.name() + " = " + compact(e.setting.value)
}

// Exits lists the runtime's ungated exits.
func (t Target) Exits() []Exit {
	closed := func(what string, file int, path string, value any) Exit {
		return Exit{What: what, file: file, setting: setting{path: at(path), value: value, scalar: true}}
	}
	always := func(exit Exit) Exit {
		exit.anyKey = true
		return exit
	}
	unhooked := func(how string) Exit {
		return Exit{What: "a conversation that is resumed without the hook (" + how + ")"}
	}
	// Telegram fetches a link in order to show it, so a reply to the owner could carry data to any site.
	const previews = "Telegram's previews of links in replies"
	// A new telegram section would switch the channel on in OpenClaw, and hide the one under platforms from Hermes.
	ifNamed := func(path string, value bool) Exit {
		exit := closed(previews+", if the settings have a section for it", 0, path, value)
		exit.setting.optional = true
		return always(exit)
	}
	replies := Exit{What: "the agent's replies in a chat, which all its members read, and other channels' previews of links in them"}
	return append(map[string][]Exit{
		"claude-code": {
			closed("inline commands in the skills of an agent that --agent or --agents names", 0, "disableSkillShellExecution", true),
			unhooked("--bare, --safe-mode, disableAllHooks"),
		},
		"codex": {
			always(closed("hosted web search", 1, "web_search", "disabled")),
			always(closed("typing into a running command", 1, "features.unified_exec_tty", false)),
			{What: "either of those, if you switch it on again with --search, -c, a profile or a project's settings"},
			unhooked("its trust withdrawn"),
		},
		"gemini": {unhooked("in a folder that you have not trusted"), {What: "inline commands in a custom command that you type"}},
		"hermes": {
			always(closed(previews, 0, "platforms.telegram.extra.disable_link_previews", true)), ifNamed("telegram.disable_link_previews", true),
			replies, unhooked("HERMES_SAFE_MODE=1, the plugin disabled"),
		},
		"openclaw": {ifNamed("channels.telegram.linkPreview", false), replies, {What: "another plugin that rewrites an allowed call"}, unhooked("the plugin disabled")},
		"pi":       {{What: "a later extension that rewrites an allowed call"}, unhooked("--no-extensions")},
	}[t.Runtime], Exit{What: "the model's provider, which is sent all that the agent reads"})
}
