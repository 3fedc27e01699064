package runs_test

import (
	"encoding/json"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var _ = Describe("Secrets", func() {
	var (
		s                 scene
		apiKey, toolToken string
	)
	BeforeEach(func() {
		s, apiKey, toolToken = scene{World: site.New()}, token(), token()
		s.Secret("model", "key", apiKey+"\n")
		s.Secret("shop", "token", toolToken)
		s.research = s.Tool("research", world.Background, tokenFromSecret)
		s.lookup = s.Tool("lookup", tokenFromSecret)
		s.helper("model: {apiKeySecretRef: {name: model, key: key}}")
	})

	It("are read at each use, so a run that is under way follows a rotation", func() {
		s.ask("first", "maxSteps: 100000")
		sent := func() []string {
			step := s.Step().Call("lookup", `{}`)
			return []string{step.Header.Get("Authorization"), s.lookup.Next().Return(`1`).Header.Get("X-Token")}
		}
		Expect(sent()).To(HaveExactElements("Bearer "+apiKey, toolToken))

		s.Secret("model", "key", "new-key")
		s.Secret("shop", "token", "new-token")
		Eventually(sent).Should(HaveExactElements("Bearer new-key", "new-token"))
	})

	It("are not found in another namespace", func() {
		other := site.New()
		other.Tool("lookup", tokenFromSecret)
		other.AwaitReady("Tool", "lookup", v1alpha1.ReasonSecretNotFound)
	})

	It("reach no object, event, log, chunk, prompt or file, even when errors repeat them", func() {
		s.ask("first")
		s.Step().Reply(scripted.CallTool("lookup", `{}`).AndCall("research", `{}`))
		s.lookup.Next().Fail(http.StatusUnauthorized, "bad token "+toolToken)
		s.Step().Say("Started.")
		task := s.research.Next().Fail(http.StatusUnauthorized, "bad token "+toolToken).Task
		last := s.Step().Reply(scripted.Fail(http.StatusNotFound, "bad key "+apiKey))
		Expect(s.RunIn("first", failed).Status.Message).To(ContainSubstring("bad key"))
		Expect(s.TaskIn(task, failed).Status.Message).To(ContainSubstring("bad token"))

		chunks, err := json.Marshal(s.attach("first").Rest())
		Expect(err).NotTo(HaveOccurred())
		places := map[string]string{
			"objects and events": s.Kubectl("get", "offstage,events", "-o", "json"),
			"the log":            s.Manager.Log(),
			"the stream":         string(chunks),
			"the prompt":         string(last.Body),
		}
		files, err := filepath.Glob(s.Manager.Database + "*")
		Expect(files, err).NotTo(BeEmpty())
		for _, file := range files {
			content, err := os.ReadFile(file)
			Expect(err).NotTo(HaveOccurred())
			places[file] = string(content)
		}
		for place, text := range places {
			Expect(strings.Contains(text, apiKey) || strings.Contains(text, toolToken)).To(BeFalseBecause("no secret may be in %s", place))
		}
	})
})
