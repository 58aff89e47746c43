package words

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"
)

// Grammar is a set of labelled phrases in one or more languages.
type Grammar struct {
	reach         Break
	vocabulary    vocabulary
	abbreviations map[id]bool
	// starting lists, for each word, the phrases that can begin with it.
	starting [][]start
	// labels has, for each word, a bit for the label of each of those phrases.
	labels []Labels
}

// Label is the index of a phrase's name in the list given to Compile.
type Label uint8

// Labels is a set of labels, a bit for each.
type Labels uint64

// Phrase is one line of a grammar.
type Phrase struct {
	Label Label
	// Value is the word after the label, if there is one.
	Value string
	// Language is the name of the file, without its extension.
	Language string

	elements []element
}

type operator uint8

const (
	word operator = iota
	optionalWord
	gap
	opening
	notAfter
	notBefore
	mark
)

type element struct {
	operator operator
	choices  choices
	limit    int    // of a gap
	text     string // of a mark
}

// choices is a set of words, and of runs of words.
type choices struct {
	single []id
	runs   [][]id
	first  sieve // of both
}

// Compile reads one language from each file of fsys that matches glob. No
// phrase will match across a pause as strong as reach. A line is a comment
// (# …), a set, a list of endings or a phrase; an indented line continues the
// one before.
//
//	@e = e es ing
//	$verb = send{,s} pass_on {shar,provid}{@e}
//	label value: ^please $verb ..3 the? password|$secret
//
// In a choice, _ joins words, braces list endings and # is any number. The set
// $abbreviation holds words whose dot ends no sentence. A phrase is made of:
//
//	a|b   one of the choices       a|b?  the same, or nothing
//	..N   up to N words            ":"   this mark stands before the next word
//	^     a clause starts here     ^a|b  the same, or the word before is a choice
//	!a|b  no choice comes next     -a|b  none is among the clause's last three words
func Compile(fsys fs.FS, glob string, labels []string, reach Break) (*Grammar, error) {
	files, err := fs.Glob(fsys, glob)
	if err != nil {
		return nil, err
	}
	g := &Grammar{reach: reach, abbreviations: map[id]bool{}}
	g.vocabulary.hashes = make([]uint64, firstWord, 4096)
	var phrases []*Phrase
	for _, file := range files {
		data, err := fs.ReadFile(fsys, file)
		if err != nil {
			return nil, err
		}
		c := compiler{g: g, labels: labels, sets: map[string]choices{}, endings: map[string][]string{}, language: strings.TrimSuffix(path.Base(file), path.Ext(file))}
		for line := range strings.Lines(strings.ReplaceAll(strings.ReplaceAll(string(data), "\n  |", "|"), "\n  ", " ")) {
			if err := c.line(strings.Fields(line)); err != nil {
				return nil, fmt.Errorf("%s: %q: %w", file, strings.TrimSpace(line), err)
			}
		}
		for _, w := range c.sets["$abbreviation"].single {
			g.abbreviations[w] = true
		}
		phrases = append(phrases, c.phrases...)
	}
	g.index(phrases)
	return g, nil
}

// start is a phrase that can begin with some word, and the words that can then
// come second. Most tries end there, without touching the phrase.
type start struct {
	second sieve
	label  Label
	phrase *Phrase
}

// sieve is a set of words that may claim to hold some that it does not.
type sieve [4]uint64

func (s *sieve) add(w id)        { s[w>>6&3] |= 1 << (w & 63) }
func (s *sieve) holds(w id) bool { return s[w>>6&3]&(1<<(w&63)) != 0 }

func (s *sieve) addAll(other sieve) {
	for i := range s {
		s[i] |= other[i]
	}
}

func (g *Grammar) index(phrases []*Phrase) {
	g.starting = make([][]start, len(g.vocabulary.hashes))
	g.labels = make([]Labels, len(g.vocabulary.hashes))
	for _, p := range phrases {
		entry := func(w id) *start {
			if list := g.starting[w]; len(list) == 0 || list[len(list)-1].phrase != p {
				g.starting[w] = append(list, start{label: p.Label, phrase: p})
				g.labels[w] |= 1 << p.Label
			}
			return &g.starting[w][len(g.starting[w])-1]
		}
		i := slices.IndexFunc(p.elements, element.consumes)
		second := firstWords(p.elements[i+1:])
		for _, w := range p.elements[i].choices.single {
			entry(w).second.addAll(second)
		}
		for _, run := range p.elements[i].choices.runs {
			entry(run[0]).second.add(run[1])
		}
	}
}

