package htmltext

import "golang.org/x/net/html/atom"

type element struct {
	tag        atom.Atom // zero if unknown
	name       string
	attributes []attr
	style      style

	parent *element
	// previous and lastChild are kept only if a selector asks about siblings.
	previous, lastChild *element
	position, children  int
	inTable             bool
}

// A kind is a set of traits that HTML's parsing rules give a tag.
type kind uint16

const (
	special kind = 1 << iota // a block: it ends a paragraph
	paragraph
	heading
	list
	table
	tablePart
	tableCell
	formatting
	void
)

func kindOf(tag atom.Atom) kind {
	switch tag {
	case atom.Td, atom.Th, atom.Caption:
		return special | tablePart | tableCell
	case atom.Tr, atom.Tbody, atom.Thead, atom.Tfoot:
		return special | tablePart
	case atom.Table:
		return special | table
	case atom.A, atom.B, atom.Big, atom.Code, atom.Em, atom.Font, atom.I, atom.Nobr, atom.S, atom.Small, atom.Strike, atom.Strong, atom.Tt, atom.U:
		return formatting
	case atom.P, atom.Blockquote, atom.Pre:
		return special | paragraph
	case atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return special | paragraph | heading
	case atom.Ul, atom.Ol, atom.Dl, atom.Menu, atom.Dir:
		return special | list
	case atom.Div, atom.Li, atom.Dd, atom.Dt, atom.Center, atom.Address, atom.Article, atom.Aside, atom.Details, atom.Dialog, atom.Fieldset,
		atom.Figcaption, atom.Figure, atom.Footer, atom.Form, atom.Header, atom.Main, atom.Nav, atom.Section, atom.Summary, atom.Xmp, atom.Template:
		return special
	case atom.Hr:
		return special | paragraph | void
	case atom.Br, atom.Img, atom.Image, atom.Area, atom.Base, atom.Basefont, atom.Col, atom.Embed, atom.Input, atom.Link, atom.Meta, atom.Param, atom.Source, atom.Track, atom.Wbr:
		return void
	}
	return 0
}

func attribute(attributes []attr, name string) string {
	value, _ := lookup(attributes, name)
	return value
}

func lookup(attributes []attr, name string) (string, bool) {
	for _, a := range attributes {
		if a.name == name {
			return a.value, true
		}
	}
	return "", false
}
