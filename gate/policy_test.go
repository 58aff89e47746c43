package gate

import (
	"reflect"
	"strings"
	"testing"
	"unicode/utf16"

	"chiusa/internal/provenance"
)

func TestPolicyErrorsGiveTheLine(t *testing.T) {
	for text, want := range map[string]string{
		"folder: {}":                                        `line 1: "folder" is not a setting here; use one of allow, folders`,
		"folders:\n  scratch: [tmp]":                        "line 2: the folder \"tmp\" must start with /",
		"folders:\n  scratch: /":                            "line 2: \"/\" is too wide",
		"folders:\n  public: /a/../b":                       "line 2: the folder",
		"folders:\n  skills: /a\n  skills: /b":              `line 3: "skills" is given twice`,
		"folders:\n\tscratch: /a":                           "line 2: found character",
		"allow:\n  hosts:\n  - a.example\n  - https://b.io": `line 4: "https://b.io" is not a host`,
		"allow:\n  hosts: ['*.com']":                        "line 2: \"*.com\" is not a host",
		"allow:\n  hosts:\n    - *.example.com":             "line 3: ",
		"allow:\n  commands: ['*']":                         "line 2: a command starts with its program",
		"allow:\n  tools: [Bash]":                           `line 2: the tool "bash" cannot be allowed`,
		"tools:\n  x: harmless":                             `line 2: "harmless" is not a kind of tool`,
		"tools:\n  x: {action: PAY}":                        `line 2: "PAY" is not a risk action`,
		"tools:\n  x: {account: a}":                         "line 2: the tool x needs either",
		"tools:\n  '*': local":                              "line 2: \"*\" is not a tool's name",
		"tools:\n  pay_invoice: local":                      "line 2: a tool named pay_invoice is always",
		"owner:\n- {target: 1}":                             "line 2: an owner's channel",
		`labels: ['\Deleted']`:                              "line 1: the label",
		"labels: &a [x]\nowner: *a":                         "line 2: expected",
		"labels: [a]\n---\nlabels: [b]":                     "line 2: a policy is one document",
		"just words":                                        "line 1: expected lines",
		"a: b: c":                                           "line 1: mapping values",
		strings.Repeat("#", MaxPolicy+1):                    "over 256 KiB",
	} {
		if _, err := ParsePolicy([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.60q: %v, want %s", text, err, want)
		}
	}
}

func TestPolicyAsPeopleSaveIt(t *testing.T) {
	want := mustParse(t, testPolicy)
	wide := []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(testPolicy)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	for name, text := range map[string]string{
		"CRLF": strings.ReplaceAll(testPolicy, "\n", "\r\n"), "BOM": "\ufeff" + testPolicy[1:], "UTF-16": string(wide),
		"case":    strings.NewReplacer("folders", "Folders", "docs.example", "Docs.Example", "PAY_INVOICE", "pay-invoice", "crm_lookup: local", "CRM_Lookup: Local").Replace(testPolicy),
		"slashes": strings.NewReplacer("~/scratch", "~/scratch/", "/vault", "/vault/").Replace(testPolicy), "markers": "---" + testPolicy + "---\n",
	} {
		if got := mustParse(t, text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s: %+v", name, got)
		}
		if _, err := WithGrants([]byte(text), Grant{GrantHost, "b.example"}); err != nil {
			t.Errorf("editing it with %s: %v", name, err)
		}
	}
}

func TestTemplates(t *testing.T) {
	for _, name := range Templates() {
		text, err := Template(name)
		if err != nil {
			t.Fatal(err)
		}
		if isDefault := reflect.DeepEqual(mustParse(t, string(text)), DefaultPolicy()); isDefault != (name == DefaultTemplate) {
			t.Errorf("%s is the default policy: %v", name, isDefault)
		}
	}
	if !reflect.DeepEqual(mustParse(t, "# nothing\n"), DefaultPolicy()) {
		t.Error("an empty policy is not the default one")
	}
}

func TestEditsKeepTheRest(t *testing.T) {
	template, _ := Template(DefaultTemplate)
	for _, text := range []string{string(template), "", "allow:\ntools:\n", "allow: {hosts: a.example}\ntools: {Bank: local}"} {
		grants := []Grant{{GrantHost, "a.example"}, {GrantHost, "*.b.example"}, {GrantCommand, "echo 'a: b' #c\n- d"}}
		edited, err := WithGrants([]byte(text), append(grants, grants...)...)
		if err == nil {
			edited, err = WithTool(edited, "bank", Tool{Action: provenance.TransferFunds, Amount: "sum"})
		}
		if err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		policy := mustParse(t, string(edited))
		if !reflect.DeepEqual(policy.Allow, grants) || policy.tool("bank") != (Tool{Action: provenance.TransferFunds, Amount: "sum"}) ||
			strings.Count(string(edited), "# ") != strings.Count(text, "# ") {
			t.Errorf("%q became\n%s", text, edited)
		}
	}
}

func FuzzParsePolicy(f *testing.F) {
	f.Add([]byte(testPolicy))
	f.Fuzz(func(t *testing.T, text []byte) {
		policy, err := ParsePolicy(text)
		if err != nil {
			return
		}
		if d := Decide(policy, stranger, tool("delete_user", "{}")); d.Verdict == Allow {
			t.Error("a policy allowed a risk action without evidence")
		}
		Decide(policy, stranger, inProject(Bash("cp -r a* ~/b")))
		_, _ = WithGrants(text, Grant{GrantHost, "a.example"})
	})
}
