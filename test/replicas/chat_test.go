package replicas_test

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = It("A chat is regenerated on one replica while another runs its call, which is made once", func() {
	begin(newPostgres())
	first, second := w.Manager, addReplica()
	pay := w.Tool("pay")
	w.Agent("helper", "tools: [pay]")
	send := func(replica *stack.Manager, trigger string) world.Stream {
		body := world.JSON("id: talk, messages: [{id: u, role: user, parts: [{type: text, text: Pay.}]}]",
			"trigger: "+trigger)
		return world.Stream{Stream: must(gateway(replica).Post(w.StreamContext(), "/agents/helper/chat", body))}
	}
	old := send(first, "submit-message")
	w.Step().Call("pay", `{}`)
	call := pay.Next()

	regenerated := send(second, "regenerate-message")
	step := w.Step().Call("pay", `{}`)
	Expect(step.WithRole(scripted.RoleUser)).To(HaveLen(1))
	Expect(step.WithRole(scripted.RoleAssistant)).To(BeEmpty())
	w.Step().Say("Under way.")
	regenerated.Until("text-end")
	call.Return("1")
	w.Step().Say("Done.")
	Expect(regenerated.Rest().OfType("tool-output-available")).To(HaveLen(1))
	Expect(old.Rest().OfType("tool-output-available")).To(BeEmpty())
	Expect(send(first, "submit-message").Rest().OfType("text-end")).To(HaveLen(2))
	Expect(pay.Calls()).To(HaveLen(1))
})
