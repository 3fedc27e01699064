package markdown_test

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/markdown"
	"github.com/offstage-dev/offstage/wire"
)

func TestMarkdown(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Markdown")
}

// outline writes nodes as tag attributes(children), with texts in quotes.
func outline(nodes []wire.MarkdownNode) string {
	words := make([]string, len(nodes))
	for i, node := range nodes {
		name := strings.TrimSpace(node.Tag + " " + node.Href + node.Language + node.Align)
		if node.Start != nil {
			name += fmt.Sprint(" ", *node.Start)
		}
		if words[i] = name + "(" + outline(node.Children) + ")"; node.Tag == "" {
			words[i] = "'" + node.Text + "'"
		}
	}
	return strings.Join(words, " ")
}

var _ = DescribeTable("Parse", func(source, want string) {
	Expect(outline(markdown.Parse(source))).To(Equal(want))
},
	Entry("takes nothing", "", ""),
	Entry("marks text", "## A\n*b* **c** ~~d~~ `--e &amp;`\nf",
		"h2('A') p(em('b') ' ' strong('c') ' ' del('d') ' ' code('--e &amp;') br() 'f')"),
	Entry("resolves escapes once", `\*a\* &lt;b&gt; &amp;lt; \&amp;`, "p('*a* <b> &lt; &amp;')"),
	Entry("keeps code as it is, though its fence is still open", "```sh\nrm -r *a*\n", "pre sh('rm -r *a*\n')"),
	Entry("numbers lists, and ticks boxes", "3. a\n4. b\n\n- [x] c", "ol 3(li('a') li('b')) ul(li('☑ c'))"),
	Entry("lays out tables", "a | b\n--|--:\n1 | 2",
		"table(thead(tr(th('a') th right('b'))) tbody(tr(td('1') td right('2'))))"),
	Entry("leaves HTML as text", "a <b onclick=x>c</b>\n\n<script>\nx\n</script>",
		"p('a <b onclick=x>c</b>') pre html('<script>\nx\n</script>')"),
	Entry("links to the web and to mail", "[a](https://a.test/?b=1&amp;c) www.b.test c@d.test",
		"p(a https://a.test/?b=1&c('a') ' ' a http://www.b.test('www.b.test') ' ' a mailto:c@d.test('c@d.test'))"),
	Entry("links nowhere else",
		"[a](JavaScript:x) [b](java&#115;cript:x) [c](/api/x) [d](//e.test) [e](http:/api) <data:text/html,f>",
		"p('a b c d e data:text/html,f')"),
	Entry("makes a link of an image", "![a](https://a.test/b.png)", "p(a https://a.test/b.png('a'))"),
)

// costly holds texts that take a parser far more than their size.
var costly = map[string]string{
	"quotes":     strings.Repeat("> ", 100) + "a",
	"lists":      strings.Repeat("- ", 2000) + "a\n" + strings.Repeat(" \n", 30000),
	"brackets":   strings.Repeat("[a](", 16000),
	"emphasis":   strings.Repeat("*a_ ", 16000),
	"table":      strings.Repeat("a|", 8000) + "\n" + strings.Repeat("-|", 8000) + "\n" + strings.Repeat("b\n", 8000),
	"references": "[a]: https://a.test/" + strings.Repeat("b", 30000) + "\n\n" + strings.Repeat("[a]\n\n", 6000),
}

func textOf(nodes []wire.MarkdownNode) string {
	var text strings.Builder
	for _, node := range nodes {
		text.WriteString(node.Text + textOf(node.Children))
	}
	return text.String()
}

var _ = It("gives a text back as it is, if it would cost too much", func() {
	for name, source := range costly {
		blocks := markdown.Parse(source)
		Expect(blocks[0].Tag).To(Equal("pre"), name)
		Expect(textOf(blocks)).To(Equal(source), name)
	}
})

var _ = It("loses nothing of a long text, and changes only its last block as it grows", func() {
	source := strings.Repeat("Some words, é.\n\n", 10000)
	before, after := markdown.Parse(source), markdown.Parse(source+"More.")
	Expect(strings.Count(textOf(before), "é")).To(Equal(10000))
	Expect(before[0].Tag).To(Equal("p"))
	Expect(markdown.FirstChange(before, after)).To(Equal(len(before) - 1))
})

var (
	safeTag = regexp.MustCompile(
		`^(p|h[1-6]|blockquote|[uo]l|li|pre|[hb]r|table|thead|tbody|t[rhd]|em|strong|del|code|a)$`)
	safeHref = regexp.MustCompile(`^(https?://|mailto:)`)
)

func checkSafe(t *testing.T, nodes []wire.MarkdownNode) {
	for _, node := range nodes {
		isText := node.Tag == "" && node.Text != "" && node.Children == nil
		if !isText && !safeTag.MatchString(node.Tag) || (node.Tag == "a") != safeHref.MatchString(node.Href) {
			t.Fatalf("a page must not get %+v", node)
		}
		checkSafe(t, node.Children)
	}
}

func FuzzParse(f *testing.F) {
	f.Add("# a\n\n> - [b](https://c.test 'd') ![e](javascript:f)\n\n| g |\n|---|\n| `h\\|` |\n\n<i>\n\n```j\n")
	f.Fuzz(func(t *testing.T, source string) {
		blocks := markdown.Parse(source)
		checkSafe(t, blocks)
		if size := len(jsonvalue.Encode(blocks)); size > 200*len(source)+100 {
			t.Fatalf("%d bytes became %d", len(source), size)
		}
	})
}

func BenchmarkParse(b *testing.B) {
	texts := map[string]string{
		"prose":            strings.Repeat("Tides **turn** twice a day, as [the table](https://a.test) shows.\n\n", 300),
		"most brackets":    strings.Repeat("[a](", 2000),
		"most emphasis":    strings.Repeat("*a_ ", 3100),
		"most levels":      strings.Repeat("- ", 400) + "a\n" + strings.Repeat(" \n", 450),
		"most lines":       strings.Repeat("- ", 5) + "a\n" + strings.Repeat(" \n", 30000),
		"most definitions": strings.Repeat("[a]:b\n\n", 9000),
	}
	for name, source := range texts {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				markdown.Parse(source)
			}
		})
	}
}
