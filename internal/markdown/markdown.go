// Package markdown turns what a model wrote into a tree that is safe to show: it has no raw HTML, loads nothing,
// and links only to the web and to mail.
package markdown

import (
	"reflect"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/wire"
)

const (
	// maxBytes is how much of a text is parsed. The rest is shown as it is, in blocks of plainBytes.
	maxBytes   = 64 << 10
	plainBytes = 16 << 10
	// maxEffort bounds the parser's work, where that grows faster than the text.
	maxEffort = 20_000_000
	// cellEffort is what a cell of a table counts as, and levelEffort each open list or quote at a line.
	cellEffort  = 200
	levelEffort = 100
)

var parser = goldmark.New(goldmark.WithExtensions(extension.GFM)).Parser()

// Parse returns the blocks of a text. One that would take too much work or room comes back as it is, in a pre.
func Parse(source string) []wire.MarkdownNode {
	head := jsonvalue.Head(source, maxBytes)
	if effort(head) > maxEffort {
		return plain(source)
	}
	data := []byte(head)
	converter := converter{source: data, room: growth*len(data) + nodeBytes}
	blocks := converter.children(parser.Parse(text.NewReader(data)), 0)
	if converter.room < 0 {
		return plain(source)
	}
	return append(append([]wire.MarkdownNode{}, blocks...), plain(source[len(head):])...)
}

func plain(source string) []wire.MarkdownNode {
	blocks := []wire.MarkdownNode{}
	for source != "" {
		block := jsonvalue.Head(source, plainBytes)
		if block == "" {
			// It is not UTF-8, and has no character to keep whole.
			block = source[:plainBytes]
		}
		blocks, source = append(blocks, preformatted(block, "")), source[len(block):]
	}
	return blocks
}

// effort estimates the part of the parser's work that is not linear. Within a paragraph it may compare any two marks,
// it fills each row of a table up to the width of the first, and at each line it visits every list that is open.
func effort(source string) (total int) {
	var marks, width, levels int
	for line := range strings.Lines(source) {
		if strings.TrimSpace(line) == "" {
			marks, width = 0, 0
		}
		for _, character := range line {
			if strings.ContainsRune("*_~`[]<>(-+.", character) {
				marks++
				total += marks
			}
		}
		if strings.Contains(line, "-") {
			width = max(width, strings.Count(line, "|"))
		}
		// A level of a list takes at least two columns before the text of its items.
		prefix := line[:len(line)-len(strings.TrimLeft(line, " \t>-+*.)0123456789"))]
		levels = max(levels, len(prefix)/2+2*strings.Count(prefix, "\t"))
		total += cellEffort*width + levelEffort*levels
	}
	return total
}

// FirstChange returns the index of the first block that differs between two versions of a text.
func FirstChange(before, after []wire.MarkdownNode) (index int) {
	for index < min(len(before), len(after)) && reflect.DeepEqual(before[index], after[index]) {
		index++
	}
	return index
}
