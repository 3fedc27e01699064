package markdown

import (
	"bufio"
	"bytes"
	"cmp"
	"html"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/yuin/goldmark/ast"
	gfm "github.com/yuin/goldmark/extension/ast"
	renderer "github.com/yuin/goldmark/renderer/html"

	"github.com/offstage-dev/offstage/wire"
)

const (
	maxDepth = 40
	// growth is how many times its size a text may take as a tree, in which a node counts as nodeBytes.
	growth    = 24
	nodeBytes = 16
)

var (
	safeSchemes = []string{"http", "https", "mailto"}

	// plainTags holds the kinds that are an element with nothing but children.
	plainTags = map[ast.NodeKind]string{
		ast.KindParagraph: "p", ast.KindBlockquote: "blockquote", ast.KindListItem: "li", ast.KindThematicBreak: "hr",
		gfm.KindStrikethrough: "del", gfm.KindTableRow: "tr",
	}
)

type node = wire.MarkdownNode

// converter turns goldmark's tree into nodes.
type converter struct {
	source []byte
	// room is what the nodes may yet take. Once it is negative, they are incomplete.
	room int
}

func (c *converter) children(parent ast.Node, depth int) (nodes []node) {
	if depth > maxDepth {
		c.room = -1
	}
	var text strings.Builder
	endText := func() {
		if text.Len() > 0 {
			nodes = append(nodes, node{Text: text.String()})
			text.Reset()
		}
	}
	for child := parent.FirstChild(); child != nil && c.room >= 0; child = child.NextSibling() {
		for _, converted := range c.convert(child, depth+1) {
			if converted.Tag == "" {
				text.WriteString(converted.Text)
				continue
			}
			endText()
			nodes, c.room = append(nodes, converted), c.room-nodeBytes
		}
	}
	endText()
	return nodes
}

func (c *converter) convert(from ast.Node, depth int) []node {
	element := func(tag string) []node { return []node{{Tag: tag, Children: c.children(from, depth)}} }
	switch from := from.(type) {
	case *ast.Heading:
		return element("h" + strconv.Itoa(from.Level))
	case *ast.List:
		if !from.IsOrdered() {
			return element("ul")
		}
		return []node{{Tag: "ol", Start: new(from.Start), Children: c.children(from, depth)}}
	case *ast.FencedCodeBlock:
		return []node{preformatted(string(from.Lines().Value(c.source)), string(from.Language(c.source)))}
	case *ast.CodeBlock:
		return []node{preformatted(string(from.Lines().Value(c.source)), "")}
	case *ast.HTMLBlock:
		markup := string(from.Lines().Value(c.source))
		if from.HasClosure() {
			markup += string(from.ClosureLine.Value(c.source))
		}
		return []node{preformatted(markup, "html")}
	case *gfm.Table:
		return []node{table(c.children(from, depth))}
	case *gfm.TableHeader:
		return []node{{Tag: "thead", Children: element("tr")}}
	case *gfm.TableCell:
		return []node{c.cell(from, depth)}
	case *ast.Emphasis:
		if from.Level > 1 {
			return element("strong")
		}
		return element("em")
	}
	if tag := plainTags[from.Kind()]; tag != "" {
		return element(tag)
	}
	return c.inline(from, depth)
}

func (c *converter) inline(from ast.Node, depth int) []node {
	switch from := from.(type) {
	case *ast.Text:
		return c.text(from)
	case *ast.String:
		return []node{{Text: string(from.Value)}}
	case *ast.CodeSpan:
		return []node{{Tag: "code", Children: c.children(from, depth)}}
	case *ast.RawHTML:
		return []node{{Text: string(from.Segments.Value(c.source))}}
	case *ast.Link:
		return c.link(unescape(from.Destination), unescape(from.Title), c.children(from, depth))
	case *ast.Image:
		// Loading it would tell its host what the model put into its address.
		return c.link(unescape(from.Destination), unescape(from.Title), c.children(from, depth))
	case *ast.AutoLink:
		address := string(from.URL(c.source))
		if from.AutoLinkType == ast.AutoLinkEmail {
			address = "mailto:" + strings.TrimPrefix(address, "mailto:")
		}
		return c.link(address, "", []node{{Text: string(from.Label(c.source))}})
	case *gfm.TaskCheckBox:
		if from.IsChecked {
			return []node{{Text: "☑ "}}
		}
		return []node{{Text: "☐ "}}
	}
	return c.children(from, depth)
}

func (c *converter) text(from *ast.Text) []node {
	value := from.Value(c.source)
	if from.IsRaw() {
		return []node{{Text: strings.ReplaceAll(string(value), "\n", " ")}}
	}
	nodes := []node{{Text: unescape(value)}}
	// As in other chats, a line break of the model's is kept.
	if from.HardLineBreak() || from.SoftLineBreak() {
		nodes = append(nodes, node{Tag: "br"})
	}
	return nodes
}

// link returns only the label of a link that could run a script, or that leads into the page's own site.
func (c *converter) link(address, title string, label []node) []node {
	// Many links can share the address of one reference.
	c.room -= len(address) + len(title)
	if len(label) == 0 {
		label = []node{{Text: cmp.Or(title, address)}}
	}
	parsed, err := url.Parse(address)
	if err != nil || !slices.Contains(safeSchemes, parsed.Scheme) || parsed.Scheme != "mailto" && parsed.Host == "" {
		return label
	}
	return []node{{Tag: "a", Href: parsed.String(), Title: title, Children: label}}
}

func (c *converter) cell(from *gfm.TableCell, depth int) node {
	cell := node{Tag: "td", Children: c.children(from, depth)}
	if from.Parent().Kind() == gfm.KindTableHeader {
		cell.Tag = "th"
	}
	if from.Alignment != gfm.AlignNone {
		cell.Align = from.Alignment.String()
	}
	return cell
}

// table takes a thead and the rows after it.
func table(rows []node) node {
	if len(rows) > 1 {
		rows = []node{rows[0], {Tag: "tbody", Children: rows[1:]}}
	}
	return node{Tag: "table", Children: rows}
}

func preformatted(text, language string) node {
	block := node{Tag: "pre", Language: language}
	if text != "" {
		block.Children = []node{{Text: text}}
	}
	return block
}

// unescape resolves backslashes and character references. Goldmark does that only on the way to HTML.
func unescape(text []byte) string {
	if !bytes.ContainsAny(text, "\\&\x00") {
		return string(text)
	}
	var markup strings.Builder
	writer := bufio.NewWriterSize(&markup, len(text))
	renderer.DefaultWriter.Write(writer, text)
	_ = writer.Flush()
	return html.UnescapeString(markup.String())
}
