package replicas_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/test/sse"
	"github.com/offstage-dev/offstage/test/stack"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = It("An end user has the same runs, and the same limit, on every replica", func() {
	begin(newPostgres())
	replicas := []*stack.Manager{w.Manager, addReplica()}
	issuer := w.Issuer()
	w.Agent("helper", issuer.Field())
	ada, bob := issuer.SignIn("ada").Token, issuer.SignIn("bob").Token
	as := func(token string, replica *stack.Manager) *client.Client {
		return must(client.New(client.Config{URL: replica.URL, Token: token, Namespace: w.Namespace}))
	}
	start := func(token string, replica *stack.Manager, id string) int {
		streams := gateway(replica)
		streams.Token = token
		_, err := streams.Post(w.StreamContext(), "/agents/helper/stream", world.JSON("messages: Go., runId: "+id))
		return sse.Status(err)
	}
	for _, replica := range replicas {
		Eventually(as(ada, replica).ListRuns).WithArguments(w.Ctx, client.RunFilter{}).Should(HaveField("Total", 0))
	}

	// These sort before and after the digits, and one has the wildcards of LIKE.
	ids := []string{"zebra", "'-'", "'9'", "'%_'", "Ärger"}
	for i, id := range ids {
		Expect(start(ada, replicas[i%2], id)).To(Equal(http.StatusOK))
	}
	Expect(start(bob, replicas[0], "zebra")).To(Equal(http.StatusOK))
	for _, replica := range replicas {
		Expect(start(ada, replica, "sixth")).To(Equal(http.StatusTooManyRequests))
		Expect(as(ada, replica).ListRuns(w.Ctx, client.RunFilter{})).To(HaveField("Total", len(ids)))
		Expect(as(bob, replica).ListRuns(w.Ctx, client.RunFilter{})).To(HaveField("Total", 1))
	}
})
