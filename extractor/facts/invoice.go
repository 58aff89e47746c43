package facts

import (
	"cmp"
	"slices"
	"strings"
)

// mainAmount returns the sum that the text calls due, or else its total, or
// else its first.
func (v values) mainAmount() (best Amount, labelled bool) {
	rank := -1
	for _, a := range v.amounts {
		if v.inFooter(a.Span) {
			continue
		}
		n := 0
		if m, ok := v.cueBefore(v.tokenAt(a.Start), 4, total); ok && !overlapsAny(v.amounts, Span{v.end(m.To - 1), a.Start}) {
			n = atoi(m.Value)
		} else if m, ok := v.headed(a.Span, total); ok {
			n = atoi(m.Value)
		}
		// Of two totals the later includes the tax.
		if n > rank || n == rank && n > 1 {
			best, rank = a, n
		}
	}
	return best, rank > 0
}

// invoiceOf reads the bill in a message: from its text, and what that lacks
// from the first attachment that is one.
func invoiceOf(m Message, text, subject values) *Invoice {
	const mostAttachments = 4
	var bill Invoice
	named := text.has(invoiceWord) || subject.has(invoiceWord)
	if named {
		text.fill(&bill)
		subject.fill(&bill)
	}
	for _, attachment := range m.Attachments[:min(len(m.Attachments), mostAttachments)] {
		if bill.Number != "" && bill.Amount != "" && bill.Due != "" && bill.Account != "" {
			break
		}
		v := scan(attachment, m.Date)
		var own Invoice
		v.fill(&own)
		// Two bills are not mixed into one.
		if v.has(invoiceWord) && (named || own.Number != "") && (bill.Number == "" || own.Number == "" || strings.EqualFold(own.Number, bill.Number)) {
			v.fill(&bill)
			break
		}
	}
	if bill.Number == "" && bill.Amount == "" || m.Bulk && bill.Number == "" && !subject.has(invoiceWord) {
		return nil
	}
	return &bill
}

// fill sets those fields of bill that are still empty.
func (v values) fill(bill *Invoice) {
	if i := slices.IndexFunc(v.codes, func(c code) bool { return c.invoice }); i >= 0 && bill.Number == "" {
		bill.Number = v.codes[i].value
	}
	if a, _ := v.mainAmount(); bill.Amount == "" {
		bill.Amount, bill.Currency = a.Value, a.Currency
	}
	if d, ok := v.dueDate(); ok && bill.Due == "" {
		bill.Due, bill.DueAmbiguous = d.Day, d.Ambiguous
	}
	bill.Account = cmp.Or(bill.Account, v.payee())
}

// dueDate prefers a named day to a term such as "30 days".
func (v values) dueDate() (Date, bool) {
	for _, term := range []bool{false, true} {
		if i := slices.IndexFunc(v.dates, func(d Date) bool { return d.Deadline && d.term == term }); i >= 0 {
			return v.dates[i], true
		}
	}
	return Date{}, false
}

// payee returns the account to be paid. It is empty if the text gives two
// IBANs: choosing between them is for a person.
func (v values) payee() string {
	var iban, plain string
	for _, a := range v.accounts {
		switch {
		case a.IBAN && iban != "" && a.Number != iban:
			return ""
		case a.IBAN:
			iban = a.Number
		case a.Usable() && (v.has(bank) || v.has(change)): // else it is the customer's number
			plain = a.Number
		}
	}
	return cmp.Or(iban, plain)
}

// event returns the meeting that the text gives a time for or, if its sentence
// names the meeting, a day.
func (v values) event(subject values) *Event {
	if !v.has(eventWord) && !subject.has(eventWord) {
		return nil
	}
	var best Date
	rank, today := 0, v.today().Format("2006-01-02")
	for _, d := range v.dates {
		if d.Deadline || d.term || d.Day < today || d.Day == today && d.Time == "" {
			continue
		}
		n, near := 0, v.around(d.tokens.from)
		if d.Time != "" {
			n += 2
		}
		if v.hasIn(near, eventWord) {
			n++
		}
		// "moved from Tuesday to Thursday"
		if n > rank || n > 0 && near.holds(best.tokens.from) && v.hasIn(near, moved) {
			best, rank = d, n
		}
	}
	if rank == 0 {
		return nil
	}
	e := &Event{Title: strings.TrimSpace(subject.Source), Start: best.String(), Ambiguous: best.Ambiguous, Location: v.place()}
	if best.EndTime != "" {
		e.End = best.Day + "T" + best.EndTime
	}
	e.Cancelled = !v.has(moved) && (subject.has(cancelled) || v.hasIn(v.around(best.tokens.from), cancelled))
	return e
}

// place returns the rest of a line such as "Where: room 4".
func (v values) place() string {
	const longest = 120
	m, ok := v.cueIn(v.all(), location)
	if !ok || m.To == len(v.Tokens) {
		return ""
	}
	line, _, _ := strings.Cut(v.Source[v.start(m.To):], "\n")
	if line = strings.TrimSpace(line); len(line) > longest {
		return ""
	}
	return line
}
