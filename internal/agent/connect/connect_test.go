package connect

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/pelletier/go-toml/v2"
	"go.yaml.in/yaml/v3"
	"pgregory.net/rapid"

	"chiusa/gate"
	"chiusa/gate/links"
	"chiusa/internal/agent/hook"
	"chiusa/internal/test/testenv"
)

type fataler interface {
	Helper()
	Fatal(...any)
}

// must unwraps a result: must(call())(t).
func must[T any](value T, err error) func(fataler) T {
	return func(t fataler) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return value
	}
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	must(0, replace(path, text, 0o640))(t)
	return path
}

func newTarget(t *testing.T, runtime string) Target {
	return Target{Runtime: runtime, Home: t.TempDir(), Getenv: func(string) string { return "" }, Program: "/opt/Ada's tools/chiusa"}
}

var client = hook.Client{URL: "http://127.0.0.1:1", Key: "chiusa_secret"}

func apply(t *testing.T, changes []Change) {
	t.Helper()
	for _, change := range changes {
		must(change.Apply())(t)
	}
}

func TestRemoveRestoresEveryByteButTheClosedExits(t *testing.T) {
	closed := map[string]string{
		"hermes": "%splatforms:\n  telegram:\n    disable_link_previews: true\n",
		"codex":  "web_search = \"disabled\"\n%s\n[features]\nunified_exec_tty = false\n",
	}
	for _, tt := range []struct{ runtime, file, text string }{
		{"claude-code", ".claude/settings.json", "{\n  \"model\": \"x\",\n  \"big\": 12345678901234567890,\n  \"hooks\": {\n    \"PreToolUse\": [\n" +
			"      {\"matcher\": \"Bash\", \"hooks\": [{\"type\": \"command\", \"command\": \"lint <a> && b\"}]}\n    ]\n  }\n}\n"},
		{"claude-code", ".claude.json", `{"mcpServers":{"other":{"url":"http://example.com/"}},"z":"\u00e9"}`},
		{"claude-code", ".claude.json", "{}"},
		{"gemini", ".gemini/settings.json", "// mine\n{\n\t\"a\": 1, /* kept */\n\t\"mcpServers\": {\n\t\t// none yet\n\t},\n\t\"url\": \"http://example.com\" // last\n}\n"},
		{"openclaw", ".openclaw/openclaw.json", "{\n  plugins: { allow: ['a'], },\n  'mcp': {\n    servers: {\n      b: {n: +.5, s: 'it\\'s }'}, // b\n    },\n  },\n}"},
		{"pi", ".pi/agent/mcp.json", "{\n    \"mcpServers\": {\n        \"a\": {}\n    }\n}\n"},
		{"hermes", ".hermes/config.yaml", "# top\nmodel:   x   # why\n\nhooks:\n  # mine\n  pre_tool_call:\n    - command: lint # too\n\n# next\nprompt: |\n    a\n\n    b\nlist:\n- 1\n"},
		{"hermes", ".hermes/config.yaml", "# only a comment\n"},
		{"hermes", ".hermes/config.yaml", "plugins:\n  enabled:\n    - other\n"},
		{"codex", ".codex/config.toml", "model = 'x' # why\n\n[mcp_servers.other]\ncommand = \"y\"\n"},
	} {
		for form, saved := range map[string]func(string) string{
			"plain": strings.Clone, "BOM and CRLF": func(text string) string { return "\uFEFF" + strings.ReplaceAll(text, "\n", "\r\n") },
		} {
			t.Run(tt.file+" "+form, func(t *testing.T) {
				target, text, want := newTarget(t, tt.runtime), saved(tt.text), saved(fmt.Sprintf(cmp.Or(closed[tt.runtime], "%s"), tt.text))
				path := write(t, filepath.Join(target.Home, tt.file), text)
				apply(t, must(target.Connect(client))(t))
				connected := must(read(path))(t)
				if !strings.Contains(connected, "chiusa") || strings.Contains(connected, client.Key) {
					t.Errorf("connected:\n%s", connected)
				}
				if strings.Contains(text, "\r") && strings.Count(connected, "\n") != strings.Count(connected, "\r\n") {
					t.Errorf("line ends are mixed: %q", connected)
				}
				if kept := must(read(path + ".chiusa-backup"))(t); kept != text {
					t.Errorf("the copy holds %q", kept)
				}
				if again := must(target.Connect(client))(t); len(again) > 0 {
					t.Errorf("a second connect changes %+v", again)
				}
				// An upgrade to another path replaces our entries, and adds none.
				target.Program = "/usr/bin/chiusa"
				apply(t, must(target.Connect(client))(t))
				if moved := must(read(path))(t); strings.Contains(moved, "Ada") || strings.Count(moved, "--config") != strings.Count(connected, "--config") {
					t.Errorf("after a move:\n%s", moved)
				}
				apply(t, must(target.Remove())(t))
				if removed := must(read(path))(t); removed != want {
					t.Errorf("removed:\n%q\nwant\n%q\nconnected:\n%s", removed, want, connected)
				}
				if mode := must(os.Stat(path))(t).Mode().Perm(); mode != 0o640 || must(read(target.ClientFile()))(t) != "" {
					t.Errorf("the mode is %v, or the key is left", mode)
				}
			})
		}
	}
}

