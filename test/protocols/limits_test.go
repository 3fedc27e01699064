package protocols_test

import (
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/a2aproject/a2a-go/v2/a2a"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/world"
)

var protocolPaths = []string{"/v1/chat/completions", "/mcp", "/agents/helper/a2a"}

func (s scene) awaitRoomForStream() {
	GinkgoHelper()
	Eventually(func() int {
		status, _ := s.do(http.MethodPost, protocolPaths[0], "{}")
		return status
	}).Should(Equal(http.StatusBadRequest))
}

var _ = Describe("Each protocol", func() {
	It("refuses a body that is too large", func() {
		s := newScene()
		for _, path := range protocolPaths {
			request := s.request(http.MethodPost, path, strings.Repeat(" ", 33<<20))
			request.Header.Set("Expect", "100-continue")
			Expect(s.http().Do(request)).To(And(
				HaveHTTPStatus(http.StatusRequestEntityTooLarge), HaveHTTPBody(ContainSubstring("32 MiB"))), path)
		}
	})

	It("drops a client that has stopped reading", func() {
		s := newScene("--gateway-max-streams=1", "--gateway-write-timeout=200ms")
		// This is more than the buffers of a connection hold.
		answer := scripted.Say(slices.Repeat([]string{strings.Repeat("w", 64<<10)}, 128)...)
		for i, body := range []string{
			"model: helper, stream: true, messages: [{role: user, content: go}]",
			"method: tools/call, params: {name: helper, arguments: {prompt: go}, _meta: {progressToken: 1}}",
			"method: SendStreamingMessage, params: {message: {messageId: m, role: ROLE_USER, parts: [{text: go}]}}",
		} {
			if i > 0 {
				body += `, jsonrpc: "2.0", id: 1`
			}
			request := s.request(http.MethodPost, protocolPaths[i], world.JSON(body))
			request.Header.Set("A2A-Version", "1.0")
			response := must(s.http().Do(request))
			DeferCleanup(response.Body.Close)
			s.Step().Reply(answer)
			s.awaitRoomForStream()
			_, err := io.Copy(io.Discard, response.Body)
			Expect(err).To(MatchError(io.ErrUnexpectedEOF), protocolPaths[i])
		}
	})

	It("counts its streams, and breaks one off when its caller loses the right", func() {
		s := newScene("--gateway-max-streams=3", "--gateway-recheck-interval=100ms").obey()
		ada, _ := s.withEndUsers()
		client := ada.mcp(mcpVersions[1])
		completion, task := ada.chunks(chat("research")), ada.stream(message("research"))
		call := client.askLater("research")
		Eventually(client.told).WithArguments("text").Should(Equal("Started."))
		for _, path := range protocolPaths {
			status, body := s.do(http.MethodPost, path, "{}")
			Expect(status).To(Equal(http.StatusServiceUnavailable), path)
			Expect(body).To(ContainSubstring("--gateway-max-streams"))
		}

		s.helper()
		_, err := completion.rest()
		Expect(err).To(HaveOccurred())
		Expect(task.rest()).Error().To(HaveOccurred())
		Expect(task.task.Status.State).To(Equal(a2a.TaskStateWorking))
		Expect(call()).Error().To(HaveOccurred())
		s.awaitRoomForStream()
		Expect(s.native(http.MethodGet, "/runs?status=running", "").Get("total").Int()).To(BeEquivalentTo(3))
	})
})
