package facts

import (
	"fmt"
	"os"
	"strings"
	"testing"
)

// shortMessages reads testdata/requests, whose model-labelled lines are "kind | subject | text".
func shortMessages(t testing.TB) (messages []Message, kinds []RequestKind) {
	for _, language := range []string{"en", "it", "es"} {
		data, err := os.ReadFile("testdata/requests/" + language + ".txt")
		if err != nil {
			t.Fatal(err)
		}
		for line := range strings.Lines(string(data)) {
			fields := strings.SplitN(strings.TrimSpace(line), " | ", 3)
			messages = append(messages, Message{Subject: fields[1], Text: strings.ReplaceAll(fields[2], `\n`, "\n"), Date: sent})
			kinds = append(kinds, RequestKind(fields[0]))
		}
	}
	return messages, kinds
}

func TestShortMessages(t *testing.T) {
	messages, kinds := shortMessages(t)
	for i, m := range messages {
		got := RequestKind("none")
		if r := Find(m).Request; r != nil {
			got = r.Kind
		}
		if got != kinds[i] {
			t.Errorf("%q asks %s, want %s", m.Text, got, kinds[i])
		}
	}
}

func TestInvoiceLayouts(t *testing.T) {
	const iban = "DE89370400440532013000"
	want := Invoice{Number: "A-1042", Amount: "1210.00", Currency: "EUR", Due: "2027-03-31", Account: iban}
	for _, text := range []string{
		"Invoice number: A-1042\nInvoice date: 1 March 2027\nDue date: 31 March 2027\nSubtotal: €1,000.00\nVAT: €210.00\nTotal (incl. VAT): €1,210.00",
		"Invoice #\nA-1042\nDate due\nMarch 31, 2027\nSubtotal\n€1,000.00\nAmount due\n€1,210.00",
		"| Invoice | A-1042 |\n| Net | €1,000.00 |\n| Total | €1,210.00 |\n| Pay by | 2027-03-31 |",
		"Invoice No.\tIssued\tDue date\tAmount\nA-1042\t2027-03-01\t2027-03-31\t€1,210.00",
		"Invoice | Date | Due | Total\nA-1042 | 2027-03-01 | 2027-03-31 | €1,210.00",
		"Fattura   Data   Scadenza   Importo\nA-1042   01/03/2027   31/03/2027   1.210,00 €",
		"Invoice A-1042\nTotal (EUR): 1,210.00\nDue: 31-Mar-2027",
		"Invoice A-1042\nSubtotal ........ €1,000.00\nTotal ........ €1,210.00\nDue date ........ 31 March 2027",
		"Invoice A-1042\nTotal: €1,210.00\nTotal VAT: €210.00\nPayment terms: 30 days\nDue 31 March",
		"Fattura n° A-1042 del 01/03/2027\nImponibile € 1.000,00\nTotale IVA inclusa € 1.210,00\nScad. 31/03/2027",
		"Numero fattura: A-1042\nImporto: Euro 1.210,00\nData di scadenza: 31.03.2027",
		"Nº de factura: A-1042\nBase: 1.000,00 €\nTotal IVA incluido: 1.210,00 €\nVto.: 31/03/2027",
		"Factura núm. A-1042\nImporte total: 1.210,00 EUR\nFecha límite de pago: 31 de marzo de 2027",
	} {
		got := Find(Message{Text: text + "\nIBAN: " + iban, Date: sent})
		if got.Invoice == nil || *got.Invoice != want || got.Request == nil || got.Request.Kind != Pay {
			t.Errorf("%q gives %+v, %+v", text, got.Invoice, got.Request)
		}
	}
}

func TestEventLayouts(t *testing.T) {
	for _, text := range []string{
		"When: Wednesday, March 10, 2027 2:00 PM-3:30 PM (UTC+01:00)",
		"Wednesday 10 Mar 2027 ⋅ 2pm – 3:30pm",
		"Wed Mar 10, 2027 @ 14:00 - 15:30",
		"Data: 10/03/2027\nOrario: 14:00-15:30",
		"mercoledì 10 marzo, dalle 14 alle 15.30",
		"Fecha: miércoles, 10 de marzo de 2027\nHora: de 14:00 a 15:30",
	} {
		got := Find(Message{Subject: "Meeting", Text: text, Date: sent}).Event
		if got == nil || got.Start != "2027-03-10T14:00" || got.End != "2027-03-10T15:30" {
			t.Errorf("%q gives %+v", text, got)
		}
	}
}

func BenchmarkFind(b *testing.B) {
	messages, _ := shortMessages(b)
	for b.Loop() {
		for _, m := range messages {
			Find(m)
		}
	}
}

// A text that is all asks, headings or sums, with no full stop, must cost no
// more for each byte when it is long.
func BenchmarkFindRepetitive(b *testing.B) {
	for _, unit := range []string{"please find and send to ", "invoice | due | total €5 ", "if you have already paid invoice 77 overdue? "} {
		for _, size := range []int{MaxText / 8, MaxText} {
			b.Run(fmt.Sprint(unit, size), func(b *testing.B) {
				m := Message{Text: strings.Repeat(unit, size/len(unit)), Date: sent}
				b.SetBytes(int64(len(m.Text)))
				for b.Loop() {
					Find(m)
				}
			})
		}
	}
}