func TestWhatCannotBeMergedIsRefused(t *testing.T) {
	for _, tt := range []struct{ runtime, file, text, want string }{
		{"claude-code", ".claude/settings.json", "{\n\"a\": 1\n\"b\": 2}", "line 3"},
		{"claude-code", ".claude/settings.json", "{/* c */}", "would not load it"},
		{"claude-code", ".claude/settings.json", `[]`, "not a JSON object"},
		{"claude-code", ".claude/settings.json", `{"hooks": []}`, "another kind of value"},
		{"claude-code", ".claude/settings.json", `{"hooks": {"PreToolUse": {}}}`, "another kind of value"},
		{"claude-code", ".claude/settings.json", `{"disableAllHooks": true}`, "would not run"},
		{"claude-code", ".claude/settings.json", "\xff\xfe{\x00}\x00", "not UTF-8"},
		{"pi", ".pi/agent/mcp.json", `{"a":` + strings.Repeat("[", 1e5), "not a JSON object"},
		{"hermes", ".hermes/config.yaml", "a: [", "line 1"},
		{"hermes", ".hermes/config.yaml", "plugins: 3\n", "another kind of value"},
		{"hermes", ".hermes/config.yaml", "a: &x {}\nplugins: *x\n", "apart from the rest"},
		{"codex", ".codex/config.toml", "a = 1\nb = \n", "line 2"},
		{"codex", ".codex/config.toml", "mcp_servers = { a = { command = 'x' } }\n", "inline table"},
	} {
		target := newTarget(t, tt.runtime)
		write(t, filepath.Join(target.Home, tt.file), tt.text)
		if _, err := target.Connect(client); err == nil || !strings.Contains(err.Error(), tt.want) {
			t.Errorf("%.40q: %v; want %q", tt.text, err, tt.want)
		}
	}
}

func TestALinkedSettingsFileStaysALink(t *testing.T) {
	target := newTarget(t, "claude-code")
	kept, link := write(t, filepath.Join(t.TempDir(), "claude.json"), "{}"), filepath.Join(target.Home, ".claude.json")
	must(0, os.Symlink(kept, link))(t)
	apply(t, must(target.Connect(client))(t))
	if must(os.Readlink(link))(t) != kept || !strings.Contains(must(read(kept))(t), "chiusa") {
		t.Error("the link was replaced")
	}
}

func TestALinkToAFileThatIsNotYetThereStaysALink(t *testing.T) {
	target := newTarget(t, "claude-code")
	kept, link := filepath.Join(t.TempDir(), "claude.json"), filepath.Join(target.Home, ".claude.json")
	must(0, os.Symlink(kept, link))(t)
	apply(t, must(target.Connect(client))(t))
	if must(os.Readlink(link))(t) != kept || !strings.Contains(must(read(kept))(t), "chiusa") {
		t.Error("the link was replaced")
	}
}

