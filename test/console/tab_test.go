package console_test

import (
	"strings"
	"sync"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/input"
	"github.com/go-rod/rod/lib/proto"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/browser"
	"github.com/offstage-dev/offstage/test/world"
)

// tab is a browser window whose waits are bounded. Its spec fails on an uncaught error or a breach of the security
// policy.
type tab struct {
	page *rod.Page
	// proxy is nil if the tab talks to the gateway itself.
	proxy *proxy
}

// open shows a page of the spec's namespace, through a proxy of its own.
func (s scene) open(route string) tab {
	GinkgoHelper()
	return s.openThrough(s.newProxy(), route)
}

func (s scene) openThrough(p *proxy, route string) tab {
	GinkgoHelper()
	t := newTab(p.URL + s.place(route))
	t.proxy = p
	return t
}

// place gives the path and fragment of a page. In the route, NS stands for the spec's namespace.
func (s scene) place(route string) string {
	path, query, _ := strings.Cut(strings.Replace(route, "NS", s.Namespace, 1), "?")
	return strings.TrimSuffix("/console/#/"+path+"?namespace="+s.Namespace+"&"+query, "&")
}

func newTab(address string) tab {
	GinkgoHelper()
	if chromium == nil {
		chromium = must(browser.Start())
		// The manager's own authority signs the certificate of the spec on TLS.
		chromium.MustIgnoreCertErrors(true)
	}
	t := tab{page: must(chromium.Page(proto.TargetCreateTarget{NewWindow: true}))}
	var mutex sync.Mutex
	var faults []string
	note := func(fault string) {
		mutex.Lock()
		defer mutex.Unlock()
		faults = append(faults, fault)
	}
	go t.page.EachEvent(func(event *proto.RuntimeExceptionThrown) {
		note(event.ExceptionDetails.Exception.Description)
	}, func(event *proto.LogEntryAdded) {
		if event.Entry.Source != proto.LogLogEntrySourceNetwork && event.Entry.Level == proto.LogLogEntryLevelError {
			note(event.Entry.Text)
		}
	}, func(*proto.PageJavascriptDialogOpening) {
		_ = proto.PageHandleJavaScriptDialog{Accept: true}.Call(t.page)
	})()
	DeferCleanup(func() {
		if CurrentSpecReport().Failed() {
			GinkgoWriter.Printf("The page: %.3000s\n", t.texts("body")())
		}
		t.page.MustClose()
		mutex.Lock()
		defer mutex.Unlock()
		Expect(faults).To(BeEmpty())
	})
	t.resize(desktop)
	t.patient().MustNavigate(address).MustWaitLoad()
	return t
}

func (t tab) patient() *rod.Page { return t.page.Timeout(world.Patience) }

func (t tab) reload() { t.patient().MustReload().MustWaitLoad() }

// eval returns a function for Eventually, which gives the value of a JavaScript expression.
func (t tab) eval(expression string) func() any {
	return func() any { return t.patient().MustEval("() => " + expression).Val() }
}

func (t tab) back() { t.eval("history.back()")() }

// hide minimises the window, so that the page gets no animation frames.
func (t tab) hide() {
	GinkgoHelper()
	t.page.MustWindowMinimize()
	Eventually(t.eval("document.hidden")).Should(BeTrue())
}

// texts returns a function for Eventually, which reads each element that matches. A field gives its value.
func (t tab) texts(selector string) func() []string {
	const read = `s => [...document.querySelectorAll(s)].map(e => e.matches("input, textarea") ? e.value : e.innerText)`
	return func() (texts []string) {
		for _, text := range t.patient().MustEval(read, selector).Arr() {
			texts = append(texts, strings.Join(strings.Fields(text.Str()), " "))
		}
		return texts
	}
}

// sees waits until one element that matches holds all of the texts.
func (t tab) sees(selector string, texts ...string) {
	GinkgoHelper()
	var all []OmegaMatcher
	for _, text := range texts {
		all = append(all, ContainSubstring(text))
	}
	Eventually(t.texts(selector)).Should(ContainElement(And(all...)))
}

// seesNo waits until no element matches.
func (t tab) seesNo(selector string) {
	GinkgoHelper()
	Eventually(t.texts(selector)).Should(BeEmpty())
}

// locate waits until an element with the text stands still and is not covered, and returns its middle.
func (t tab) locate(selector, text string) (point proto.Point) {
	GinkgoHelper()
	const middle = `async (selector, text) => {
		const target = [...document.querySelectorAll(selector)].find(e => e.innerText.includes(text));
		target?.scrollIntoView({block: "nearest"});
		for (const _ of [1, 2]) await new Promise(requestAnimationFrame);
		if (!target?.isConnected || target.matches("[data-moving]")) return [];
		const box = target.getBoundingClientRect(), point = [box.x + box.width / 2, box.y + box.height / 2];
		return target.contains(document.elementFromPoint(...point)) ? point : [];
	}`
	Eventually(func() bool {
		found := t.patient().MustEval(middle, selector, text).Arr()
		if len(found) > 0 {
			point = proto.NewPoint(found[0].Num(), found[1].Num())
		}
		return len(found) > 0
	}).Should(BeTrue(), "there is no %s with %q", selector, text)
	return point
}

// point moves the pointer to an element, and returns where that is.
func (t tab) point(selector, text string) proto.Point {
	GinkgoHelper()
	t.pointAway()
	at := t.locate(selector, text)
	t.page.Mouse.MustMoveTo(at.X, at.Y)
	return at
}

func (t tab) pointAway() { t.page.Mouse.MustMoveTo(1, 1) }

// clickHere clicks wherever the pointer is. The count is 2 for the second half of a double click.
func (t tab) clickHere(count int) {
	GinkgoHelper()
	Expect(t.page.Mouse.Click(proto.InputMouseButtonLeft, count)).To(Succeed())
}

// click leaves the pointer away from the page's content, where it would hold a list still.
func (t tab) click(selector, text string) {
	GinkgoHelper()
	t.point(selector, text)
	t.clickHere(1)
	t.pointAway()
}

// fill replaces the text of a field.
func (t tab) fill(selector, text string) {
	field := t.patient().MustElement(selector)
	field.MustEval(`() => { this.focus(); this.select() }`)
	t.page.MustInsertText(text)
}

func (t tab) press(keys ...input.Key) { t.page.Keyboard.MustType(keys...) }

// tabTo presses Tab until the focus is on an element with the text.
func (t tab) tabTo(text string) {
	GinkgoHelper()
	Eventually(func() []string {
		t.press(input.Tab)
		return t.texts(":focus-visible")()
	}).Should(ConsistOf(HavePrefix(text)))
}

func (t tab) signIn(token string) {
	t.fill("input[name=token]", token)
	t.press(input.Enter)
}

// say sends a message in a chat.
func (t tab) say(text string) {
	t.fill(".composer textarea", text)
	t.press(input.Enter)
}

// selectText selects the first occurrence of a text within an element, and returns a function that reads the selection.
func (t tab) selectText(selector, text string) (selection func() any) {
	t.patient().MustElement(selector).MustEval(`text => {
		const walker = document.createTreeWalker(this, NodeFilter.SHOW_TEXT);
		while (walker.nextNode() && !walker.currentNode.data.includes(text));
		const node = walker.currentNode, start = node.data.indexOf(text);
		getSelection().setBaseAndExtent(node, start, node, start + text.length);
	}`, text)
	return t.eval("String(getSelection())")
}
