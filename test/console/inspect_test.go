package console_test

import (
	"flag"
	"os"
	"path/filepath"

	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var screenshots = flag.String("console.screenshots", "",
	"A directory for pictures of each page, in light, dark and a phone's width.")

type screen struct{ width, height int }

var (
	desktop = screen{1280, 800}
	phone   = screen{360, 740}
)

func (t tab) resize(to screen) {
	scale := 1.0
	if *screenshots != "" {
		scale = 1.5
	}
	t.page.MustSetViewport(to.width, to.height, scale, false)
}

// inspect checks that the page passes axe, in the light on a desktop and in the dark on a phone, and that it fits
// the phone. It takes the page's pictures if they are wanted.
func (t tab) inspect(name string) {
	GinkgoHelper()
	t.show(phone, "dark")
	Expect(t.eval("document.documentElement.scrollWidth")()).To(BeNumerically("<=", phone.width))
	Expect(t.violations()).To(BeEmpty(), "on a phone, in the dark")
	if *screenshots != "" {
		t.shoot(name+"-phone", phone, "light")
		t.shoot(name+"-dark", desktop, "dark")
		t.shoot(name+"-light", desktop, "light")
	}
	t.show(desktop, "light")
	Expect(t.violations()).To(BeEmpty())
}

func (t tab) show(on screen, scheme string) {
	GinkgoHelper()
	t.resize(on)
	Expect(proto.EmulationSetEmulatedMedia{Features: []*proto.EmulationMediaFeature{
		{Name: "prefers-color-scheme", Value: scheme},
		// Contrast cannot be judged in the middle of a fade.
		{Name: "prefers-reduced-motion", Value: "reduce"},
	}}.Call(t.page)).To(Succeed())
}

func (t tab) shoot(name string, on screen, scheme string) {
	t.show(on, scheme)
	t.page.MustScreenshot(filepath.Join(*screenshots, name+".png"))
}

// violations runs all of axe's default rules.
func (t tab) violations() (found []string) {
	GinkgoHelper()
	if t.eval("typeof axe")() == "undefined" {
		source := must(os.ReadFile("../node/node_modules/axe-core/axe.min.js"))
		must(proto.RuntimeEvaluate{Expression: string(source)}.Call(t.patient()))
	}
	const run = `async () => (await axe.run({preload: false, resultTypes: ["violations"]})).violations
		.flatMap(rule => rule.nodes.map(node => rule.id + ": " + node.html + " " + node.failureSummary))`
	for _, violation := range t.patient().MustEval(run).Arr() {
		found = append(found, violation.Str())
	}
	return found
}
