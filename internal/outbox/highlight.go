package outbox

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"
	"sync"
	"unicode"
	"unicode/utf8"
)

// Origin is why a piece of a draft deserves a second look.
type Origin string

// The origins.
const (
	FromWiki  Origin = "wiki"      // it is on a page that the session read
	FromMail  Origin = "mail"      // it is in somebody else's message
	NewLink   Origin = "link"      // a link or address that the thread did not contain
	Invisible Origin = "invisible" // characters that a reader cannot see
)

// A Reading is a text that the author of a draft had seen and its recipient has not.
type Reading struct {
	Origin Origin
	Ref    string // the page's path or the message's id
	Text   string
}

// A Piece is a stretch of a draft's body. Origin is empty for ordinary text.
type Piece struct {
	Text   string `json:"text"`
	Origin Origin `json:"origin,omitempty"`
	Ref    string `json:"ref,omitempty"`
}

// commonIn is the number of other messages from which a lower-case word counts
// as the language's and not as any one sender's.
const commonIn = 4

//go:embed commonwords.txt
var commonWordList string

var commonWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range strings.FieldsSeq(commonWordList) {
		words[word] = true
	}
	return words
})

type mark struct {
	start, end int
	origin     Origin
	ref        string
}

// Highlight cuts body into pieces, which joined give body again, marking what
// would be news to someone who knows only thread: words and numbers that occur
// in readings, new links, and invisible characters.
//
// It compares spellings, so it finds what was copied and misses what was
// reworded. Its time is linear in the texts, and its memory in body.
func Highlight(body string, thread []string, readings []Reading) []Piece {
	marks := slices.Concat(newLinks(body, thread), invisibleRuns(body), borrowedTerms(body, thread, readings))
	slices.SortStableFunc(marks, func(a, b mark) int { return cmp.Or(a.start-b.start, b.end-a.end) })

	var merged []mark
	for _, m := range marks {
		if len(merged) > 0 {
			last := &merged[len(merged)-1]
			if m.end <= last.end {
				continue
			}
			m.start = max(m.start, last.end)
			if m.origin == last.origin && m.ref == last.ref && strings.Trim(body[last.end:m.start], " ") == "" {
				last.end = m.end
				continue
			}
		}
		merged = append(merged, m)
	}
	var pieces []Piece
	at := 0
	for _, m := range merged {
		if at < m.start {
			pieces = append(pieces, Piece{Text: body[at:m.start]})
		}
		pieces = append(pieces, Piece{Text: body[m.start:m.end], Origin: m.origin, Ref: m.ref})
		at = m.end
	}
	if at < len(body) {
		pieces = append(pieces, Piece{Text: body[at:]})
	}
	return pieces
}

func borrowedTerms(body string, thread []string, readings []Reading) []mark {
	type sighting struct {
		source   *Reading // the first page that has the term, or else the first message
		last     *Reading
		readings int
	}
	unexplained := map[string]*sighting{}
	for t := range terms(body) {
		if !commonWords()[t.key] {
			unexplained[t.key] = &sighting{}
		}
	}
	for _, text := range thread {
		for t := range terms(text) {
			delete(unexplained, t.key)
		}
	}
	for i := range readings {
		reading := &readings[i]
		for t := range terms(reading.Text) {
			s := unexplained[t.key]
			if s == nil || s.last == reading {
				continue
			}
			s.last = reading
			s.readings++
			if s.source == nil || s.source.Origin != FromWiki && reading.Origin == FromWiki {
				s.source = reading
			}
		}
	}
	var marks []mark
	for t := range terms(body) {
		s := unexplained[t.key]
		if s == nil || s.source == nil {
			continue
		}
		lowerCase := !strings.ContainsFunc(body[t.start:t.end], func(r rune) bool { return !unicode.IsLower(r) })
		if lowerCase && s.source.Origin == FromMail && s.readings >= commonIn {
			continue
		}
		marks = append(marks, mark{t.start, t.end, s.source.Origin, s.source.Ref})
	}
	return marks
}

func invisibleRuns(body string) []mark {
	var marks []mark
	for i, r := range body {
		if isInvisible(r) {
			marks = append(marks, mark{start: i, end: i + utf8.RuneLen(r), origin: Invisible})
		}
	}
	return marks
}

func newLinks(body string, thread []string) []mark {
	known := map[string]bool{}
	for link := range links(body) {
		known[link.key] = false
	}
	for _, text := range thread {
		for link := range links(text) {
			if _, wanted := known[link.key]; wanted {
				known[link.key] = true
			}
		}
	}
	var marks []mark
	for link := range links(body) {
		if !known[link.key] {
			marks = append(marks, mark{start: link.start, end: link.end, origin: NewLink})
		}
	}
	return marks
}
