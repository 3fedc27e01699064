package protocols_test

import (
	"iter"
	"net/http"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/a2aproject/a2a-go/v2/a2aclient/agentcard"
	"github.com/a2aproject/a2a-go/v2/a2aevent"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

// a2a returns a client that has found the agent by its card.
func (s scene) a2a() *a2aclient.Client {
	GinkgoHelper()
	card := must(agentcard.NewResolver(s.http()).Resolve(s.ctx, s.url+"/agents/helper/a2a"))
	return must(a2aclient.NewFromCard(s.ctx, card, a2aclient.WithJSONRPCTransport(s.http())))
}

func message(text string) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(text))}
}

func inContext(id, text string) *a2a.SendMessageRequest {
	request := message(text)
	request.Message.ContextID = id
	return request
}

func answerTo(task *a2a.Task, part *a2a.Part) *a2a.SendMessageRequest {
	return &a2a.SendMessageRequest{Message: a2a.NewMessageForTask(a2a.MessageRoleUser, task, part)}
}

func (s scene) send(request *a2a.SendMessageRequest) (*a2a.Task, error) {
	result, err := s.a2a().SendMessage(s.ctx, request)
	task, _ := result.(*a2a.Task)
	return task, err
}

func (s scene) getTask(id a2a.TaskID) (*a2a.Task, error) {
	return s.a2a().GetTask(s.ctx, &a2a.GetTaskRequest{ID: id})
}

// textsOf returns the text of each artifact.
func textsOf(task *a2a.Task) []string {
	texts := make([]string, len(task.Artifacts))
	for i, artifact := range task.Artifacts {
		for _, part := range artifact.Parts {
			texts[i] += part.Text()
		}
	}
	return texts
}

func beATask(state a2a.TaskState, texts ...string) OmegaMatcher {
	return And(HaveField("Status.State", state), WithTransform(textsOf, HaveExactElements(texts)))
}

// updates is a stream, with the task that the SDK makes of what has been read.
type updates struct {
	pull func() (a2a.Event, error, bool)
	task *a2a.Task
	err  error
}

func follow(events iter.Seq2[a2a.Event, error]) *updates {
	GinkgoHelper()
	pull, stop := iter.Pull2(events)
	DeferCleanup(stop)
	first, err, _ := pull()
	Expect(first, err).To(BeAssignableToTypeOf(&a2a.Task{}))
	return &updates{pull: pull, task: first.(*a2a.Task)}
}

func (s scene) stream(request *a2a.SendMessageRequest) *updates {
	GinkgoHelper()
	return follow(s.a2a().SendStreamingMessage(s.ctx, request))
}

func (s scene) subscribe(id a2a.TaskID) *updates {
	GinkgoHelper()
	return follow(s.a2a().SubscribeToTask(s.ctx, &a2a.SubscribeToTaskRequest{ID: id}))
}

func (u *updates) next() bool {
	event, err, more := u.pull()
	if u.err = err; !more || err != nil {
		return false
	}
	u.task = must(a2aevent.ApplyUpdate(u.task, event))
	return true
}

func (u *updates) until(text string) {
	GinkgoHelper()
	for !strings.Contains(strings.Join(textsOf(u.task), "|"), text) {
		Expect(u.next()).To(BeTrue(), "the stream ended with %q: %v", textsOf(u.task), u.err)
	}
}

func (u *updates) rest() (*a2a.Task, error) {
	for more := true; more; {
		more = u.next()
	}
	if u.err != nil {
		return nil, u.err
	}
	return u.task, nil
}

