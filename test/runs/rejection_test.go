package runs_test

import (
	"bytes"
	"context"
	"net/http"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
)

var _ = Describe("What a provider rejects", func() {
	const poison = "forbidden-words"
	var s scene
	BeforeEach(func() { s = newScene() })

	filtered := scripted.Fail(http.StatusBadRequest, "that is against our policy").WithCode("content_filter")

	// refuse makes the model reject every request that holds the poison.
	refuse := func(refusal scripted.Reply) {
		s.Script(func(_ context.Context, request scripted.Request) scripted.Reply {
			if bytes.Contains(request.Body, []byte(poison)) {
				return refusal
			}
			return scripted.Say("Fine.")
		})
	}

	DescribeTable("is sent again as a stub, which later steps show in the outcome's place", func(refusal scripted.Reply, result string) {
		s.ask("first", onThread)
		call := s.startTask()
		refuse(refusal)
		call.Return(strconv.Quote(result))
		s.RunIn("first", completed)
		stub := And(HaveField("TaskID", call.Task), HaveField("Status", "completed"), HaveField("Note", ContainSubstring("rejected")))
		Expect(s.LastStep().Outcomes()).To(HaveExactElements(stub))
		before := len(s.Model.Requests())

		s.ask("second", onThread)
		s.RunIn("second", completed)
		Expect(s.LastStep().Outcomes()).To(HaveExactElements(stub))
		Expect(s.Model.Requests()).To(HaveLen(before+1), "nothing is rejected again")
	},
		Entry("when it is large", filtered, strings.Repeat(poison, 1000)),
		Entry("when it is small", filtered, poison),
	)

	DescribeTable("does not spoil the thread if it is a foreground result", func(result string) {
		s.ask("first", onThread)
		s.Step().Call("lookup", `{}`)
		refuse(filtered)
		s.lookup.Next().Return(strconv.Quote(result))
		s.RunIn("first", completed)

		s.ask("second", onThread)
		s.RunIn("second", completed)
		Expect(s.LastStep().Last().Text).To(Equal("second"))
	},
		Entry("that is large", strings.Repeat(poison, 1000)),
		Entry("that is small", poison),
	)

	DescribeTable("does not cost an outcome its result, if the fault is an older one's", func(older string) {
		s.ask("first")
		calls := s.startTasks(2)
		calls[0].Return(strconv.Quote(older))
		s.Step().Say("One.")
		refuse(filtered)
		calls[1].Return(`"found"`)

		s.RunIn("first", completed)
		Expect(s.LastStep().Outcomes()).To(ContainElement(outcomeWith("found")))
	},
		Entry("that is large", strings.Repeat(poison, 1000)),
		Entry("that is small", poison),
	)

	It("does not cost an outcome its result, if the fault is the prompt's", func() {
		s.ask("first", onThread, "untilIdle: false")
		s.finish(s.startTask(), "found")
		refuse(filtered)
		s.ask(poison, onThread)
		Expect(s.RunIn(poison, failed, v1alpha1.ReasonModelError).Status.Message).To(ContainSubstring("against our policy"))

		s.ask("third", onThread)
		s.RunIn("third", completed)
		Expect(s.LastStep().Outcomes()).To(HaveExactElements(outcomeWith("found")))
	})
})
