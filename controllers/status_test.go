package controllers

import (
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = DescribeTable("A status has the conditions that Flux and kstatus read",
	func(phase v1alpha1.Phase, expected ...string) {
		var conditions []string
		for _, condition := range progressOf(&store.Lifecycle{Phase: phase}, 7).Conditions {
			Expect(condition.ObservedGeneration).To(BeEquivalentTo(7))
			conditions = append(conditions, condition.Type+"="+string(condition.Status))
		}
		Expect(conditions).To(ConsistOf(expected))
	},
	Entry(nil, v1alpha1.PhasePending, "Pending=True", "Finished=False", "Ready=False", "Reconciling=True"),
	Entry(nil, v1alpha1.PhaseRunning, "Running=True", "Finished=False", "Ready=False", "Reconciling=True"),
	Entry(nil, v1alpha1.PhaseSuspended, "Suspended=True", "Finished=False", "Ready=False", "Reconciling=True"),
	Entry(nil, v1alpha1.PhaseCompleted, "Completed=True", "Finished=True", "Ready=True"),
	Entry(nil, v1alpha1.PhaseFailed, "Failed=True", "Finished=True", "Ready=False", "Stalled=True"),
	Entry(nil, v1alpha1.PhaseCancelled, "Cancelled=True", "Finished=True", "Ready=False", "Stalled=True"),
)
