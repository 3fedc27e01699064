package aisdk_test

import (
	"bufio"
	"crypto/rand"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"strings"
	"sync"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/test/world"
)

// node is this process's test/node/chat.mjs, and states holds the latest that it has told of each chat.
var (
	node     *exec.Cmd
	commands io.WriteCloser
	states   sync.Map
)

func ensureNode() {
	GinkgoHelper()
	if node != nil {
		return
	}
	node = exec.Command("node", "../node/chat.mjs")
	node.Stderr, commands = os.Stderr, must(node.StdinPipe())
	output := bufio.NewReader(must(node.StdoutPipe()))
	Expect(node.Start()).To(Succeed())
	go func() {
		for {
			line, err := output.ReadString('\n')
			if err != nil {
				return
			}
			states.Store(gjson.Get(line, "name").Str, line)
		}
	}()
}

func stopNode() {
	if node != nil {
		_ = commands.Close()
		_ = node.Wait()
	}
}

// chat is one page's useChat, for the chat "talk".
type chat struct {
	name  string
	asked int64
}

// open makes a chat as the admin. fields, as for [world.JSON], may set its token, its id and a body.
func (s scene) open(fields ...string) *chat {
	GinkgoHelper()
	ensureNode()
	c := &chat{name: rand.Text()}
	defaults := `id: talk, api: "` + s.Gateway().URL + `/agents/shop/chat", token: "` + s.Stack.Admin.Token + `"`
	c.do("new", world.JSON(append([]string{defaults}, fields...)...))
	c.asked = 0
	DeferCleanup(func() {
		c.do("stop")
		Expect(c.at("faults").Array()).To(BeEmpty())
	})
	return c
}

// reload is open for a page that loads the stored messages.
func (s scene) reload(fields ...string) *chat {
	GinkgoHelper()
	return s.open(fields...).do("load").settle()
}

// do calls a method with arguments in JSON, and does not wait for it.
func (c *chat) do(method string, args ...string) *chat {
	GinkgoHelper()
	c.asked++
	Expect(json.NewEncoder(commands).Encode(struct {
		Chat   string          `json:"chat"`
		Method string          `json:"method"`
		Args   json.RawMessage `json:"args"`
	}{c.name, method, json.RawMessage("[" + strings.Join(args, ",") + "]")})).To(Succeed())
	return c
}

func (c *chat) say(text string) *chat {
	GinkgoHelper()
	return c.do("sendMessage", `{"text":`+string(must(json.Marshal(text)))+`}`)
}

// at reads the chat's state at a gjson path.
func (c *chat) at(path string) gjson.Result {
	state, _ := states.Load(c.name)
	line, _ := state.(string)
	return gjson.Get(line, path)
}

// settle waits until every method has returned and no response is under way.
func (c *chat) settle() *chat {
	GinkgoHelper()
	Eventually(func(g Gomega) {
		state := c.at("@this")
		g.Expect(state.Get("asked").Int()).To(Equal(c.asked))
		g.Expect(state.Get("open").Int()).To(BeZero(), "%.3000s", state)
		g.Expect(state.Get("status").Str).To(BeElementOf("ready", "error"))
	}).Should(Succeed())
	Expect(c.at("faults").Array()).To(BeEmpty())
	return c
}

// lines has one for each message, such as "assistant: export(output-available 7) | Done.".
func (c *chat) lines() (lines []string) {
	for _, message := range c.at("messages").Array() {
		var parts []string
		for _, part := range message.Get("parts").Array() {
			kind := part.Get("type").Str
			if tool, isTool := strings.CutPrefix(kind, "tool-"); isTool {
				parts = append(parts, tool+"("+describeTool(part)+")")
			} else if kind != "step-start" {
				parts = append(parts, part.Get("text").Str+part.Get("mediaType").Str)
			}
		}
		lines = append(lines, message.Get("role").Str+": "+strings.Join(parts, " | "))
	}
	return lines
}

func describeTool(part gjson.Result) string {
	switch state := part.Get("state").Str; {
	case part.Get("preliminary").Bool():
		return "progress " + part.Get("output").Raw
	case state == "output-available":
		return part.Get("output").Raw
	case state == "input-available" && part.Get("toolMetadata.status").Str == "suspended":
		return strings.TrimSpace("waits " + part.Get("toolMetadata.question").Raw)
	case state == "input-available":
		return "open"
	default:
		return state
	}
}

// shows waits until the chat has these lines.
func (c *chat) shows(lines ...string) *chat {
	GinkgoHelper()
	Eventually(c.lines).Should(Equal(lines), func() string { return "its error: " + c.at("error").Str })
	return c
}

// ends waits until the chat has settled on these lines, with no error and with messages that the SDK finds valid.
func (c *chat) ends(lines ...string) *chat {
	GinkgoHelper()
	c.shows(lines...).settle().do("validate").settle()
	Expect(c.at("error").Str).To(BeEmpty())
	Expect(c.lines()).To(Equal(lines))
	return c
}

// expectStored checks that a reload shows what the chat does, under the same ids.
func (s scene) expectStored(c *chat, fields ...string) {
	GinkgoHelper()
	loaded := s.reload(fields...)
	Expect(loaded.lines()).To(Equal(c.lines()))
	Expect(loaded.at("messages.#.id").Raw).To(Equal(c.at("messages.#.id").Raw))
}

// decide answers the request for approval in a message.
func (c *chat) decide(message, verdict string) *chat {
	GinkgoHelper()
	id := c.at("messages." + message + `.parts.#(state=="approval-requested").approval.id`).Raw
	return c.do("addToolApprovalResponse", world.JSON("id: "+id, verdict))
}
