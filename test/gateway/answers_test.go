package gateway_test

import (
	"context"
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("An answer", func() {
	var s scene
	var deploy *world.Endpoint
	BeforeEach(func() {
		s = newScene()
		deploy = s.Tool("deploy", world.Background, "requireApproval: true")
	})
	ask := func(args string) reply {
		GinkgoHelper()
		s.Task("job", "tool: deploy, args: "+args)
		s.TaskIn("job", v1alpha1.PhaseSuspended)
		return s.get("/background-tasks/job")
	}
	answer := func(body string) reply { return s.do(http.MethodPost, "/background-tasks/job/resume", body) }

	It("is refused by a task that has replaced the one which was seen, and so is a cancel", func() {
		seen := ask("{to: staging}").Text("recordId")
		s.Kubectl("delete", "bgt", "job")
		current := ask("{to: production}").Text("recordId")

		for _, got := range []reply{
			answer(`{"resumeData": true, "suspension": 1, "recordId": "` + seen + `"}`),
			s.do(http.MethodPost, "/background-tasks/job/cancel?recordId="+seen, ""),
		} {
			Expect(got.Status).To(Equal(http.StatusConflict))
			Expect(got.Text("reason")).To(Equal("Replaced"))
		}
		Expect(s.get("/background-tasks/job").Text("status")).To(Equal("suspended"))
		Expect(answer(`{"resumeData": true, "recordId": "` + current + `"}`).Status).To(Equal(http.StatusOK))
		Expect(deploy.Next().Body).To(ContainSubstring("production"))
	})

	It("that comes second is told which one stands, and whose it is", func() {
		ask("{}")
		denied := answer(`{"resumeData": false, "reason": "Not on a Friday."}`)
		Expect(denied.Text("error.message")).To(HaveSuffix("their reason: Not on a Friday."))

		for _, body := range []string{`{"resumeData": true, "suspension": 1}`, `{"resumeData": true}`} {
			got := answer(body)
			Expect(got.Status).To(Equal(http.StatusConflict))
			Expect(got.At("[reason,suspension,answer.approved,answer.by,answer.reason]")).
				To(MatchJSON(`["AlreadyAnswered", 1, false, "` + s.Stack.Admin.Name + `", "Not on a Friday."]`))
		}
		Expect(deploy.Calls()).To(BeEmpty())
	})

	It("and the arguments reach the tool and the page digit for digit", func() {
		const exact = `{"version":1.10,"id":12345678901234567890,"huge":12e4567,"to":"a","to":"b"}`
		s.helper("tools: [deploy]")
		s.Stream("helper", "messages: Go., untilIdle: true")
		watch := s.watch("changes=questions")
		s.Step().Call("deploy", exact)
		asked := watch.Until("task.status", "suspended")
		task := "/background-tasks/" + asked.At("task.id")
		shown := s.get(task).At("args")
		Expect(asked.At("task.args")).To(Equal(shown))

		s.ok(http.MethodPost, task+"/resume", `{"resumeData": true}`)
		Expect(deploy.Next().Suspend(exact).Body).To(Equal(shown))
		Expect(shown).To(Equal(exact))
		Expect(watch.Until("task.suspension", "2").At("task.suspendPayload")).To(Equal(exact))

		Expect(s.ok(http.MethodPost, task+"/resume", `{"resumeData": `+exact+`}`).At("suspensions.1.answer.data")).
			To(Equal(exact))
		Expect(deploy.Next().Body).To(ContainSubstring(`"resumeData":` + exact))
	})

	It("of staff is not shown to an end user, nor is the question, nor a provider's error", func() {
		issuer := s.Issuer()
		s.helper(issuer.Field())
		s.Apply("Tool", "research", s.research.Field(), world.Background, "answeredBy: EndUser")
		s.AwaitReady("Tool", "research", v1alpha1.ReasonReady)
		ada := s.as(issuer.SignIn("ada").Token)
		s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			if request.Last().Role == scripted.RoleUser {
				return scripted.CallTool("research", `{}`)
			}
			return scripted.Fail(http.StatusTooManyRequests, "private error")
		})
		stream := must(http.DefaultClient.Do(ada.request(http.MethodPost, "/agents/helper/stream", `{"messages": "Go."}`)))
		defer stream.Body.Close()
		call := s.research.Next().Suspend(`"private question"`)
		task := "/background-tasks/" + call.Task
		Eventually(func() string { return s.get(task).Text("status") }).Should(Equal("suspended"))
		s.ok(http.MethodPost, task+"/resume", `{"resumeData": "private answer", "reason": "private reason"}`)

		refusal := ada.do(http.MethodPost, task+"/resume", `{"resumeData": 1, "suspension": 1}`)
		Expect(refusal.Text("reason")).To(Equal("AlreadyAnswered"))
		s.research.Next().Suspend(`"next"`)
		Eventually(func() string { return s.get(task).At("suspension") }).Should(Equal("2"))
		Eventually(func() string { return s.get("/runs").Body }).Should(ContainSubstring("private error"))
		Expect(refusal.Body + ada.get(task).Body + ada.get("/background-tasks").Body + ada.get("/runs").Body).
			NotTo(Or(ContainSubstring("private"), ContainSubstring(s.Stack.Admin.Name)))
	})

	It("that differs only in its last digit is not taken for a repetition", func() {
		s.Task("job", "tool: research")
		s.research.Next().Suspend(`"which id?"`)
		s.TaskIn("job", v1alpha1.PhaseSuspended)
		Expect(answer(`{"suspension": 1, "resumeData": 12345678901234567890}`).Status).To(Equal(http.StatusOK))
		Expect(answer(`{"suspension": 1, "resumeData": 12345678901234567890}`).Status).To(Equal(http.StatusOK))
		Expect(answer(`{"suspension": 1, "resumeData": 12345678901234567891}`).Status).To(Equal(http.StatusConflict))
	})
})