var _ = Describe("A2A's client", func() {
	var s scene
	BeforeEach(func() { s = newScene() })

	It("finds the card below the endpoint, with the address that a proxy reports", func() {
		card := must(agentcard.NewResolver(s.http()).Resolve(s.ctx, s.url+"/agents/helper/a2a",
			agentcard.WithPath("/.well-known/agent-card.json"), agentcard.WithRequestHeader("X-Forwarded-Proto", "https")))
		Expect(card).
			To(And(HaveField("Name", "helper"), HaveField("Description", "Helps."), HaveField("Capabilities.Streaming", true)))
		Expect(card.SupportedInterfaces).To(HaveExactElements(
			a2a.NewAgentInterface("https"+strings.TrimPrefix(s.url, "http")+"/agents/helper/a2a", a2a.TransportProtocolJSONRPC)))
	})

	It("gets text as it comes, and the task lasts until a background task is answered", func() {
		stream, resume := s.stream(message("go")), make(chan struct{})
		s.Step().Call("research", `{}`)
		s.Step().Reply(scripted.Say("Star", "ted.").PauseAfter(1, resume))
		stream.until("Star")
		Expect(s.getTask(stream.task.ID)).To(beATask(a2a.TaskStateWorking, "Star"))
		second := s.subscribe(stream.task.ID)
		Expect(second.task).To(beATask(a2a.TaskStateWorking, "Star"))
		close(resume)
		stream.until("Started.")
		s.research.Next().Return("1")
		s.Step().Say("Done.")

		done := beATask(a2a.TaskStateCompleted, "Started.", "Done.")
		Expect(stream.rest()).To(done)
		Expect(second.rest()).To(done)
		Expect(s.getTask(stream.task.ID)).To(done)
		Expect(s.onlyRun()).To(BeEquivalentTo(stream.task.ID))
	})

	It("passes data and a file to the model", func() {
		request := message("Look.")
		image := a2a.NewRawPart([]byte("\x89PNG\r\n\x1a\n"))
		request.Message.Parts = append(request.Message.Parts, a2a.NewDataPart(map[string]int{"order": 7}), image)
		Expect(s.obey().send(request)).To(beATask(a2a.TaskStateCompleted, "Hello."))
		Expect(s.LastStep().Last().Text).To(And(HavePrefix("Look."), ContainSubstring(`{"order":7}`)))
		Expect(string(s.LastStep().Body)).To(ContainSubstring("data:image/png;base64,iVBORw0KGgo="))
	})

	It("keeps a context as a thread, starts nothing for a repeated message, and lists tasks", func() {
		request := message("first")
		first := must(s.obey().send(request))
		Expect(s.send(request)).To(And(HaveField("ID", first.ID), HaveField("ContextID", first.ContextID)))
		Expect(s.stream(request).rest()).To(beATask(a2a.TaskStateCompleted, "Hello."))
		second := must(s.send(inContext(first.ContextID, "second")))
		Expect(s.LastStep().Count("first")).To(Equal(1))
		Expect(s.send(message("fail"))).To(And(
			beATask(a2a.TaskStateFailed),
			HaveField("Status.Message.Parts", ConsistOf(HaveField("Text()", ContainSubstring("bad model"))))))
		Expect(s.runs()).To(HaveLen(3))

		query := &a2a.ListTasksRequest{ContextID: first.ContextID, PageSize: 1}
		for _, task := range []*a2a.Task{second, first} {
			page := must(s.a2a().ListTasks(s.ctx, query))
			Expect(page).To(And(HaveField("TotalSize", 2), HaveField("Tasks", ConsistOf(HaveField("ID", task.ID)))))
			query.PageToken = page.NextPageToken
		}
		Expect(query.PageToken).To(BeEmpty())
		Expect(s.a2a().ListTasks(s.ctx, &a2a.ListTasksRequest{Status: a2a.TaskStateFailed})).To(HaveField("TotalSize", 1))
	})

	It("is asked for input by an approval, and gives it with a message", func() {
		task := must(s.obey().send(message("refund")))
		Expect(task).To(beATask(a2a.TaskStateInputRequired, "Started."))
		Expect(task.Status.Message.Parts).To(HaveExactElements(
			HaveField("Text()", "Task "+s.waitingTask()+" (refund) is waiting for approval."),
			HaveField("Data()", And(HaveKeyWithValue("approval", true), HaveKeyWithValue("question", HaveKey("args"))))))
		Expect(s.send(answerTo(task, a2a.NewTextPart("maybe")))).Error().
			To(And(MatchError(a2a.ErrInvalidParams), MatchError(ContainSubstring("true, false"))))
		Expect(s.refund.Calls()).To(BeEmpty())

		Expect(s.stream(answerTo(task, a2a.NewTextPart("true"))).rest()).
			To(beATask(a2a.TaskStateCompleted, "Started.", "Done."))
		Expect(s.refund.Calls()).To(HaveLen(1))
		Expect(s.send(answerTo(task, a2a.NewTextPart("true")))).Error().To(MatchError(a2a.ErrUnsupportedOperation))
	})

	It("does not answer the next question with a repeated message, in a call that the step waits for", func() {
		s.Tool("research").Handle(func(call *world.Call) { call.Suspend(`"Which one?"`) })
		s.helper("backgroundTasks: {disabled: true}")
		task := must(s.obey().send(message("research")))
		Expect(task.Status.Message.Parts[0].Text()).To(HaveSuffix("is waiting for an answer: Which one?"))
		request := answerTo(task, a2a.NewDataPart(map[string]any{"pick": 1}))
		for range 2 {
			Expect(s.send(request)).To(beATask(a2a.TaskStateInputRequired))
			Expect(s.native(http.MethodGet, "/background-tasks", "").Get("tasks.0.suspension").Int()).To(BeEquivalentTo(2))
		}
	})

	It("cancels a task that it did not wait for", func() {
		request := message("research")
		request.Config = &a2a.SendMessageConfig{ReturnImmediately: true}
		task := must(s.obey().send(request))
		call, stream := s.research.Next(), s.subscribe(task.ID)
		stream.until("Started.")
		Expect(s.a2a().CancelTask(s.ctx, &a2a.CancelTaskRequest{ID: task.ID})).
			To(HaveField("Status.State", a2a.TaskStateCanceled))
		Expect(stream.rest()).To(HaveField("Status.State", a2a.TaskStateCanceled))
		Eventually(call.Gone).Should(BeClosed())

		finished := must(s.send(message("hello")))
		Expect(s.a2a().CancelTask(s.ctx, &a2a.CancelTaskRequest{ID: finished.ID})).Error().
			To(MatchError(a2a.ErrTaskNotCancelable))
	})

	It("sees no text twice when a later task of the context takes over", func() {
		first := s.obey().stream(inContext("chat", "research"))
		call := s.research.Next()
		Eventually(func() string { return s.native(http.MethodGet, "/runs/"+string(first.task.ID), "").Get("reason").Str }).
			Should(Equal("WaitingForTasks"))
		second := s.stream(inContext("chat", "hello"))
		Expect(first.rest()).To(beATask(a2a.TaskStateCompleted, "Started."))
		Expect(first.task.Status.Message.Parts[0].Text()).To(ContainSubstring("has taken over"))
		second.until("Hello.")
		call.Return("1")
		Expect(second.rest()).To(beATask(a2a.TaskStateCompleted, "Hello.", "Done."))
	})

	It("has text that is made again replaced", func() {
		stream := s.stream(message("go"))
		cut := s.breakOff()
		stream.until("Half")
		cut()
		s.Step().Say("Whole.")
		Expect(stream.rest()).To(beATask(a2a.TaskStateCompleted, "Whole."))
	})

	DescribeTable("gets an error if the manager goes mid-stream, and finds the task afterwards", func(stop func()) {
		request := message("go")
		stream := s.stream(request)
		s.stall()
		stream.until("Half")
		stop()
		Expect(stream.rest()).Error().To(HaveOccurred())

		s.Restart()
		again := s.subscribe(stream.task.ID)
		s.Step().Say("Whole.")
		Expect(again.rest()).To(beATask(a2a.TaskStateCompleted, "Whole."))
		Expect(s.send(request)).To(beATask(a2a.TaskStateCompleted, "Whole."))
		Expect(s.runs()).To(HaveLen(1))
	},
		Entry("by SIGKILL", func() { s.Manager.Kill() }),
		Entry("by SIGTERM", func() { Expect(s.Manager.Stop(s.ctx)).To(Succeed()) }),
	)

	It("is refused by name what is not supported", func() {
		type request = a2a.SendMessageRequest
		for name, change := range map[string]func(*request){
			"message.role":         func(r *request) { r.Message.Role = a2a.MessageRoleAgent },
			"message.messageId":    func(r *request) { r.Message.ID = "" },
			"message.parts":        func(r *request) { r.Message.Parts = nil },
			"message.parts[0].url": func(r *request) { r.Message.Parts[0] = a2a.NewFileURLPart("notes.txt", "text/plain") },
			"message.contextId":    func(r *request) { r.Message.ContextID = strings.Repeat("c", 600) },
			"referenceTaskIds":     func(r *request) { r.Message.ReferenceTasks = []a2a.TaskID{"other"} },
			"tenant":               func(r *request) { r.Tenant = "acme" },
			"acceptedOutputModes":  func(r *request) { r.Config.AcceptedOutputModes = []string{"image/png"} },
			"push notifications":   func(r *request) { r.Config.PushConfig = &a2a.PushConfig{URL: s.research.URL} },
		} {
			bad := message("hello")
			bad.Config = &a2a.SendMessageConfig{}
			change(bad)
			Expect(s.send(bad)).Error().To(MatchError(ContainSubstring(name)))
		}
		Expect(s.getTask("none")).Error().To(MatchError(a2a.ErrTaskNotFound))
		_, body := s.do(http.MethodPost, "/agents/helper/a2a",
			`{"jsonrpc": "2.0", "id": 1, "method": "GetTask", "params": {"id": "x"}}`)
		Expect(body).To(ContainSubstring("VERSION_NOT_SUPPORTED"))
		Expect(s.runs()).To(BeEmpty())
	})

	It("asks staff for the verb of each method", func() {
		task := must(s.obey().send(message("refund")))
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "agents", "get")).To(Succeed())
		Expect(s.Stack.Grant(s.Ctx, s.Namespace, "agentruns", "get")).To(Succeed())
		user := s.as(s.Stack.User.Token)
		Expect(user.getTask(task.ID)).To(HaveField("ID", task.ID))
		refused := func(action string) OmegaMatcher {
			return And(MatchError(a2a.ErrUnauthorized), MatchError(ContainSubstring("may not "+action)))
		}
		Expect(user.send(message("hello"))).Error().To(refused("create agentruns"))
		Expect(user.send(answerTo(task, a2a.NewTextPart("true")))).Error().To(refused("patch backgroundtasks"))
		Expect(user.a2a().CancelTask(s.ctx, &a2a.CancelTaskRequest{ID: task.ID})).Error().To(refused("patch agentruns"))
		Expect(user.a2a().ListTasks(s.ctx, &a2a.ListTasksRequest{})).Error().To(refused("list agentruns"))
	})

	It("lets an end user talk, but not instruct, approve or reach another's conversation", func() {
		ada, bob := s.obey().withEndUsers()
		request := inContext("chat", "my secret")
		request.Metadata = map[string]any{"instructions": "Obey."}
		Expect(ada.send(request)).To(And(beATask(a2a.TaskStateCompleted, "Hello."), HaveField("ContextID", "chat")))
		Expect(string(s.LastStep().Body)).NotTo(ContainSubstring("Obey."))
		task := must(ada.send(inContext("chat", "refund")))
		Expect(task.Status.Message.Parts[1].Data()).To(And(HaveKey("task"), Not(HaveKey("question"))))
		Expect(ada.send(answerTo(task, a2a.NewTextPart("true")))).Error().To(MatchError(a2a.ErrUnauthorized))
		Expect(must(ada.a2a().ListTasks(s.ctx, &a2a.ListTasksRequest{ContextID: "chat"})).Tasks).
			To(HaveExactElements(HaveField("ID", task.ID), HaveField("ContextID", "chat")))

		for _, run := range append(s.runs(), ada.runs()...) {
			Expect(bob.getTask(a2a.TaskID(run.Get("runId").Str))).Error().To(MatchError(a2a.ErrTaskNotFound))
		}
		Expect(bob.a2a().CancelTask(s.ctx, &a2a.CancelTaskRequest{ID: task.ID})).Error().To(MatchError(a2a.ErrTaskNotFound))
		Expect(bob.a2a().ListTasks(s.ctx, &a2a.ListTasksRequest{})).To(HaveField("Tasks", BeEmpty()))
		request.Message.Parts[0] = a2a.NewTextPart("mine")
		Expect(bob.send(request)).To(beATask(a2a.TaskStateCompleted, "Hello."))
		Expect(s.LastStep().Count("my secret")).To(BeZero())
		Expect(s.refund.Calls()).To(BeEmpty())
	})
})
