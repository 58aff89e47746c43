package connect

import "fmt"

// An Exit is a way by which text can leave a runtime with no hook call.
type Exit struct {
	What string
	// anyKey says that a tainted model can send what it likes through the exit, so
	// that Connect closes it whatever the key may read.
	anyKey bool
	// file is the index of the settings file in which the settings close the exit.
	file     int
	settings []setting
}

// ClosedBy returns the setting with which Connect closes the exit, or "" if it stays open.
func (e Exit) ClosedBy(readsText bool) string {
	if e.settings == nil || !e.anyKey && !readsText {
		return ""
	}
	return e.settings[0].name() + " = " + compact(e.settings[0].value)
}

// checkClosed names an exit that Connect would close, and that is open.
func (t Target) checkClosed(readsText bool) error {
	files := t.layout().files
	for _, exit := range t.Exits() {
		closedBy := exit.ClosedBy(readsText)
		if closedBy == "" {
			continue
		}
		file := files[exit.file]
		file.settings = exit.settings
		old, _ := read(file.path) // settings that are unreadable or missing are reported elsewhere
		if closed, err := file.edited(old, false); err == nil && old != "" && closed != old {
			return fmt.Errorf("%s does not switch off %s, which no hook sees (%s)", file.path, exit.What, closedBy)
		}
	}
	return nil
}

// Exits lists the runtime's ungated exits.
func (t Target) Exits() []Exit {
	set := func(path string, value any) setting { return setting{path: at(path), value: value, scalar: true} }
	ifSectionExists := func(s setting) setting {
		s.optional = true
		return s
	}
	closed := func(what string, file int, settings ...setting) Exit {
		return Exit{What: what, file: file, settings: settings, anyKey: true}
	}
	unhooked := func(how string) Exit {
		return Exit{What: "a conversation that is resumed without the hook (" + how + ")"}
	}
	// Telegram fetches a link in order to show it, so a reply to the owner could carry data to any site.
	const previews = "Telegram's previews of links in replies"
	replies := Exit{What: "the agent's replies in a chat, which all its members read, and other channels' previews of links in them"}
	return append(map[string][]Exit{
		"claude-code": {
			{What: "inline commands in the skills of an agent that --agent or --agents names", settings: []setting{set("disableSkillShellExecution", true)}},
			unhooked("--bare, --safe-mode, disableAllHooks"),
		},
		"codex": {
			closed("hosted web search", 1, set("web_search", "disabled")),
			closed("typing into a running command", 1, set("features.unified_exec_tty", false)),
			{What: "either of those, if you switch it on again with --search, -c, a profile or a project's settings"},
			unhooked("its trust withdrawn"),
		},
		"gemini": {unhooked("in a folder that you have not trusted"), {What: "inline commands in a custom command that you type"}},
		"hermes": {
			// Hermes reads the last of these sections that exists, so only the first can be made without hiding another.
			closed(previews, 0, set("platforms.telegram.disable_link_previews", true),
				ifSectionExists(set("gateway.platforms.telegram.disable_link_previews", true)), ifSectionExists(set("telegram.disable_link_previews", true))),
			replies, unhooked("HERMES_SAFE_MODE=1, the plugin disabled"),
		},
		"openclaw": {
			// A new section would switch the channel on.
			closed(previews+", if the settings name that channel", 0, ifSectionExists(set("channels.telegram.linkPreview", false))),
			replies, {What: "another plugin that rewrites an allowed call"}, unhooked("the plugin disabled"),
		},
		"pi": {{What: "a later extension that rewrites an allowed call"}, unhooked("--no-extensions")},
	}[t.Runtime], Exit{What: "the model's provider, which is sent all that the agent reads"})
}
