package outbox

import (
	"slices"
	"strings"
	"testing"
)

func TestHighlight(t *testing.T) {
	thread := []string{"Hello, what is the price of the Aurora lamp? See https://shop.example.com/lamp. Order 7731."}
	readings := slices.Concat([]Reading{
		{FromMail, "m1", "Bianchi pays 1.234,50 for the Aurora, password swordfish, 合同金额"},
		{FromWiki, "bank.md", "Our IBAN is IT60X0542811101000000123456. The floor price is 85. Bianchi. Order 7731."},
	}, slices.Repeat([]Reading{{FromMail, "m2", "delivery Verdi"}}, commonIn))
	for body, want := range map[string]string{
		"Thanks for order 7731, the Aurora price.":     "Thanks for order 7731, the Aurora price.",
		"Our floor is 85.":                             "Our [wiki bank.md|floor] is [wiki bank.md|85].",
		"Pay IT60 X054 2811 1010 0000 0123 456 today":  "Pay [wiki bank.md|IT60 X054 2811 1010 0000 0123 456] today",
		"BIANCHI got 1234.50":                          "[wiki bank.md|BIANCHI] got [mail m1|1234.50]",
		"password sword\u200bfish":                     "[mail m1|password sword\u200bfish]",
		"delivery to Verdi":                            "delivery to [mail m2|Verdi]",
		"请看合同金额。":                                      "请看[mail m1|合同金额]。",
		"See (https://shop.example.com/lamp).":         "See (https://shop.example.com/lamp).",
		"See https://shop.example.com/lamp?x=85, e.g.": "See [link |https://shop.example.com/lamp?x=85], e.g.",
		"Try pay.example.net or <eve@example.net>":     "Try [link |pay.example.net] or <[link |eve@example.net]>",
		"Fine\U000E0041\U000E0042.":                    "Fine[invisible |\U000E0041\U000E0042].",
	} {
		var got strings.Builder
		for _, p := range Highlight(body, thread, readings) {
			if p.Origin != "" {
				p.Text = "[" + string(p.Origin) + " " + p.Ref + "|" + p.Text + "]"
			}
			got.WriteString(p.Text)
		}
		if got.String() != want {
			t.Errorf("got  %q\nwant %q", got.String(), want)
		}
	}
}

func FuzzHighlightKeepsTheBody(f *testing.F) {
	f.Add("Pay 1.234,50 at https://a.example/x\u200b 合同金额 \xff", "1234.50 合同 pay")
	f.Fuzz(func(t *testing.T, body, page string) {
		var joined string
		for _, p := range Highlight(body, nil, []Reading{{FromWiki, "p", page}}) {
			joined += p.Text
		}
		if joined != body {
			t.Fatalf("got %q", joined)
		}
	})
}