func TestTheHookIsToldWhereTheSettingsAre(t *testing.T) {
	target, elsewhere := newTarget(t, "codex"), links.Follow(t.TempDir())
	target.Home = links.Follow(target.Home)
	if moves := must(target.moves())(t); moves != nil {
		t.Errorf("in the usual place: %v", moves)
	}
	target.Getenv = func(name string) string { return map[string]string{"CODEX_HOME": elsewhere}[name] }
	kept := write(t, filepath.Join(target.Home, "dotfiles/codex.toml"), "")
	must(0, os.Symlink(kept, filepath.Join(elsewhere, "config.toml")))(t)
	apply(t, must(target.Connect(client))(t))
	want := []gate.Move{{Path: elsewhere, Usual: target.Home + "/.codex"}, {Path: kept, Usual: target.Home + "/.codex/config.toml"}}
	if saved := must(hook.ReadClient(target.ClientFile()))(t); !reflect.DeepEqual(saved.Moved, want) {
		t.Errorf("%v, want %v", saved.Moved, want)
	}
}

func TestAReadOnlyFileIsLeftAlone(t *testing.T) {
	path := write(t, filepath.Join(t.TempDir(), "settings.json"), "{}")
	must(0, os.Chmod(path, 0o444))(t)
	if err := (Change{Path: path, Theirs: true}).Check(); err == nil || !strings.Contains(err.Error(), "make it writable") {
		t.Error(err)
	}
}

func TestInstalledCommandsDenyWhenChiusaIsGone(t *testing.T) {
	claude := newTarget(t, "claude-code")
	apply(t, must(claude.Connect(client))(t))
	var settings struct{ Hooks map[string][]hookGroup }
	must(0, json.Unmarshal([]byte(must(read(filepath.Join(claude.Home, ".claude/settings.json")))(t)), &settings))(t)
	for _, event := range []string{"PreToolUse", "UserPromptExpansion"} {
		cmd := exec.Command(testenv.Program(t, "sh"), "-c", settings.Hooks[event][0].Hooks[0].Command)
		if output, _ := cmd.CombinedOutput(); cmd.ProcessState.ExitCode() != 2 || !strings.Contains(string(output), "/opt/Ada's tools/chiusa") {
			t.Errorf("%s: status %d, %s", event, cmd.ProcessState.ExitCode(), output)
		}
	}
}

func TestHermesShellHooksGiveWayToThePlugin(t *testing.T) {
	target := newTarget(t, "hermes")
	const ours = "/usr/bin/chiusa hook hermes --config x"
	config := write(t, filepath.Join(target.Home, ".hermes/config.yaml"), "hooks:\n  pre_tool_call:\n    - command: lint\n    - command: "+ours+
		"\n  pre_llm_call:\n    - command: "+ours+"\nplugins:\n  disabled: [chiusa]\nmcp_servers: {} # none\n")
	approvals := write(t, filepath.Join(target.Home, ".hermes/shell-hooks-allowlist.json"),
		`{"approvals": [{"event": "a", "command": "`+ours+`"}, {"event": "a", "command": "lint"}, {"event": "b", "command": "`+ours+`"}]}`)
	apply(t, must(target.Connect(client))(t))
	text := must(read(config))(t) + must(read(approvals))(t)
	if strings.Contains(text, ours) || strings.Contains(text, "disabled") || strings.Count(text, "lint") != 2 || !strings.Contains(text, "# none") || !strings.Contains(text, "- chiusa") {
		t.Error(text)
	}
}

