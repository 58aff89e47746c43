package web

import (
	"bytes"
	"regexp"
	"strings"
	"sync"
	"unicode"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/text"

	"chiusa/wikistore/page"
)

// This file has the inline syntax of Obsidian's notes for which goldmark has no extension.
// A %%comment%% is left as the text it is, so that nothing in a page is hidden.

var (
	kindWikiLink  = ast.NewNodeKind("WikiLink")
	kindEmbed     = ast.NewNodeKind("Embed")
	kindHighlight = ast.NewNodeKind("Highlight")
	kindTag       = ast.NewNodeKind("Tag")
)

// wikiLink is [[target#heading|label]], or with a leading ! an embed.
type wikiLink struct {
	ast.BaseInline
	target, heading, label string
	embeds                 bool
}

func (*wikiLink) Kind() ast.NodeKind              { return kindWikiLink }
func (n *wikiLink) Dump(source []byte, level int) { ast.DumpHelper(n, source, level, nil, nil) }

// embed is a wikiLink that embeds, and has a line to itself.
type embed struct {
	ast.BaseBlock
	link *wikiLink
}

func (*embed) Kind() ast.NodeKind              { return kindEmbed }
func (n *embed) Dump(source []byte, level int) { ast.DumpHelper(n, source, level, nil, nil) }

// span is a ==highlight== or a #tag.
type span struct {
	ast.BaseInline
	kind ast.NodeKind
	tag  string
}

func (n *span) Kind() ast.NodeKind            { return n.kind }
func (n *span) Dump(source []byte, level int) { ast.DumpHelper(n, source, level, nil, nil) }

type wikiLinkParser struct{}

func (wikiLinkParser) Trigger() []byte { return []byte{'[', '!'} }

func (wikiLinkParser) Parse(_ ast.Node, reader text.Reader, _ parser.Context) ast.Node {
	line, _ := reader.PeekLine()
	rest, embeds := bytes.CutPrefix(line, []byte("!"))
	rest, opens := bytes.CutPrefix(rest, []byte("[["))
	end := bytes.IndexAny(rest, "[]")
	if !opens || end <= 0 || !bytes.HasPrefix(rest[end:], []byte("]]")) {
		return nil
	}
	inside := string(rest[:end])
	address, label, labelled := strings.Cut(inside, "|")
	address = strings.TrimSuffix(address, `\`) // a table escapes the bar
	if !labelled {
		label = strings.TrimPrefix(strings.ReplaceAll(address, "#", " › "), " › ")
	}
	link := &wikiLink{target: page.Target(inside), label: label, embeds: embeds}
	if at := strings.LastIndexByte(address, '#'); at >= 0 {
		link.heading = address[at+1:]
	}
	reader.Advance(len(line) - len(rest) + end + len("]]"))
	return link
}

type highlightParser struct{}

func (highlightParser) Trigger() []byte { return []byte{'='} }

func (h highlightParser) Parse(_ ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	before := reader.PrecendingCharacter()
	line, at := reader.PeekLine()
	if before == '=' {
		return nil
	}
	delimiter := parser.ScanDelimiter(line, before, len("=="), h)
	if delimiter == nil || delimiter.OriginalLength != len("==") {
		return nil
	}
	delimiter.Segment = at.WithStop(at.Start + len("=="))
	reader.Advance(len("=="))
	pc.PushDelimiter(delimiter)
	return delimiter
}

func (highlightParser) IsDelimiter(b byte) bool                   { return b == '=' }
func (highlightParser) CanOpenCloser(a, b *parser.Delimiter) bool { return a.Char == b.Char }
func (highlightParser) OnMatch(int) ast.Node                      { return &span{kind: kindHighlight} }

type tagParser struct{}

// A tag has at least one character that is no digit: #42 is a number.
// Unicode classes are slow to compile, and every start of the hook would pay for it.
var tagPattern = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^#[\pN]*[\pL_/-][\pL\pM\pN_/-]*`) })

func (tagParser) Trigger() []byte { return []byte{'#'} }

func (tagParser) Parse(_ ast.Node, reader text.Reader, pc parser.Context) ast.Node {
	line, _ := reader.PeekLine()
	if !unicode.IsSpace(reader.PrecendingCharacter()) || pc.IsInLinkLabel() {
		return nil
	}
	tag := tagPattern().Find(line)
	if tag == nil {
		return nil
	}
	reader.Advance(len(tag))
	return &span{kind: kindTag, tag: string(tag)}
}
