// Package upgrade_test has the manager of the last release do real work, and this one take it over.
package upgrade_test

import (
	"context"
	"os"
	"path/filepath"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var (
	oldBinary = filepath.Join(os.Getenv("OFFSTAGE_RELEASED"), "bin", "manager")
	newBinary = os.Getenv("OFFSTAGE_MANAGER")

	site = world.NewSite(stack.Options{})
	w    *world.World

	databases = world.NewDatabases()
)

func TestUpgrade(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Upgrade")
}

func must[T any](value T, err error) T {
	GinkgoHelper()
	Expect(err).NotTo(HaveOccurred())
	return value
}

func newPostgres() string { return databases.NewPostgres() }
func newSQLite() string   { return world.NewSQLite() }

// beginOld makes the spec's world, under a released manager that leads.
func beginOld(database string, flags ...string) {
	GinkgoHelper()
	Expect(oldBinary).To(BeARegularFile(), "make test builds the released manager, and sets OFFSTAGE_RELEASED")
	site.Manager.Binary, site.Manager.Database = oldBinary, database
	w = site.New(flags...)
	DeferCleanup(site.Manager.Kill)
	must(stack.AwaitLeader(w.Ctx, w.Manager))
}

func via(replica *stack.Manager) *client.Client {
	GinkgoHelper()
	return must(client.New(client.Config{URL: replica.URL, Token: w.Stack.Admin.Token, Namespace: w.Namespace}))
}

// obey is a model that calls the tools which a prompt names, as in "Call a b", and names each outcome that is new
// to it. It answers from the request alone, so a step that is made again gets the same reply.
func obey(_ context.Context, request scripted.Request) scripted.Reply {
	if tools, ok := strings.CutPrefix(request.Last().Text, "Call "); ok {
		var reply scripted.Reply
		for tool := range strings.FieldsSeq(tools) {
			reply = reply.AndCall(tool, `{"prompt": "Call refund"}`)
		}
		return reply
	}
	unanswered := request
	for i, message := range request.Messages {
		if message.Role == scripted.RoleAssistant {
			unanswered.Messages = request.Messages[i+1:]
		}
	}
	deltas := []string{"So", ". "}
	for _, outcome := range (&world.Step{Request: unanswered}).Outcomes() {
		deltas = append(deltas, "Heard "+outcome.ToolName+" "+outcome.Status+". ")
	}
	return scripted.Say(deltas...)
}

// review returns a thread as the model is shown it in a later run.
func review(replica *stack.Manager, thread string) *world.Step {
	GinkgoHelper()
	request := client.RunRequest{Agent: "helper", Prompt: "Review."}
	request.Memory.Thread = thread
	Expect(textOf(must(via(replica).StartRun(w.StreamContext(), request)))).To(Equal("So. "))
	return w.LastStep()
}

// textOf reads a stream to its end, and returns its text less that of retracted steps.
func textOf(stream *client.Stream) (text string) {
	GinkgoHelper()
	var beforeStep string
	for chunk, err := range stream.Chunks() {
		Expect(err).NotTo(HaveOccurred())
		Expect(chunk.Type).NotTo(BeEquivalentTo("resync"))
		text += chunk.Text()
		switch chunk.Type {
		case "step-start":
			beforeStep = text
		case "step-retracted":
			text = beforeStep
		}
	}
	return text
}

func result(json string) OmegaMatcher {
	return And(HaveField("Status", "completed"), HaveField("Result", MatchJSON(json)))
}
