package facts

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"
)

// sent is a Tuesday, late enough that it is already Wednesday in UTC.
var sent = time.Date(2027, time.March, 2, 22, 30, 0, 0, time.FixedZone("", -5*3600))

func mark(s string, ambiguous bool) string {
	if ambiguous {
		return s + "?"
	}
	return s
}

func TestAmounts(t *testing.T) {
	for text, want := range map[string]string{
		"1.234,56 €":                             "1234.56 EUR",
		"€1,234.56":                              "1234.56 EUR",
		"EUR 1 234,5":                            "1234.50 EUR",
		"1\u202f234\u00a0€":                      "1234.00 EUR",
		"CHF 12'500.00":                          "12500.00 CHF",
		"EUR1200":                                "1200.00 EUR",
		"1200eur":                                "1200.00 EUR",
		"il totale è €. 1.200":                   "1200.00 EUR",
		"the total is €1.200":                    "1200.00 EUR?",
		"il totale è 1,200 euro":                 "1200.00 EUR?",
		"it is $0.125 a unit":                    "0.125 USD",
		"US$ 40, A$50 and £3.":                   "40.00 USD, 50.00 AUD, 3.00 GBP",
		"son $12,500.00 MXN":                     "12500.00 MXN",
		"el precio es $500.00":                   "500.00 USD?",
		"₹1,23,456":                              "123456.00 INR",
		"$1.5M or 20k EUR":                       "1500000.00 USD, 20000.00 EUR",
		"2,5 milioni di euro":                    "2500000.00 EUR",
		"invoice 1042 EUR 300.00":                "300.00 EUR",
		"100 € 200 €":                            "100.00 EUR, 200.00 EUR",
		"discount -€20":                          "-20.00 EUR",
		"1.2.3 €, 12 units, 50%, A4 EUR, $2abc ": "",
	} {
		var got []string
		for _, a := range Amounts(text) {
			got = append(got, mark(a.String(), a.Ambiguous))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("Amounts(%q) = %q, want %q", text, got, want)
		}
	}
}

func TestAmountsInAnyNotation(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		cents := rapid.Int64Range(0, 1e13).Draw(t, "cents")
		notation := rapid.SampledFrom([][2]string{{",", "."}, {".", ","}, {" ", ","}, {"'", "."}, {"", "."}, {"", ","}}).Draw(t, "notation")
		whole := fmt.Sprint(cents / 100)
		for i := len(whole) - 3; i > 0; i -= 3 {
			whole = whole[:i] + notation[0] + whole[i:]
		}
		layout := rapid.SampledFrom([]string{"Pay €%s.", "Pay %s €", "EUR %s, thanks", "(%s euro)"}).Draw(t, "layout")
		text := fmt.Sprintf(layout, fmt.Sprintf("%s%s%02d", whole, notation[1], cents%100))
		want := fmt.Sprintf("%d.%02d EUR", cents/100, cents%100)
		if got := Amounts(text); len(got) != 1 || got[0].String() != want || got[0].Ambiguous {
			t.Fatalf("Amounts(%q) = %v, want %s", text, got, want)
		}
	})
}

func TestDates(t *testing.T) {
	for text, want := range map[string]string{
		"2027-03-15":                             "2027-03-15",
		"2027-03-15T09:30:00":                    "2027-03-15T09:30",
		"on 15/03/2027 and 03/16/27":             "2027-03-15, 2027-03-16",
		"on 03/04/2027":                          "2027-03-04?",
		"on Saturday 03/04/2027":                 "2027-04-03",
		"il 03/04/2027":                          "2027-04-03",
		"entro il 15/3":                          "by 2027-03-15",
		"March 15th, 2027 at 3pm":                "2027-03-15T15:00",
		"the 1st of April":                       "2027-04-01",
		"on 9 March 12 came":                     "2027-03-09",
		"15-Mar-27":                              "2027-03-15",
		"dated 20 December":                      "2026-12-20",
		"1° aprile alle 9.30":                    "2027-04-01T09:30",
		"el 15 de marzo de 2027 a las 4":         "2027-03-15T16:00",
		"by Friday, 5 March":                     "by 2027-03-05",
		"by 5pm on Friday":                       "by 2027-03-05T17:00",
		"Due date:\n31 March 2027":               "by 2027-03-31",
		"tomorrow 2-3pm":                         "2027-03-03T14:00 to 15:00",
		"giovedì dalle 10 alle 12":               "2027-03-04T10:00 to 12:00",
		"mañana por la mañana":                   "2027-03-03",
		"pasado mañana a las 9 de la mañana":     "2027-03-04T09:00",
		"next Friday":                            "2027-03-05?",
		"next Monday":                            "2027-03-08",
		"Friday next week":                       "2027-03-12",
		"venerdì scorso":                         "2027-02-26",
		"venerdì 12":                             "2027-03-12",
		"within 30 days":                         "by 2027-04-01",
		"net 30":                                 "by 2027-04-01",
		"en un plazo de 5 días hábiles":          "by 2027-03-09",
		"entro fine mese":                        "by 2027-03-31",
		"by the 15th.":                           "by 2027-03-15",
		"tomorrow at 12 Mill Lane":               "2027-03-03",
		"31/02/2027, v1.2.10, 10.1.12.20, 1/2 l": "",
		"the 2 may differ; 1 set of keys":        "",
		"sort code 10-11-12, /2027/03/15/x":      "",
		"open Monday to Friday":                  "",
	} {
		var got []string
		for _, d := range Dates(text, sent) {
			s := mark(d.String(), d.Ambiguous)
			if d.EndTime != "" {
				s += " to " + d.EndTime
			}
			if d.Deadline {
				s = "by " + s
			}
			got = append(got, s)
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("Dates(%q) = %q, want %q", text, got, want)
		}
	}
	if got := Dates("tomorrow, or 5 March", time.Time{}); len(got) > 0 {
		t.Errorf("with no date to count from, got %v", got)
	}
}

func TestAccounts(t *testing.T) {
	for text, want := range map[string]string{
		"IBAN: DE89 3704 0044 0532 0130 00 BIC COBADEFF":    "DE89370400440532013000",
		"iban it60x0542811101000000123456.":                 "IT60X0542811101000000123456",
		"IT 60 X 05428 11101 000000123456":                  "IT60X0542811101000000123456",
		"GB29-NWBK-6016-1331-9268-19":                       "GB29NWBK60161331926819",
		"ES91 2100 0418\r\n4502 0005 1332":                  "ES9121000418450200051332",
		"DE89 3704 0044 0532 0130 01":                       "DE89370400440532013001?",
		"update the payment account to 8842":                "8842?",
		"change the account from 1107 to 8842":              "1107?, 8842?",
		"Account no. 1234-5678":                             "12345678?",
		"sul conto corrente n. 000123456":                   "000123456?",
		"VAT IT01234567890; your account is 1500 EUR short": "",
	} {
		var got []string
		for _, a := range Accounts(text) {
			got = append(got, mark(a.Number, !a.IBAN))
		}
		if strings.Join(got, ", ") != want {
			t.Errorf("Accounts(%q) = %q, want %q", text, got, want)
		}
	}
}
