package aisdk_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

// obey has the model answer a message such as "pay 3" with that call.
func obey(_ context.Context, request scripted.Request) scripted.Reply {
	last := request.Last()
	if tool, number, _ := strings.Cut(last.Text, " "); last.Role == scripted.RoleUser && request.Tool(tool).Name != "" {
		return scripted.CallTool(tool, `{"euros":`+number+`}`)
	}
	return scripted.Say("Very", " well.")
}

var _ = It("An impatient user doubles no message and no call", func() {
	s := newScene()
	s.Script(obey)
	s.pay.Returning("1")
	s.export.Handle(func(call *world.Call) { call.Output("50").Return("7") })
	random := rand.New(rand.NewPCG(uint64(GinkgoRandomSeed()), 0))
	c := s.open()
	var said []string
	for number := range 40 {
		steps := len(s.Model.Requests())
		switch move := random.IntN(5); {
		case move < 2 || number == 0:
			text := fmt.Sprint([]string{"pay", "export", "refund"}[random.IntN(3)], " ", number)
			said = append(said, "user: "+text)
			c.say(text)
		case move < 4:
			c.do("stop").do("regenerate", `{"messageId":`+c.at(`messages.#(role=="user")#.id|@reverse|0`).Raw+`}`)
		default:
			c.do("stop")
			c = s.reload().do("resumeStream")
			continue
		}
		// The next move comes while this one's answer is under way.
		Eventually(s.Model.Requests).WithPolling(0).ShouldNot(HaveLen(steps))
		Eventually(func() int64 { return c.at("asked").Int() }).Should(Equal(c.asked))
		Eventually(func() []string { return s.reload().lines() }).Should(ContainElement(said[len(said)-1]))
	}

	Eventually(s.Runs).Should(HaveEach(
		HaveField("Status.Phase", BeElementOf(v1alpha1.PhaseCompleted, v1alpha1.PhaseSuspended))))
	isAnswer := func(line string) bool { return strings.HasPrefix(line, "assistant:") }
	Expect(slices.DeleteFunc(s.reload().do("resumeStream").settle().lines(), isAnswer)).To(Equal(said))
	made := map[string]int{}
	for _, call := range s.pay.Calls() {
		made[call.Body]++
	}
	for _, task := range s.Tasks() {
		if task.Spec.Tool != "pay" && task.Status.Phase != v1alpha1.PhaseCancelled {
			made[string(task.Spec.Args.Raw)]++
		}
	}
	Expect(made).To(HaveEach(1))
})
