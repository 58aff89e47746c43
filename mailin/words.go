package mailin

import (
	"strings"

	"chiusa/extractor"
	"chiusa/mailin/index"
)

// appendVisibleWords appends the words that a search may find. Hidden text is
// not among them, or an agent could read it out by searching.
func appendVisibleWords(words []index.Word, r *extractor.Result) []index.Word {
	add := func(text string) {
		// The zero between two fields keeps a phrase from spanning them.
		words = append(index.AppendWords(words, text), 0)
	}
	add(r.Card.Subject)
	for _, people := range [][]extractor.Address{{r.Card.From}, r.Headers.To, r.Headers.Cc} {
		for _, person := range people {
			add(person.Name)
			add(person.Address)
		}
	}
	add(r.Text)
	for _, attachment := range r.Card.Attachments {
		add(attachment.Name)
	}
	for _, text := range r.AttachmentTexts {
		add(text)
	}
	add(r.UnnamedText)
	return words
}

// appendSenderWords appends what senderQuery can ask for.
func appendSenderWords(words []index.Word, from extractor.Address) []index.Word {
	words = append(words, index.Exact(from.Address))
	for domain := from.Domain(); domain != ""; _, domain, _ = strings.Cut(domain, ".") {
		words = append(words, index.Exact("@"+domain))
	}
	return appendNameWords(words, from.Name+" "+from.Address)
}

func appendNameWords(words []index.Word, text string) []index.Word {
	start, field := len(words), index.Exact("from")
	words = index.AppendWords(words, text)
	for i := start; i < len(words); i++ {
		words[i] = words[i].In(field)
	}
	return words
}

func senderQuery(from string) []index.Word {
	if _, bracketed, ok := strings.Cut(from, "<"); ok {
		from, _, _ = strings.Cut(bracketed, ">")
	}
	from = strings.ToLower(strings.TrimSpace(from))
	if strings.Contains(strings.TrimSuffix(from, "@"), "@") {
		return []index.Word{index.Exact(from)}
	}
	return appendNameWords(nil, from)
}

// parseQuery returns all the words of a query, and the runs of them that must
// occur in order.
func parseQuery(query string) (words []index.Word, phrases [][]index.Word) {
	add := func(text string) {
		run := index.AppendWords(nil, text)
		words = append(words, run...)
		if len(run) > 1 {
			phrases = append(phrases, run)
		}
	}
	pieces := strings.Split(strings.NewReplacer("“", `"`, "”", `"`).Replace(query), `"`)
	for i, piece := range pieces {
		if quoted := i%2 == 1 && i < len(pieces)-1; quoted {
			add(piece)
			continue
		}
		for term := range strings.FieldsSeq(piece) {
			add(term)
		}
	}
	return words, phrases
}