// firstWords returns the words that elements can begin with.
func firstWords(elements []element) (first sieve) {
	for _, e := range elements {
		if e.operator == gap {
			break
		}
		if e.consumes() {
			first.addAll(e.choices.first)
		}
		if e.operator == word {
			return first
		}
	}
	const all = ^uint64(0)
	return sieve{all, all, all, all}
}

func (e element) consumes() bool { return e.operator <= gap }

type compiler struct {
	g        *Grammar
	labels   []string
	language string
	sets     map[string]choices
	endings  map[string][]string
	phrases  []*Phrase
}

func (c *compiler) line(fields []string) (err error) {
	if len(fields) == 0 || fields[0] == "#" {
		return nil
	}
	if len(fields) > 2 && fields[1] == "=" {
		if fields[0][0] == '@' {
			c.endings[fields[0]] = fields[2:]
			return nil
		}
		c.sets[fields[0]], err = c.choices(fields[2:])
		return err
	}
	colon := slices.IndexFunc(fields, func(f string) bool { return strings.HasSuffix(f, ":") })
	if colon < 0 || colon > 1 {
		return errors.New("neither a set nor a phrase")
	}
	fields[colon] = strings.TrimSuffix(fields[colon], ":")
	label := slices.Index(c.labels, fields[0])
	if label < 0 {
		return errors.New("unknown label")
	}
	p := &Phrase{Label: Label(label), Value: strings.Join(fields[1:colon+1], ""), Language: c.language}
	p.elements = make([]element, len(fields)-colon-1)
	for i, field := range fields[colon+1:] {
		if p.elements[i], err = c.element(field); err != nil {
			return err
		}
	}
	if i := slices.IndexFunc(p.elements, element.consumes); i < 0 || p.elements[i].operator != word {
		return errors.New("a phrase must begin with a word that is not optional")
	}
	c.phrases = append(c.phrases, p)
	return nil
}

func (c *compiler) element(field string) (e element, err error) {
	switch {
	case strings.HasPrefix(field, ".."):
		e.operator = gap
		e.limit, err = strconv.Atoi(field[2:])
		return e, err
	case field[0] == '"':
		return element{operator: mark, text: strings.Trim(field, `"`)}, nil
	case field == "^":
		return element{operator: opening}, nil
	case field[0] == '^':
		e.operator, field = opening, field[1:]
	case field[0] == '-':
		e.operator, field = notAfter, field[1:]
	case field[0] == '!':
		e.operator, field = notBefore, field[1:]
	case strings.HasSuffix(field, "?"):
		e.operator, field = optionalWord, field[:len(field)-1]
	}
	if set, ok := c.sets[field]; ok {
		e.choices = set
		return e, nil
	}
	e.choices, err = c.choices(strings.Split(field, "|"))
	return e, err
}

func (c *compiler) choices(list []string) (choices, error) {
	all := choices{single: make([]id, 0, len(list))}
	for _, choice := range list {
		if strings.HasPrefix(choice, "$") {
			set, ok := c.sets[choice]
			if !ok {
				return all, fmt.Errorf("the set %s is not defined above", choice)
			}
			all.single, all.runs = append(all.single, set.single...), append(all.runs, set.runs...)
			all.first.addAll(set.first)
		} else if err := c.expand(&all, choice); err != nil {
			return all, err
		}
	}
	return all, nil
}

// expand adds one choice, once for each ending in its braces.
func (c *compiler) expand(all *choices, choice string) error {
	if stem, rest, ok := strings.Cut(choice, "{"); ok {
		endings, tail, ok := strings.Cut(rest, "}")
		if !ok {
			return errors.New("a brace is not closed")
		}
		list := strings.Split(endings, ",")
		if strings.HasPrefix(endings, "@") {
			if list, ok = c.endings[endings]; !ok {
				return fmt.Errorf("the endings %s are not defined above", endings)
			}
		}
		for _, ending := range list {
			if err := c.expand(all, stem+ending+tail); err != nil {
				return err
			}
		}
		return nil
	}
	choice = strings.ReplaceAll(choice, "#", "0")
	run := make([]id, 0, 8)
	for start, end, hash, digits := next(choice, 0); start < end; start, end, hash, digits = next(choice, end) {
		if digits {
			run = append(run, number)
		} else {
			run = append(run, c.g.vocabulary.add(hash))
		}
	}
	switch len(run) {
	case 0:
		return errors.New("a choice has no word")
	case 1:
		all.single = append(all.single, run[0])
	default:
		all.runs = append(all.runs, slices.Clone(run))
	}
	all.first.add(run[0])
	return nil
}
