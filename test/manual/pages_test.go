package manual_test

import (
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing/fstest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var (
	codeBlock = regexp.MustCompile("(?ms)^ *```.*?^ *```")
	codeSpan  = regexp.MustCompile("`[^`]*`")
	link      = regexp.MustCompile(`(?m)(?:\]\(|^\[[^\]]+\]: |\b(?:src|srcset|href)=")([^\s")]+)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\pL\pN_ -]`)
	reason    = regexp.MustCompile(`\bReason\w+ += "(\w+)"`)
)

func captures(pattern *regexp.Regexp, text string) (all []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		all = append(all, match[1])
	}
	return all
}

// anchors names a page's headings as GitHub does.
func anchors(page []byte) (all []string) {
	seen := map[string]int{}
	for _, title := range captures(heading, codeBlock.ReplaceAllString(string(page), "")) {
		slug := strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(title), ""), " ", "-")
		if seen[slug]++; seen[slug] > 1 {
			slug = fmt.Sprintf("%s-%d", slug, seen[slug]-1)
		}
		all = append(all, slug)
	}
	return all
}

func brokenLinks(files fs.FS, page string) (broken []string) {
	GinkgoHelper()
	text := codeBlock.ReplaceAllString(string(must(fs.ReadFile(files, page))), "")
	for _, written := range captures(link, codeSpan.ReplaceAllString(text, "")) {
		to, target := must(url.Parse(written)), page
		if to.IsAbs() {
			continue
		}
		if to.Path != "" {
			target = path.Join(path.Dir(page), to.Path)
		}
		_, err := fs.Stat(files, target)
		if err != nil || to.Fragment != "" && !slices.Contains(anchors(must(fs.ReadFile(files, target))), to.Fragment) {
			broken = append(broken, page+": "+written)
		}
	}
	return broken
}

// wordLimit keeps the manual short enough to read. Words are counted as wc -w counts them.
const wordLimit = 36_000

// handWritten returns the README and the pages in docs that are not generated.
func handWritten() []string {
	GinkgoHelper()
	files := os.DirFS(root)
	var pages []string
	for _, pattern := range []string{"README.md", "docs/*.md", "docs/*/*.md"} {
		pages = append(pages, must(fs.Glob(files, pattern))...)
	}
	return slices.DeleteFunc(pages, func(page string) bool { return path.Dir(page) == "docs/reference" })
}

var _ = Describe("The pages", func() {
	It("link only to files and headings that exist", func() {
		files := os.DirFS(root)
		var broken []string
		for _, pattern := range []string{"*.md", "docs/*.md", "docs/*/*.md", "examples/*.md", "examples/*/*.md"} {
			pages := must(fs.Glob(files, pattern))
			Expect(pages).NotTo(BeEmpty(), pattern)
			for _, page := range pages {
				broken = append(broken, brokenLinks(files, page)...)
			}
		}
		Expect(broken).To(BeEmpty())
	})

	It("are checked by something that can fail", func() {
		files := fstest.MapFS{
			"a.md":     {Data: []byte("# `One.two`\n```sh\n# comment\n[x](code.md)\n```\n")},
			"sub/b.md": {Data: []byte(`[x](../a.md#onetwo) [x](../a.md#comment) [x](#none) [x](a.md) <img src="c.png">`)},
		}
		Expect(brokenLinks(files, "a.md")).To(BeEmpty())
		Expect(brokenLinks(files, "sub/b.md")).To(ConsistOf("sub/b.md: ../a.md#comment", "sub/b.md: #none", "sub/b.md: a.md", "sub/b.md: c.png"))
	})

	DescribeTable("explain every reason", func(source string) {
		reasons := captures(reason, read(source))
		Expect(reasons).NotTo(BeEmpty())
		page := read("docs/troubleshooting.md")
		Expect(slices.DeleteFunc(reasons, func(name string) bool { return strings.Contains(page, "`"+name+"`") })).To(BeEmpty())
	},
		Entry("of the API", "api/v1alpha1/lifecycle.go"),
		Entry("of pods", "runner/pod/diagnose.go"),
	)

	It("stay under the word limit, not counting the generated reference", func() {
		words := 0
		for _, page := range handWritten() {
			words += len(strings.Fields(read(page)))
		}
		Expect(words).To(BeNumerically("<", wordLimit))
	})

	It("are all in the index", func() {
		linked := captures(link, read("docs/README.md"))
		for _, page := range handWritten() {
			if path.Base(page) != "README.md" {
				Expect(linked).To(ContainElement(strings.TrimPrefix(page, "docs/")))
			}
		}
	})

	It("list every example", func() {
		index := read("examples/README.md")
		for _, entry := range must(os.ReadDir(path.Join(root, "examples"))) {
			if entry.IsDir() {
				Expect(index).To(MatchRegexp(`\]\([^)]*%s`, entry.Name()))
			}
		}
	})
})
