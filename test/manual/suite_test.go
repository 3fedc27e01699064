// Package manual_test holds the manual to what it says: it follows its links and runs its commands.
package manual_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

const root = "../.."

var site = world.NewSite(stack.Options{})

func TestManual(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Manual")
}

// read returns a file of the checkout.
func read(path string) string {
	GinkgoHelper()
	return string(must(os.ReadFile(filepath.Join(root, path))))
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

// page is the text of a page of the manual, or of a part of one.
type page string

// between returns the part from one heading up to another, or with no second heading up to the end.
func (p page) between(from, to string) page {
	GinkgoHelper()
	_, text, found := strings.Cut(string(p), "\n"+from)
	Expect(found).To(BeTrue(), "the page needs the heading %q", from)
	if to != "" {
		text, _, found = strings.Cut(text, "\n"+to)
		Expect(found).To(BeTrue(), "the page needs the heading %q", to)
	}
	return page(text)
}

// commands returns all the shell blocks as one script.
func (p page) commands() string { return strings.Join(world.ShellBlocksIn(string(p)), "") }

// output returns the first text block, in which a page shows what its commands print.
func (p page) output() string { return captures(textBlock, string(p))[0] }
