package world

import (
	"context"
	"time"

	"github.com/onsi/ginkgo/v2"

	"github.com/offstage-dev/offstage/test/scripted"
)

// Step is a request to the model that waits for the spec to answer it.
type Step struct {
	scripted.Request
	// Gone is closed once the reply has been sent, or the manager has given the request up.
	Gone <-chan struct{}

	reply chan scripted.Reply
}

// Script answers the model's requests from now on, in place of [World.Step].
func (w *World) Script(script scripted.Script) {
	w.script.Store(&script)
}

func (w *World) answer(ctx context.Context, request scripted.Request) scripted.Reply {
	if script := w.script.Load(); script != nil {
		return (*script)(ctx, request)
	}
	step := &Step{Request: request, Gone: ctx.Done(), reply: make(chan scripted.Reply, 1)}
	offer := w.steps
	for {
		select {
		case offer <- step:
			// The spec gets each step once.
			offer = nil
		case reply := <-step.reply:
			return reply
		case <-ctx.Done():
			return scripted.Reply{}
		}
	}
}

// Step waits for the model's next request. It skips those that the manager has given up.
func (w *World) Step() *Step {
	ginkgo.GinkgoHelper()
	return receive(w.steps, "the model got no request")
}

// Reply answers the request, and returns it.
func (s *Step) Reply(reply scripted.Reply) *Step {
	s.reply <- reply
	return s
}

// Say answers with text, in one delta for each argument.
func (s *Step) Say(deltas ...string) *Step {
	return s.Reply(scripted.Say(deltas...))
}

// Call answers with a call of one tool.
func (s *Step) Call(tool, arguments string) *Step {
	return s.Reply(scripted.CallTool(tool, arguments))
}

func receive[T any](from <-chan T, failure string) (value T) {
	ginkgo.GinkgoHelper()
	select {
	case value = <-from:
	case <-time.After(Patience):
		ginkgo.Fail(failure)
	}
	return value
}

// LastStep returns the model's latest request, which is only for reading.
func (w *World) LastStep() *Step {
	requests := w.Model.Requests()
	return &Step{Request: requests[len(requests)-1]}
}
