package bench_test

import (
	"cmp"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/go-rod/rod"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/browser"
)

// tab is the console in a browser, signed in as the admin.
type tab struct{ page *rod.Page }

func (r *rig) openConsole() tab {
	chromium, err := browser.Start()
	r.check(err)
	r.Cleanup(chromium.Stop)
	page := chromium.MustPage(r.manager.URL + "/console/#/agents?namespace=" + r.namespace)
	page.MustElement("input[name=token]").MustInput(cluster.Admin.Token)
	page.MustElement("button").MustClick()
	page.MustElement("article")
	return tab{page}
}

// await returns once a selector matches, in the animation frame that paints it.
func (t tab) await(selector string) error {
	_, err := t.page.Timeout(time.Minute).Eval(`async selector => {
		while (!document.querySelector(selector)) await new Promise(requestAnimationFrame);
	}`, selector)
	return err
}

// visit goes to a route, and returns once the page that it left has gone and a selector matches.
func (t tab) visit(route, selector string) error {
	_, err := t.page.Eval(`route => new Promise(done => {
		addEventListener("hashchange", () => done(), {once: true});
		location.assign("#/" + route);
	})`, route)
	return cmp.Or(err, t.await(selector))
}

// BenchmarkConsole times the console in a headless browser. CONSOLE_RUNS replaces the 50,000 runs in its lists.
func BenchmarkConsole(b *testing.B) {
	stored, err := strconv.Atoi(cmp.Or(os.Getenv("CONSOLE_RUNS"), "50000"))
	if err != nil {
		b.Fatal("CONSOLE_RUNS: ", err)
	}
	r := newRig(b, "--completed-ttl=24h")
	// The lists come from the database, and objects for all these runs would only make the filling slow.
	r.kubectl("", "patch", "agent/narrow", "--type=merge", `--patch={"spec":{"objectDelay":"1m"}}`)
	repeat(b, stored, 32, timed(func() error { return r.play(plot{}, client.RunRequest{Agent: "narrow"}) }))
	t := r.openConsole()
	runs, inbox := "runs?namespace="+r.namespace, "inbox?namespace="+r.namespace

	for _, list := range []struct{ name, route, shows string }{
		{"first-page", runs, "tbody tr"},
		{"last-page", fmt.Sprint(runs, "&page=", (stored-1)/50), "tbody tr"},
		{"filter", runs + "&status=completed&agentId=main", "tbody tr"},
		{"search", runs + "&search=no-such-name", ".empty"},
	} {
		b.Run(list.name, func(b *testing.B) {
			measure(b, r.process(), 20, 1, func() (time.Duration, error) {
				r.check(t.visit(inbox, ".empty"))
				return timed(func() error { return t.visit(list.route, list.shows) })()
			})
		})
	}

	// Each time runs from the request that starts a run, and so includes the work that leads to the change.
	for _, change := range []struct {
		name, route, ready string
		plot               plot
	}{
		{"new-run", runs, "tbody tr", plot{}},
		{"new-question", inbox, ".empty", plot{Tool: "work", Calls: 1, Args: work{Suspend: true}}},
	} {
		b.Run(change.name, func(b *testing.B) {
			r.check(t.visit(change.route, change.ready))
			measure(b, r.process(), 30, 1, timed(func() error {
				id := fmt.Sprint("shown-", time.Now().UnixNano())
				stream, err := r.start(change.plot, client.RunRequest{RunID: id})
				if err != nil {
					return err
				}
				defer stream.Close()
				return t.await(fmt.Sprintf("main [href*=%q]", id))
			}))
		})
	}
}
