package model_test

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/model"
)

func TestModel(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Model")
}

const (
	apiKey  = "sk-the-agents-key"
	retries = 2
)

// provider is a loopback server that stands in for any provider, and an Agent's way to it.
type provider struct {
	endpoint model.Endpoint
	options  model.Options
	server   *httptest.Server
	listener listener
	client   *model.Client

	lock     sync.Mutex
	requests []received
}

type received struct {
	*http.Request
	body string
	at   time.Time
}

func (r received) get(path string) string { return gjson.Get(r.body, path).Raw }

// serve answers with the replies in turn, and then goes on with the last.
func serve(name string, replies ...http.HandlerFunc) *provider {
	p := &provider{options: model.Options{Retries: retries, RetryDelay: time.Millisecond}}
	p.server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		p.lock.Lock()
		reply := replies[min(len(p.requests), len(replies)-1)]
		p.requests = append(p.requests, received{r, string(body), time.Now()})
		p.lock.Unlock()
		reply(w, r)
	}))
	DeferCleanup(p.server.Close)
	p.endpoint = model.Endpoint{Namespace: "shop", APIKey: apiKey, Spec: v1alpha1.Model{Name: name, BaseURL: v1alpha1.URL(p.server.URL)}}
	// Marks have specs of their own.
	p.endpoint.Spec.PromptCache = new(false)
	return p
}

// RoundTrip takes every request to the loopback server, whatever host it names.
func (p *provider) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.URL.Scheme, request.URL.Host = "http", p.server.Listener.Addr().String()
	return p.server.Client().Transport.RoundTrip(request)
}

func (p *provider) try(ctx context.Context, request model.Request) (*model.Reply, error) {
	if p.client == nil {
		p.client = model.NewClient(&http.Client{Transport: p}, p.options)
		p.client.UseTestIdentity()
	}
	return p.client.Step(ctx, p.endpoint, request, &p.listener)
}

// step also checks that the Listener was told just what the reply holds.
func (p *provider) step(request model.Request) *model.Reply {
	GinkgoHelper()
	reply, err := p.try(context.Background(), request)
	Expect(err).NotTo(HaveOccurred())
	p.listener.expectToMatch(reply)
	return reply
}

func (p *provider) failure(request model.Request) *model.Error {
	GinkgoHelper()
	reply, err := p.try(context.Background(), request)
	failure, ok := errors.AsType[*model.Error](err)
	Expect(ok).To(BeTrue(), "expected a *model.Error, got %v and the reply %+v", err, reply)
	return failure
}

func (p *provider) received() []received {
	p.lock.Lock()
	defer p.lock.Unlock()
	return slices.Clone(p.requests)
}

func (p *provider) last() received {
	GinkgoHelper()
	requests := p.received()
	Expect(requests).NotTo(BeEmpty())
	return requests[len(requests)-1]
}

// sent returns what a provider gets for the request.
func (p *provider) sent(request model.Request) received {
	GinkgoHelper()
	p.step(request)
	return p.last()
}

// listener holds the deltas of the latest try.
type listener struct {
	tries  int
	deltas []model.Delta
}

func (l *listener) Begin()                  { l.tries, l.deltas = l.tries+1, nil }
func (l *listener) Delta(delta model.Delta) { l.deltas = append(l.deltas, delta) }

func (l *listener) expectToMatch(reply *model.Reply) {
	GinkgoHelper()
	open, streamed, inReply := map[string]bool{}, map[model.DeltaKind]string{}, map[model.DeltaKind]string{}
	for _, delta := range l.deltas {
		switch delta.Kind {
		case model.TextStart, model.ReasoningStart, model.ArgsStart:
			Expect(open).NotTo(HaveKey(delta.ID))
			open[delta.ID] = true
			if delta.Kind == model.ArgsStart {
				streamed[delta.Kind] += delta.ID + delta.Tool
			}
		case model.TextEnd, model.ReasoningEnd, model.ArgsEnd:
			Expect(open).To(HaveKey(delta.ID))
			delete(open, delta.ID)
		default:
			Expect(open).To(HaveKey(delta.ID))
			streamed[delta.Kind] += delta.Text
		}
	}
	Expect(open).To(BeEmpty())
	for _, part := range reply.Message.Parts {
		kinds := map[chat.PartType]model.DeltaKind{chat.PartReasoning: model.ReasoningDelta, chat.PartToolCall: model.ArgsStart}
		inReply[cmp.Or(kinds[part.Type], model.TextDelta)] += part.Text + part.CallID + part.Tool
	}
	for _, kind := range []model.DeltaKind{model.TextDelta, model.ReasoningDelta, model.ArgsStart} {
		Expect(streamed[kind]).To(Equal(inReply[kind]))
	}
}

// respond answers with a status, a body, and headers given as name and value in turn.
func respond(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func events(data ...string) string {
	var body strings.Builder
	for _, event := range data {
		body.WriteString("data: " + event + "\n\n")
	}
	return body.String()
}

func stream(data ...string) http.HandlerFunc {
	return respond(http.StatusOK, events(data...), "Content-Type", "text/event-stream")
}

var weather = model.Tool{
	Name: "weather", Description: "Looks outside.",
	InputSchema: json.RawMessage(`{"type":"object","properties":{"city":{"type":"string"}}}`),
}

// ask returns a request with the weather tool and the messages, or else a question.
func ask(messages ...chat.Message) model.Request {
	if messages == nil {
		messages = []chat.Message{user("Rain?")}
	}
	return model.Request{System: "Be brief.", Messages: messages, Tools: []model.Tool{weather}}
}

func user(text string) chat.Message      { return chat.Say(chat.RoleUser, text) }
func assistant(text string) chat.Message { return chat.Say(chat.RoleAssistant, text) }

func calling(ids ...string) chat.Message {
	message := chat.Message{Role: chat.RoleAssistant}
	for _, id := range ids {
		message.Parts = append(message.Parts, chat.Part{Type: chat.PartToolCall, CallID: id, Tool: weather.Name, Args: json.RawMessage(`{}`)})
	}
	return message
}

// results answers a message's calls with JSON values. An object with "error" first is an error.
func results(to chat.Message, values ...string) chat.Message {
	message := chat.Message{Role: chat.RoleTool}
	for i, call := range to.Calls() {
		message.Parts = append(message.Parts, chat.Part{
			Type: chat.PartToolResult, CallID: call.CallID, Tool: call.Tool,
			Result: json.RawMessage(values[i]), IsError: strings.HasPrefix(values[i], `{"error"`),
		})
	}
	return message
}

// stored returns a message as it comes back from the store.
func stored(message chat.Message) chat.Message {
	GinkgoHelper()
	var loaded chat.Message
	Expect(json.Unmarshal(jsonvalue.Encode(message), &loaded)).To(Succeed())
	return loaded
}

// callsOf lists a reply's calls, each as its tool followed by its arguments.
func callsOf(reply *model.Reply) []string {
	var calls []string
	for _, call := range reply.Message.Calls() {
		calls = append(calls, call.Tool+string(call.Args))
	}
	return calls
}
