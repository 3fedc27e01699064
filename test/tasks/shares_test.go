package tasks_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
)

var _ = DescribeTable("A namespace's share of the slots", func(flags []string, running int, limit string, leavesRoom bool) {
	w = site.New(flags...)
	work := w.Tool("work")
	for n := range running {
		w.Task(fmt.Sprint("task-", n), "tool: work")
		work.Next()
	}
	w.Task("extra", "tool: work")
	awaitQueued("extra")
	Expect(record("extra").Message).To(ContainSubstring("(%s) is at its limit of %d", limit, running))

	w = site.New(flags...)
	w.Tool("work").Returning(`1`)
	w.Task("theirs", "tool: work")
	if leavesRoom {
		w.TaskIn("theirs", completed)
	} else {
		awaitQueued("theirs")
	}
},
	Entry("is ten by default", []string{}, 10, "--namespace-concurrency", true),
	Entry("is all of a total that is given", []string{"--global-concurrency=11"}, 11, "--global-concurrency", false),
	Entry("can be set", []string{"--global-concurrency=3", "--namespace-concurrency=2"}, 2, "--namespace-concurrency", true),
)
