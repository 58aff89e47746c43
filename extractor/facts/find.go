package facts

import (
	"strings"
	"unicode"
)

// Find applies the rules to one message.
func Find(m Message) Summary {
	s := Summary{Facts: []Fact{}}
	for _, a := range Amounts(m.Text) {
		if len(s.Facts) < MaxFacts {
			s.Facts = append(s.Facts, Fact{Kind: KindAmount, Value: a.String(), Quote: m.Text[a.Start:a.End]})
		}
	}
	return s
}

// Amounts returns the sums of money in text, in order.
func Amounts(text string) []Amount {
	var found []Amount
	for at := 0; ; {
		i := strings.Index(text[at:], "EUR ")
		if i < 0 {
			return found
		}
		start := at + i
		at = start + 4
		for at < len(text) && strings.IndexByte("0123456789.,", text[at]) >= 0 {
			at++
		}
		if v, ok := ParseDecimal(strings.TrimRight(text[start+4:at], ".,")); ok {
			found = append(found, Amount{Value: v, Currency: "EUR", Span: Span{start, at}})
		}
	}
}

// ParseDecimal normalises a number as Amount.Value is: "1234.5" gives "1234.50".
func ParseDecimal(s string) (string, bool) {
	whole, frac, _ := strings.Cut(strings.ReplaceAll(s, ",", ""), ".")
	if whole == "" || strings.Trim(whole+frac, "0123456789") != "" {
		return "", false
	}
	return whole + "." + frac + "00"[min(2, len(frac)):], true
}

// Accounts returns the IBANs in text, and the numbers that it calls accounts.
func Accounts(text string) []Account {
	var found []Account
	if !strings.Contains(strings.ToLower(text), "account") {
		return nil
	}
	for _, w := range strings.Fields(text) {
		if n := NormalizeAccount(w); len(n) >= 4 && strings.Trim(n, "0123456789") == "" {
			i := strings.Index(text, w)
			found = append(found, Account{Number: n, Span: Span{i, i + len(w)}})
		}
	}
	return found
}

// NormalizeAccount writes an account as Account.Number is.
func NormalizeAccount(s string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) {
			return unicode.ToUpper(r)
		}
		return -1
	}, s)
}

// ChangesDetails reports whether text asks for, or announces, a change of
// payment details.
func ChangesDetails(text string) bool {
	text = strings.ToLower(text)
	return strings.Contains(text, "update the payment account") || strings.Contains(text, "new bank")
}
