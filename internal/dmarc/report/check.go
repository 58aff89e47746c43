package report

import (
	"bytes"
	"fmt"
)

// A Departure is one way in which a report differs from its schema. Most real
// reports have some, so they are warnings and never stop an import.
type Departure struct {
	Element string `json:"element"`
	Problem string `json:"problem"`
	Line    int    `json:"line"` // of the first occurrence
	Count   int    `json:"count"`
}

type fault uint8

const (
	missing fault = iota
	duplicated
	misplaced
	badValue
	strayText
	unknownChild
)

type faultAt struct {
	rule  *rule
	fault fault
	child string
}

// A checker compares elements with the schema that the report's namespace names.
type checker struct {
	reader     *reader
	root       progress
	departures []Departure
	index      map[faultAt]int
}

// progress is how far the children of one element have got through its rule.
type progress struct {
	rule *rule
	seen uint32 // a bit for each of rule.children
	last int
}

func newChecker(r *reader, root tag) *checker {
	schema := schema7489
	if bytes.Contains(root.attributes, []byte(namespace9990)) {
		schema = schema9990
	}
	return &checker{reader: r, root: progress{rule: schema()}, index: map[faultAt]int{}}
}

func (c *checker) finish(offset int) []Departure {
	c.complete(&c.root, offset)
	return c.departures
}

func (c *checker) child(p *progress, n *node) {
	for i, rule := range p.rule.children {
		if rule.name != string(n.name) {
			continue
		}
		switch {
		case p.seen&(1<<i) != 0 && !rule.repeats:
			c.note(faultAt{rule: rule, fault: duplicated}, n.offset, "")
		case p.rule.ordered && i < p.last:
			c.note(faultAt{rule: rule, fault: misplaced}, n.offset, "")
		}
		p.seen |= 1 << i
		p.last = max(p.last, i)
		c.element(rule, n)
		return
	}
	if p.rule.extensible {
		p.last = len(p.rule.children)
		return
	}
	c.note(faultAt{p.rule, unknownChild, string(n.name)}, n.offset, "")
}

func (c *checker) element(rule *rule, n *node) {
	if rule.value != nil && !rule.value(n.raw()) {
		c.note(faultAt{rule: rule, fault: badValue}, n.offset, n.raw())
	}
	if n.mixed && (rule.children != nil || rule.extensible) {
		c.strayText(rule, n.offset)
	}
	p := progress{rule: rule}
	for child := n.first; child != nil; child = child.next {
		c.child(&p, child)
	}
	c.complete(&p, n.offset)
}

func (c *checker) strayText(rule *rule, offset int) {
	c.note(faultAt{rule: rule, fault: strayText}, offset, "")
}

func (c *checker) complete(p *progress, offset int) {
	for i, rule := range p.rule.children {
		if p.seen&(1<<i) == 0 && !rule.optional {
			c.note(faultAt{rule: rule, fault: missing}, offset, "")
		}
	}
}

func (c *checker) note(at faultAt, offset int, value string) {
	if i, known := c.index[at]; known {
		c.departures[i].Count++
		return
	}
	if len(c.departures) == maxList {
		return
	}
	var problem string
	switch at.fault {
	case missing:
		problem = "is missing"
	case duplicated:
		problem = "appears more than once"
	case misplaced:
		problem = "is out of order"
	case badValue:
		problem = fmt.Sprintf("is %.40q, not %s", value, at.rule.expected)
	case strayText:
		problem = "holds text between its elements"
	case unknownChild:
		problem = fmt.Sprintf("holds the unknown element %.40q", at.child)
	}
	c.index[at] = len(c.departures)
	c.departures = append(c.departures,
		Departure{Element: at.rule.path, Problem: Clean(problem), Line: c.reader.line(offset), Count: 1})
}
