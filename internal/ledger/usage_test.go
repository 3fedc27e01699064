package ledger

import (
	"context"
	"path/filepath"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

var _ = DescribeTable("Tokens that are counted after an erasure", func(wanted int, erasures ...Erasure) {
	ctx := context.Background()
	db, err := store.Open(ctx, store.Options{Location: filepath.Join(GinkgoT().TempDir(), "db"), Clock: clock.RealClock{}})
	Expect(err).NotTo(HaveOccurred())
	DeferCleanup(db.Close)
	l := &Ledger{Store: db}
	run, err := l.AdmitRun(Admission{Agent: &v1alpha1.Agent{}, Object: &v1alpha1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "run", UID: "run"},
		Spec:       v1alpha1.AgentRunSpec{Agent: "agent", Prompt: "go", Memory: &v1alpha1.RunMemory{Thread: "a", Resource: "ann"}},
	}})
	Expect(err).NotTo(HaveOccurred())

	for _, erasure := range erasures {
		Expect(db.ConversationsOfResource("ns", "ann")).To(ConsistOf(run.Conversation))
		Expect(l.Erase(run.Conversation, erasure)).Error().NotTo(HaveOccurred())
	}
	tokens := map[string]store.Tokens{"model": {Usage: v1alpha1.Usage{InputTokens: 7, TotalTokens: 7}}}
	Expect(l.ChargeRun(ctx, run.Ref(), Charge{ID: 1, Tokens: tokens})).To(Succeed())

	account := store.Account{Namespace: "ns", Agent: "agent"}
	Expect(db.TokensOfLastDay(account, time.Now())).To(BeEquivalentTo(7))
	account.Resource = "ann"
	Expect(db.TokensOfLastDay(account, time.Now())).To(BeEquivalentTo(wanted))
},
	Entry("of the thread are the resource's", 7, Erasure{}),
	Entry("of the resource are the agent's alone", 0, Erasure{Resource: "ann"}),
	Entry("of the thread and then of the resource are the agent's alone", 0, Erasure{}, Erasure{Resource: "ann"}),
	Entry("of the thread and then of another resource are the resource's", 7, Erasure{}, Erasure{Resource: "bob"}),
)