func TestConnectClosesTheExitsThatASettingCan(t *testing.T) {
	reader := client
	reader.Text = true
	for _, tt := range []struct{ runtime, file, text, want string }{
		{"claude-code", ".claude/settings.json", `{"disableSkillShellExecution": false}`, `"disableSkillShellExecution": true`},
		{"codex", ".codex/config.toml", "", `web_search = "disabled"`},
		{"codex", ".codex/config.toml", "web_search = 'live' # why\n[a]\nweb_search = 1\n", "web_search = \"disabled\" # why\n[a]\nweb_search = 1\n"},
		{"codex", ".codex/config.toml", "[features] # mine\r\napps = true\r\n", "# mine\r\nunified_exec_tty = false\r\napps"},
		{"codex", ".codex/config.toml", "features.apps = true\n", "features.unified_exec_tty = false\n"},
		{"codex", ".codex/config.toml", "[features]\nunified_exec_tty = true\n", "[features]\nunified_exec_tty = false\n"},
		{"hermes", ".hermes/config.yaml", "telegram:\n  reactions: true\n", "  reactions: true\n  disable_link_previews: true\n"},
		{"hermes", ".hermes/config.yaml", "model: m\n", "platforms:\n  telegram:\n    disable_link_previews: true\n"}, // its token may be in .env
		{"openclaw", ".openclaw/openclaw.json", "{channels: {telegram: {linkPreview: true}}}", "linkPreview: false"},
		{"openclaw", ".openclaw/openclaw.json", "{channels: {slack: {}}}", "{channels: {slack: {}},"},
	} {
		target := newTarget(t, tt.runtime)
		path := write(t, filepath.Join(target.Home, tt.file), tt.text)
		apply(t, must(target.Connect(client))(t))
		plain := must(read(path))(t)
		apply(t, must(target.Connect(reader))(t))
		onlyForText := tt.runtime == "claude-code" // the model has no say in what leaves that way
		if text := must(read(path))(t); !strings.Contains(text, tt.want) || (text != plain) != onlyForText {
			t.Errorf("%q became %q, and with text %q; want %q", tt.text, plain, text, tt.want)
		}
		if again := must(target.Connect(reader))(t); len(again) > 0 {
			t.Errorf("a second connect changes %+v", again)
		}
	}
}

func TestAnOldHermesIsRefused(t *testing.T) {
	bin := t.TempDir()
	t.Setenv("PATH", bin)
	for says, want := range map[string]string{
		"Hermes Agent v0.18.2 (2026.7.7)": "update Hermes", "Hermes Agent v0.9.0 (2026.4.13)": "update Hermes", "Traceback": "names no release",
		"Hermes Agent v0.19.0 (2026.7.20)": "<nil>", "Hermes Agent v1.2.0": "<nil>",
	} {
		must(0, os.Chmod(write(t, filepath.Join(bin, "hermes"), "#!/bin/sh\necho '"+says+"'\n"), 0o700))(t)
		if err := newTarget(t, "hermes").CheckRelease(t.Context()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: %v, want %q", says, err, want)
		}
	}
}

func TestAHookThatMayNotBeLoadedIsReported(t *testing.T) {
	t.Setenv("PATH", t.TempDir())
	for _, tt := range []struct{ runtime, file, text, want string }{
		{"codex", ".codex/config.toml", "", "certain"},
		{"codex", ".codex/config.toml", "[features]\nhooks = false\n[hooks.state.x]\ntrusted_hash = 'y'\n", "certain"},
		{"codex", ".codex/config.toml", "[hooks.state.x]\ntrusted_hash = 'y'\n", "possible"},
		{"gemini", ".gemini/settings.json", "{}", "possible"},
		{"gemini", ".gemini/settings.json", `{"security": {"folderTrust": {"enabled": false}}}`, "none"},
	} {
		target := newTarget(t, tt.runtime)
		write(t, filepath.Join(target.Home, tt.file), tt.text)
		apply(t, must(target.Connect(client))(t))
		got := "none"
		if gap := target.Gap(t.Context()); gap != nil {
			got = map[bool]string{true: "certain", false: "possible"}[gap.Certain]
		}
		if got != tt.want {
			t.Errorf("%s with %q: %s, want %s", tt.runtime, tt.text, got, tt.want)
		}
	}
}

