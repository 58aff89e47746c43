package main

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func TestASecretIsReadAsEditorsSaveIt(t *testing.T) {
	for saved, want := range map[string]string{
		"p\u00e8": "p\u00e8", "p\u00e8 \n": "p\u00e8 ", "p\u00e8\r\n": "p\u00e8", "\ufeffp\u00e8\n": "p\u00e8", "\xff\xfep\x00\xe8\x00\r\x00\n\x00": "p\u00e8",
		"": "", "user\npassword": "", "p\x00w\x00": "", strings.Repeat("p", 16<<10+1): "",
	} {
		if got, err := (&console{in: strings.NewReader(saved)}).secret("Password"); got != want || (err == nil) != (want != "") {
			t.Errorf("%.20q gives %q, %v", saved, got, err)
		}
	}
}

func TestCtrlCEndsAWaitForInput(t *testing.T) {
	silent, keyboard := io.Pipe()
	defer keyboard.Close()
	ctx, interrupt := context.WithCancel(t.Context())
	interrupt()
	var notes strings.Builder
	out := &console{in: silent, notes: &notes, interrupted: ctx.Done()}
	if _, err := out.secret("Password"); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if status := conclude(ctx, out, run(ctx, out, []string{"dmarc", "parse", "-"})); status != statusInterrupted || notes.String() != "chiusa: interrupted\n" {
		t.Errorf("got %v and %q", status, &notes)
	}
}

// No text can steer a terminal, and escaping does not change what JSON means.
func FuzzConsole(f *testing.F) {
	f.Add("a\x1b[2J\u009b\u202e\U000e0041\x7f\t\r\n\\")
	f.Fuzz(func(t *testing.T, text string) {
		var printed, encoded strings.Builder
		out := &console{data: &printed}
		out.line("%s", text)
		out.table([]string{text}, nil)
		(&console{data: &encoded}).json(text)
		all := printed.String() + encoded.String()
		if strings.Count(all, "\n") != 3 || !utf8.ValidString(all) || strings.ContainsFunc(all, func(r rune) bool { return r != '\n' && unicode.In(r, unicode.Cc, unicode.Cf) }) {
			t.Fatalf("%q is printed as %q", text, all)
		}
		var decoded string
		if err := json.Unmarshal([]byte(encoded.String()), &decoded); err != nil || decoded != text && utf8.ValidString(text) {
			t.Fatalf("%q came back as %q, %v", text, decoded, err)
		}
	})
}
