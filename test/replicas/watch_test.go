package replicas_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = It("/watch shows a thread on a replica that neither leads nor owns it, and goes on at another", func() {
	begin(newPostgres())
	second, third := addReplica(), addReplica()
	const query = "kinds=agents&changes=runs,tasks&threadId=chat"
	watch := w.Watch(gateway(second), query)
	work := w.Tool("work", world.Background)
	startRun(w.Manager, "work", "objectDelay: 1m")
	watch.Until("kind", "Agent", "object.metadata.name", "helper")

	w.Step().Call("work", `{}`)
	call := work.Next()
	watch.Until("task.status", "running")
	goOn := make(chan struct{})
	w.Step().Reply(scripted.Say("Under ", "way.").PauseAfter(1, goOn))
	watch.Until("blocks.0.children.0.text", "Under")
	call.Output(`"one"`)
	cursor := watch.Until("text", "one\n").Cursor
	second.Kill()
	call.Output(`"two"`)

	watch = w.Watch(gateway(third), query+"&lastEventId="+cursor)
	watch.Until("text", "two\n")
	close(goOn)
	watch.Until("blocks.0.children.0.text", "Under way.")
	call.Return(`1`)
	w.Step().Say("Done.")
	watch.Until("run.runId", "first", "run.status", "completed")
	Expect(watch.Values("output", "text")).To(HaveExactElements("two\n"))

	for path, want := range map[string]string{
		"/memory/threads/chat/runs": `"prompt":"Go."`, "/runs?search=FIR&fromDate=2020-01-01": `"total":1`,
		"/memory/threads?search=CH&firstResourceId=me&previews=true": `"preview":"Go."`,
		"/background-tasks/" + call.Task + "/output":                 `"text":"two\n"`,
	} {
		request := must(http.NewRequestWithContext(w.Ctx, http.MethodGet, gateway(third).URL+path, nil))
		request.Header.Set("Authorization", "Bearer "+w.Stack.Admin.Token)
		response := must(http.DefaultClient.Do(request))
		DeferCleanup(response.Body.Close)
		Expect(response).To(HaveHTTPBody(ContainSubstring(want)))
	}
})
