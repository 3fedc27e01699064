package replicas_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/world"
)

var _ = It("A job does not hold up a stopping replica, and another goes on polling it", func() {
	begin(newPostgres())
	export := w.Tool("export", "http: {job: {interval: 20ms}}").Handle(func(call *world.Call) {
		call.Reply(http.StatusAccepted, "", "Location", "/jobs/1")
	})
	w.Task("job", "tool: export")
	w.TaskIn("job", running, "FollowingJob")
	addReplica()
	Expect(w.Manager.Stop(w.Ctx)).To(Succeed())

	export.Returning(`"exported"`)
	Expect(w.TaskIn("job", completed).Status.Result.Raw).To(MatchJSON(`"exported"`))
	Expect(export.Calls()[1:]).To(HaveEach(HaveField("Method", http.MethodGet)))
})