func TestJSONEditsKeepCommentsWhereverTheyStand(t *testing.T) {
	s := setting{path: at("a.chiusa"), value: mcpServer{Command: "x"}}
	rapid.Check(t, func(t *rapid.T) {
		tokens := rapid.SampledFrom([]string{`{ }`, `{ "b" : 1 }`, `{ "a" : { } , "b" : [ 1 , ] , }`, `{ a : { "c" : 2 } }`, `{ a : null }`,
			`{ a : { chiusa : 1 , "c" : 2 } }`, `{ b : 1 , a : { "c" : 2 , chiusa : 1 } }`, `{ a : { chiusa : 1 } , b : 2 }`}).Draw(t, "tokens")
		var text string
		for token := range strings.FieldsSeq(tokens) {
			// A comment inside our own entry goes with it.
			if text += token; !strings.HasSuffix(text, "chiusa") && !strings.HasSuffix(text, "chiusa:") && !strings.HasSuffix(text, "a") && !strings.HasSuffix(text, `"a"`) && token != ":" {
				text += rapid.SampledFrom([]string{"", " ", "\n", "\r\n  ", "/*#*/", " // #,}\n"}).Draw(t, "space")
			}
		}
		for _, remove := range []bool{false, true} {
			edited := must(editJSON5(text, s, remove))(t)
			_, missing := must(parseJSON(edited))(t).descend(s.path)
			count := func(text string) []int {
				return []int{strings.Count(text, "#"), strings.Count(text, "b"), strings.Count(text, `"c"`)}
			}
			if len(missing) > 0 != remove || !reflect.DeepEqual(count(edited), count(text)) {
				t.Fatalf("%q became %q", text, edited)
			}
			text = edited
		}
	})
}

func FuzzEditJSON5(f *testing.F) {
	f.Add("{hooks: {PreToolUse: [ // c\n]}, }")
	f.Add(`{"hooks":{"PreToolUse":[{"hooks":[{"command":"x hook pi --config y"},1]}]}}`)
	s := Target{Runtime: "pi"}.commandHooks("PreToolUse", 1, "")[0]
	f.Fuzz(func(t *testing.T, text string) {
		if edited, err := editJSON5(text, s, false); err == nil {
			must(parseJSON(must(editJSON5(edited, s, true))(t)))(t)
		}
	})
}

// fuzzEdit checks that our entry can be added, is then left alone, and can be
// taken out again, and that the file's other sections never change.
func fuzzEdit(f *testing.F, edit func(string, setting, bool) (string, error), decode func([]byte, any) error, seeds ...string) {
	s := setting{path: at("servers.chiusa"), value: mcpServer{Command: "x", Args: []string{"mcp"}}}
	for _, seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		read := func(text string) (others string, ours any, err error) {
			var all map[string]any
			err = decode([]byte(text), &all)
			servers, _ := all["servers"].(map[string]any)
			if mixed, ok := all["servers"].(map[any]any); ok {
				servers = map[string]any{"chiusa": mixed["chiusa"]}
			}
			delete(all, "servers")
			return fmt.Sprint(all), servers["chiusa"], err
		}
		want, _, unreadable := read(text)
		added, err := edit(text, s, false)
		if unreadable != nil || err != nil {
			return
		}
		if others, ours, err := read(added); err != nil || others != want || ours == nil || must(edit(added, s, false))(t) != added {
			t.Fatalf("it became %q (%v)", added, err)
		}
		if removed, err := edit(added, s, true); err == nil {
			if others, _, err := read(removed); removed != "" && (err != nil || others != want) {
				t.Fatalf("it became %q, and then %q (%v)", added, removed, err)
			}
		}
	})
}

func FuzzEditJSON(f *testing.F) {
	fuzzEdit(f, editJSON, json.Unmarshal, `{"a": [1, {"b": "}"}], "servers": {"chiusa": {"url": "x"}, "c": {}}}`)
}

func FuzzEditYAML(f *testing.F) {
	fuzzEdit(f, editYAML, yaml.Unmarshal, "# top\na: |\n  text\nservers:\n  b: {c: 1} # why\n\n# next\nd: [1]\n", " \r ")
}

func FuzzEditTOML(f *testing.F) {
	fuzzEdit(f, editTOML, toml.Unmarshal, "a = '''\ntext\n'''\n[servers.chiusa]\nurl = 'x' # why\n[servers.chiusa.env]\nb = 1\n[[c]]\nd = [\n[1],\n]\n",
		"a = '''\n[servers.chiusa]\ntext\n[b]\n'''\n")
}
