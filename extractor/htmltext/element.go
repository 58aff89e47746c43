package htmltext

import (
	"golang.org/x/net/html"
	"golang.org/x/net/html/atom"
)

// defaultDisplay is what a browser's own style sheet gives a tag.
func defaultDisplay(tag atom.Atom) display {
	switch tag {
	case atom.Td, atom.Th, atom.Caption, atom.Option, atom.Button:
		return cell
	case atom.Html, atom.Body, atom.Div, atom.Ul, atom.Ol, atom.Dl, atom.Menu, atom.Dir, atom.Li, atom.Dd, atom.Dt, atom.Center,
		atom.Address, atom.Article, atom.Aside, atom.Details, atom.Dialog, atom.Fieldset, atom.Figcaption, atom.Figure, atom.Footer,
		atom.Form, atom.Header, atom.Main, atom.Nav, atom.Section, atom.Summary, atom.Xmp, atom.Template:
		return block
	}
	if isParagraph(tag) || isTablePart(tag) {
		return block
	}
	return inline
}

// isParagraph reports whether a tag has a blank line above and below it.
func isParagraph(tag atom.Atom) bool {
	switch tag {
	case atom.P, atom.Blockquote, atom.Pre, atom.Hr, atom.H1, atom.H2, atom.H3, atom.H4, atom.H5, atom.H6:
		return true
	}
	return false
}

func isTablePart(tag atom.Atom) bool {
	switch tag {
	case atom.Table, atom.Tbody, atom.Thead, atom.Tfoot, atom.Tr, atom.Td, atom.Th, atom.Caption:
		return true
	}
	return false
}

// isClosedDetails reports whether n shows only its summary.
func isClosedDetails(n *html.Node) bool {
	return n.DataAtom == atom.Details && !hasAttribute(n, "open")
}

func attribute(n *html.Node, name string) string {
	value, _ := lookup(n, name)
	return value
}

func hasAttribute(n *html.Node, name string) bool {
	_, ok := lookup(n, name)
	return ok
}

func lookup(n *html.Node, name string) (string, bool) {
	for _, a := range n.Attr {
		if a.Key == name {
			return a.Val, true
		}
	}
	return "", false
}
