package bench_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/a2aproject/a2a-go/v2/a2a"
	"github.com/a2aproject/a2a-go/v2/a2aclient"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/openai/openai-go/v3"
	"github.com/openai/openai-go/v3/option"

	"github.com/offstage-dev/offstage/client"
)

// asker makes a run, streams it to its end, and returns its text.
type asker func(prompt string) (string, error)

// BenchmarkProtocols times one client's runs on the native route, and with the official client of each protocol.
func BenchmarkProtocols(b *testing.B) {
	protocols := []struct {
		name    string
		connect func(r *rig, url string) asker
	}{{"openai", askOpenAI}, {"mcp", askMCP}, {"a2a", askA2A}}
	for _, shape := range shapes {
		if shape.clients > 1 {
			continue
		}
		b.Run(shape.name+"/native", func(b *testing.B) {
			r := newRig(b)
			r.measure(shape.count, 1, func() error { return r.play(shape.plot, client.RunRequest{}) })
		})
		words := max(shape.plot.Deltas, 1)
		for _, protocol := range protocols {
			b.Run(shape.name+"/"+protocol.name, func(b *testing.B) {
				r := newRig(b)
				ask := protocol.connect(r, r.manager.URL+"/namespaces/"+r.namespace+"/api")
				r.measure(shape.count, 1, func() error {
					text, err := ask(shape.plot.String())
					if err == nil && strings.Count(text, "word ") < words {
						return fmt.Errorf("the reply to %s was %.200q", shape.plot, text)
					}
					return err
				})
			})
		}
	}
}

// asAdmin signs each request.
type asAdmin struct{}

func (asAdmin) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+cluster.Admin.Token)
	return http.DefaultTransport.RoundTrip(request)
}

func askOpenAI(r *rig, url string) asker {
	api := openai.NewClient(option.WithBaseURL(url+"/v1"), option.WithAPIKey(cluster.Admin.Token))
	return func(prompt string) (string, error) {
		stream := api.Chat.Completions.NewStreaming(r.Context(), openai.ChatCompletionNewParams{
			Model: "main", Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
		})
		defer stream.Close()
		var text strings.Builder
		for stream.Next() {
			text.WriteString(stream.Current().Choices[0].Delta.Content)
		}
		return text.String(), stream.Err()
	}
}

func askMCP(r *rig, url string) asker {
	transport := &mcp.StreamableClientTransport{Endpoint: url + "/mcp", HTTPClient: &http.Client{Transport: asAdmin{}}}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(r.Context(), transport, nil)
	r.check(err)
	r.Cleanup(func() { _ = session.Close() })
	return func(prompt string) (string, error) {
		result, err := session.CallTool(r.Context(), &mcp.CallToolParams{
			Name: "main", Arguments: map[string]string{"prompt": prompt}, Meta: mcp.Meta{"progressToken": 1},
		})
		if err != nil {
			return "", err
		}
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			return "", fmt.Errorf("the call failed: %s", text)
		}
		return text, nil
	}
}

func askA2A(r *rig, url string) asker {
	endpoint := a2a.NewAgentInterface(url+"/agents/main/a2a", a2a.TransportProtocolJSONRPC)
	agent, err := a2aclient.NewFromEndpoints(r.Context(), []*a2a.AgentInterface{endpoint},
		a2aclient.WithJSONRPCTransport(&http.Client{Transport: asAdmin{}}))
	r.check(err)
	return func(prompt string) (string, error) {
		request := &a2a.SendMessageRequest{Message: a2a.NewMessage(a2a.MessageRoleUser, a2a.NewTextPart(prompt))}
		var text strings.Builder
		var state a2a.TaskState
		for event, err := range agent.SendStreamingMessage(r.Context(), request) {
			if err != nil {
				return "", err
			}
			switch update := event.(type) {
			case *a2a.TaskArtifactUpdateEvent:
				text.WriteString(update.Artifact.Parts[0].Text())
			case *a2a.TaskStatusUpdateEvent:
				state = update.Status.State
			}
		}
		if state != a2a.TaskStateCompleted {
			return "", fmt.Errorf("the task ended as %s", state)
		}
		return text.String(), nil
	}
}
