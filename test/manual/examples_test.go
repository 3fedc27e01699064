package manual_test

import (
	"bytes"
	"encoding/json"
	"net/http"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"
	corev1 "k8s.io/api/core/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/world"
	"github.com/offstage-dev/offstage/wire"
)

var _ = Describe("The example of a webhook", func() {
	It("does what its README says, and heeds only signed callbacks", func() {
		r := newReader()
		Expect(r.Stack.Grant(r.Ctx, r.Namespace, "backgroundtasks", "patch")).To(Succeed())
		terminals := world.ShellBlocks(filepath.Join(root, "examples/webhook/README.md"))
		Expect(terminals).To(HaveLen(2))
		desk, url := r.serve(terminals[0])
		for _, path := range []string{"examples/webhook/tool.yaml", "examples/webhook/tasks.yaml"} {
			r.write(path, strings.ReplaceAll(read(path), "http://127.0.0.1:8091", url))
		}

		Expect(r.run(terminals[1])).To(And(
			ContainSubstring(`{"item":"taxi","paid":true} by `+r.Stack.User.Name),
			ContainSubstring(`{"item":"piano","paid":false}`),
		))

		By("sending a callback that makes a large expense look small")
		r.Task("yacht", "tool: pay-expense, args: {item: yacht, euros: 50000}")
		r.TaskIn("yacht", v1alpha1.PhaseSuspended)
		task := wire.Task{ID: "yacht", Namespace: r.Namespace, Suspension: 1, SuspendPayload: json.RawMessage(`{"euros":1}`)}
		body := must(json.Marshal(wire.Event{Type: wire.TaskSuspended, Data: must(json.Marshal(task))}))
		deliver := func(secret string) *http.Response {
			GinkgoHelper()
			now := time.Now()
			request := must(http.NewRequestWithContext(r.Ctx, http.MethodPost, url+"/suspended", bytes.NewReader(body)))
			request.Header.Set(standardwebhooks.HeaderWebhookID, "msg_1")
			request.Header.Set(standardwebhooks.HeaderWebhookTimestamp, strconv.FormatInt(now.Unix(), 10))
			request.Header.Set(standardwebhooks.HeaderWebhookSignature, must(must(standardwebhooks.NewWebhook(secret)).Sign("msg_1", now, body)))
			response := must(http.DefaultClient.Do(request))
			DeferCleanup(response.Body.Close)
			return response
		}
		Expect(deliver("whsec_YW5vdGhlciBrZXk=")).To(HaveHTTPStatus(http.StatusUnauthorized))
		Expect(string(desk.Err.Contents())).NotTo(ContainSubstring(`Paid for "yacht"`))

		By("sending it with the right key, twice")
		var secret corev1.Secret
		Expect(r.Client.Get(r.Ctx, client.ObjectKey{Name: "desk"}, &secret)).To(Succeed())
		for range 2 {
			Expect(deliver(string(secret.Data["secret"]))).To(HaveHTTPStatus(http.StatusOK))
			r.TaskIn("yacht", v1alpha1.PhaseCompleted)
		}
		Eventually(func() int { return strings.Count(string(desk.Err.Contents()), `Paid for "yacht": true`) }).Should(Equal(1))
	})
})

// With no node here, the command runs as a process.
var _ = Describe("The example of a pod that processes data", func() {
	It("is accepted, and its command gives the totals in its README", func() {
		r := newReader()
		r.Kubectl("apply", "--filename", root+"/examples/pod/sales.yaml")
		var tool v1alpha1.Tool
		var orders corev1.ConfigMap
		Expect(r.Client.Get(r.Ctx, client.ObjectKey{Name: "sales"}, &tool)).To(Succeed())
		Expect(r.Client.Get(r.Ctx, client.ObjectKey{Name: "orders"}, &orders)).To(Succeed())
		for name, content := range orders.Data {
			r.write(name, content)
		}

		argv := slices.Concat(tool.Spec.Pod.Command, tool.Spec.Pod.Args)
		command := exec.CommandContext(r.Ctx, argv[0], argv[1:]...)
		command.Dir, command.Env = r.dir, []string{}
		const totals = `{"north":52,"south":15.5}`
		Expect(command.Output()).To(MatchJSON(totals))
		Expect(read("examples/pod/README.md")).To(ContainSubstring(totals))
	})
})
