package words

import (
	"strings"
	"testing"
	"testing/fstest"
)

func compile(source string) (*Grammar, error) {
	return Compile(fstest.MapFS{"xx.txt": {Data: []byte(source)}}, "*.txt", []string{"x"}, Line)
}

func TestNotation(t *testing.T) {
	for _, tt := range []struct{ grammar, text, want string }{
		{"x: caffe", "un CAFFÈ, due caffettiere", "CAFFÈ"},
		{"$v = pag{a,are} set_up\nx: $v|send\n  |post it", "paga it; set-up it; post it; pag it", "paga it|set-up it|post it"},
		{"@a = a are{,lo}\nx: {pag,sald}{@a}", "paga, saldare, pagarelo, pago", "paga|saldare|pagarelo"},
		{"x: send the? file", "send file, send the file, send a file", "send file|send the file"},
		{"x: send ..2 file", "send my old file; send my very old file; send it. File", "send my old file"},
		{"x: room #", "room 12, room b", "room 12"},
		{"x: ^please go", "Go, we go, please go", "Go|go"},
		{"x: -never share", "never ever share. Never mind, SHARE", "SHARE"},
		{"x: pay !attention|a_visit", "pay attention, pay a visit, PAY a bill", "PAY"},
		{`x: "<" system ">"`, "system <SYSTEM> <system", "SYSTEM"},
		{"$abbreviation = mr\nx: ask ..2 now", "ask Mr. Lee now; ask Lee. Now", "ask Mr. Lee now"},
		{"x: pay now", "Pay\nNow\n" + strings.Repeat("word ", 13) + "pay\nNow", "pay\nNow"},
	} {
		g, err := compile(tt.grammar)
		if err != nil {
			t.Fatal(err)
		}
		text := g.Read(tt.text)
		var got []string
		for _, m := range text.All(1) {
			got = append(got, tt.text[text.Tokens[m.From].Start:text.Tokens[m.To-1].End])
		}
		if strings.Join(got, "|") != tt.want {
			t.Errorf("%q in %q finds %q, want %q", tt.grammar, tt.text, got, tt.want)
		}
	}
}

func TestBadGrammar(t *testing.T) {
	for source, want := range map[string]string{
		"y: a": "unknown label", "x: $missing": "not defined", "x: a{@b}": "not defined", "x: a{b": "brace", "x: a? b": "must begin", "a b c": "neither", "x: a||b": "no word",
	} {
		if _, err := compile(source); err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "xx.txt") {
			t.Errorf("%q gives %v, want %q", source, err, want)
		}
	}
}

func TestEveryDisguiseHasItsLetter(t *testing.T) {
	if got := Fold(disguises); got != disguised {
		t.Errorf("Fold(%q) = %q, want %q", disguises, got, disguised)
	}
}
