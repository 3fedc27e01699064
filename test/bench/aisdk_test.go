package bench_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
)

// BenchmarkAISDK is BenchmarkSpeed through the AI SDK's route. A chat always has a thread and its run an id, so
// the native route is timed beside it with both, and with the same plain client.
func BenchmarkAISDK(b *testing.B) {
	routes := []struct{ name, path, body, outcome string }{
		{
			"native", "stream-until-idle", `{"memory": {"thread": %[1]q}, "runId": %[1]q, "messages": %[2]q}`,
			`"background-task-completed"`,
		},
		{
			"chat", "chat", `{"id": %q, "messages": [{"id": "m", "role": "user", "parts": [{"type": "text", "text": %q}]}]}`,
			`"tool-output-available"`,
		},
	}
	for _, shape := range shapes {
		for _, route := range routes {
			b.Run(shape.name+"/"+route.name, func(b *testing.B) {
				r := newRig(b)
				r.measure(shape.count, shape.clients, func() error {
					stream, err := r.postToAgent(route.path, fmt.Sprintf(route.body, strings.ToLower(rand.Text()), shape.plot))
					count := func(text string) int { return bytes.Count(stream, []byte(text)) }
					isWhole := count(route.outcome) == shape.plot.Calls && count(`"text-delta"`) >= max(shape.plot.Deltas, 1)
					if err == nil && (!isWhole || count("data: [DONE]") != 1) {
						return fmt.Errorf("the stream of %s was %.2000s", shape.plot, stream)
					}
					return err
				})
			})
		}
	}
}

// postToAgent returns all of the response from a route of the agent main.
func (r *rig) postToAgent(route, body string) ([]byte, error) {
	url := r.manager.URL + "/namespaces/" + r.namespace + "/api/agents/main/" + route
	request, err := http.NewRequestWithContext(r.Context(), http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header.Set("Authorization", "Bearer "+cluster.Admin.Token)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	return io.ReadAll(response.Body)
}
