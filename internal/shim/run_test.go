package shim_test

import (
	"encoding/json"
	"net/http"
	"strings"
	"sync/atomic"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/onsi/gomega/gbytes"
	"github.com/onsi/gomega/gexec"

	"github.com/offstage-dev/offstage/internal/shim"
)

func ended(ending shim.Ending, value string) report {
	return report{Report: shim.Report{Ending: ending}, Value: value}
}

func failed(message string) report {
	return report{Report: shim.Report{Ending: shim.Failed, Message: message}}
}

var _ = Describe("The shim", func() {
	var m *manager
	BeforeEach(func() { m = newManager() })

	DescribeTable("reports what the command left",
		func(script string, expected report) { Expect(m.run(script)).To(Equal(expected)) },
		Entry("stdout, with the arguments on stdin", `cat`, ended(shim.Completed, `{"a":1}`)),
		Entry("stdout less one line ending", `printf 'a\r\n\r\n'`, ended(shim.Completed, "a\r\n")),
		Entry("nothing", `true`, ended(shim.Completed, "")),
		Entry("an empty context", `cat $OFFSTAGE_CONTEXT`, ended(shim.Completed, "{}")),
		Entry("the result file, however long stdout is", `seq 1000; echo 7 >$OFFSTAGE_RESULT`, ended(shim.Completed, "7")),
		Entry("a suspension before a result", `echo 1 >$OFFSTAGE_RESULT; echo 2 >$OFFSTAGE_SUSPEND`, ended(shim.Suspended, "2")),
		Entry("a failure before either", `echo 1 >$OFFSTAGE_SUSPEND; echo no >&2; exit 2`, failed("the command exited with code 2: no")),
		Entry("a signal", `kill -KILL $$`, failed("the command was ended by signal 9 (killed)")),
		Entry("stdout at the limit", `printf '%01024d\n' 0`, ended(shim.Completed, strings.Repeat("0", 1024))),
		Entry("stdout past the limit", `printf '%01025d' 0`, ended(shim.TooLarge, "")),
		Entry("stdout that goes on after a line ending at the limit", `printf '%01024d\r\n\nmore' 0`, ended(shim.TooLarge, "")),
		Entry("a result, though a child lives on", `sleep 600 & echo 1`, ended(shim.Completed, "1")),
	)

	It("does not block on a result that is a pipe", func() {
		Expect(m.run(`mkfifo $OFFSTAGE_RESULT`).Message).To(HaveSuffix("is not a regular file"))
	})

	It("gives a resumed command the question and the answer", func() {
		m.work.SuspendPayload, m.work.ResumeData = json.RawMessage(`"why?"`), json.RawMessage(`null`)
		Expect(m.run(`cat $OFFSTAGE_SUSPEND_PAYLOAD $OFFSTAGE_RESUME`).Value).To(Equal("\"why?\"\nnull"))
	})

	It("exits with the command's code, and passes both streams through", func() {
		session := m.start(`echo out; echo err >&2; exit 7`)
		Eventually(session).Should(gexec.Exit(7))
		Expect(string(session.Out.Contents())).To(Equal("out\n"))
		Expect(string(session.Err.Contents())).To(Equal("err\n"))
	})

	It("runs the command once, and repeats each request until the manager takes it", func() {
		var requests atomic.Int32
		m.intercept = func(string) int {
			return []int{0, http.StatusBadGateway, http.StatusNoContent, http.StatusUnauthorized}[requests.Add(1)%4]
		}
		Expect(m.run(`echo ran >>runs; cat runs`)).To(Equal(ended(shim.Completed, "ran")))
		Expect(m.texts()).To(HaveExactElements("ran"))
	})

	It("runs nothing if the attempt is over", func() {
		m.intercept = func(string) int { return http.StatusGone }
		Expect(m.start(`echo ran`).Wait().Out.Contents()).To(BeEmpty())
	})

	It("kills a command that ignores SIGTERM at its timeout", func() {
		m.work.Timeout, m.work.Grace = time.Second, time.Millisecond
		Expect(m.run(`trap '' TERM; sleep 600`)).To(Equal(ended(shim.TimedOut, "")))
	})

	It("passes SIGTERM on, and takes no result from a command that it stopped", func() {
		session := m.start(`trap 'echo partial; exit 0' TERM; echo started; while :; do sleep 0.1; done`)
		Eventually(session).Should(gbytes.Say("started"))
		Eventually(session.Terminate()).Should(gexec.Exit(143))
		Expect(session).To(gbytes.Say("partial"))
		Expect(m.reported()).To(BeEmpty())
	})

	Describe("output", func() {
		It("masks Secrets in lines and in the failure, even across a cut", func() {
			m.work.SecretEnv = []string{"KEY", "PEM", "SHORT"}
			result := m.run(`echo "$PEM"; echo $SHORT; printf "%016380d$KEY\n" 0; echo "bad key $KEY" >&2; exit 1`,
				"KEY=open-sesame", "PEM=first line\nsecond line", "SHORT=true")
			Expect(result.Message).To(HaveSuffix("bad key ***********"))
			Expect(m.texts()).To(ConsistOf("**********", "***********", "true", HaveSuffix("0****…"), "bad key ***********"))
		})

		It("cuts a long line and goes on with the next", func() {
			m.run(`printf '%0100000d\nnext' 0`)
			Expect(m.texts()).To(HaveExactElements(strings.Repeat("0", 16<<10)+"…", "next"))
		})

		DescribeTable("never holds the command up while the manager is unreachable, and says where it ends",
			func(script string, kept int) {
				var back atomic.Bool
				m.intercept = func(route string) int {
					if route == shim.RouteOutput && !back.Load() {
						return http.StatusServiceUnavailable
					}
					return 0
				}
				session := m.start(script + `; echo last words >&2; exit 1`)
				Eventually(session.Err).Should(gbytes.Say("last words"))
				back.Store(true)
				Eventually(session).Should(gexec.Exit(1))

				Expect(m.texts()).To(HaveLen(kept + 1))
				Expect(m.texts()[kept]).To(HaveSuffix("the rest is only in the pod's log"))
				Expect(m.reported()).To(ConsistOf(HaveField("Message", HaveSuffix("last words"))))
			},
			Entry("with many lines", `seq 250000`, 200_000),
			Entry("with long lines", `printf '%08192d\n' $(seq 2200)`, 2048),
		)
	})
})
