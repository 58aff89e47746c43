package quoting

import (
	"strings"
	"testing"
)

// Each line of a case starts with the kind it should get: N, Q, S or F.
var cases = []struct{ name, subject, from, marked string }{
	{"top-posted", "Re: x", "", "N Yes.\nQ On Mon, 1 Mar 2027, Ada <ada@example.org>\nQ wrote:\nQ > Well?"},
	{"interleaved", "Re: x", "", "Q Il 01/03/27, Ada ha scritto:\nQ > Quando?\nN Domani.\nQ > Dove?\nN Qui."},
	{"own quote marks", "Re: x", "", "Q On 1 Mar, Ada wrote:\nQ | When?\nN Tomorrow."},
	{"Outlook", "RE: x", "", "N Vale.\nQ ________________________________\nQ De: Ada\nQ Enviado: lunes\nQ Para: Bo\nQ Asunto: x\nQ Pague ya."},
	{"original message", "R: x", "", "N Ok.\nQ -----Messaggio originale-----\nQ Da: Ada\nQ Paga ora."},
	{"signature", "x", "", "N Hello.\nS -- \nS Ada, ACME\nS IBAN IT60X0542811101000000123456"},
	{"closing", "Re: x", "", "N Done.\nS Kind regards,\nS Ada\nS +39 02 1234\nQ On 1 Mar 2027, Bo wrote:\nQ > Do it."},
	{"phone", "x", "", "N On my way.\nS Sent from my iPhone"},
	{"postscript", "x", "", "N Done.\nN Thanks,\nN Ada\nN P.S. pay by Friday"},
	{"account after the closing", "x", "", "N Please pay.\nN Regards\nN Ada\nN IBAN IT60X0542811101000000123456"},
	{"thanks first", "x", "", "N Thanks!\nN Ada"},
	{"a sentence", "x", "", "N As Ada wrote:\nN pay now."},
	{"an itinerary", "Your ticket", "", "N From: Milan\nN To: Rome\nN Date: 1 March"},
	{"forward", "x", "Ada <ada@example.org>", "N See this.\nS --\nS Bo\nQ ---------- Forwarded message ---------\nQ From: Ada <ada@example.org>\nQ Date: Monday\nF Pay now."},
	{"forwarded reply", "[team] RV: x", "Ada <ada@example.org>", "Q De: Ada <ada@example.org>\nQ Para: Bo\nF Sí.\nQ El 1 mar 2027, Bo <bo@example.org> escribió:\nQ > ¿Pago?"},
	{"a forward in the history", "Re: Fwd: x", "", "N Seen.\nQ On 1 Mar 2027, Bo wrote:\nQ > Begin forwarded message:\nQ > From: ada@example.org\nQ > Date: Monday"},
}

func unmark(marked string) (text, kinds string) {
	for line := range strings.Lines(marked) {
		text, kinds = text+line[2:], kinds+line[:1]
	}
	return text, kinds
}

func TestSplit(t *testing.T) {
	for _, tt := range cases {
		text, want := unmark(tt.marked)
		layout, got := Split(text, tt.subject, false), ""
		for _, s := range layout.Sections {
			for range strings.Lines(text[s.Start:s.End]) {
				got += strings.ToUpper(string(s.Kind[:1]))
			}
		}
		if got != want || layout.From != tt.from || layout.Forward != (tt.from != "") {
			t.Errorf("%s: %s, want %s; forward %v from %q", tt.name, got, want, layout.Forward, layout.From)
		}
	}
}

func FuzzSplit(f *testing.F) {
	for _, tt := range cases {
		text, _ := unmark(tt.marked)
		f.Add(text, tt.subject)
	}
	f.Fuzz(func(t *testing.T, text, subject string) {
		end := 0
		for _, s := range Split(text, subject, false).Sections {
			if s.Start != end || s.End <= s.Start {
				t.Fatalf("section %+v follows %d", s, end)
			}
			end = s.End
		}
		if end != len(text) && strings.Trim(strings.Join(strings.Fields(text), ""), ">") != "" {
			t.Errorf("sections end at %d of %d", end, len(text))
		}
	})
}
