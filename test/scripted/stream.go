package scripted

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"time"
)

// The usage that every complete reply reports.
const (
	InputTokens  = 10
	OutputTokens = 5
)

type wireChunk struct {
	ID      string       `json:"id"`
	Object  string       `json:"object"`
	Created int64        `json:"created"`
	Model   string       `json:"model"`
	Choices []wireChoice `json:"choices"`
	Usage   *wireUsage   `json:"usage,omitempty"`
}

type wireChoice struct {
	Index        int       `json:"index"`
	Delta        wireDelta `json:"delta"`
	FinishReason *string   `json:"finish_reason"`
}

type wireDelta struct {
	Role      string     `json:"role,omitempty"`
	Content   string     `json:"content,omitempty"`
	ToolCalls []wireCall `json:"tool_calls,omitempty"`
}

type wireCall struct {
	Index    int          `json:"index"`
	ID       string       `json:"id,omitempty"`
	Type     string       `json:"type,omitempty"`
	Function wireFunction `json:"function"`
}

type wireFunction struct {
	Name      string `json:"name,omitempty"`
	Arguments string `json:"arguments"`
}

type wireUsage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Total      int `json:"total_tokens"`
}

// send ignores write errors: they mean that the client has gone, which scripts learn from ctx.
func (r Reply) send(ctx context.Context, w http.ResponseWriter, model string) {
	maps.Copy(w.Header(), r.Header)
	if r.Error != nil {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(r.Error.Status)
		_ = json.NewEncoder(w).Encode(map[string]*Error{"error": r.Error})
		return
	}

	w.Header().Set("Content-Type", "text/event-stream")
	chunk := wireChunk{
		ID:      "chatcmpl-" + rand.Text(),
		Object:  "chat.completion.chunk",
		Created: time.Now().Unix(),
		Model:   model,
	}
	emit := func(choices ...wireChoice) {
		chunk.Choices = append([]wireChoice{}, choices...)
		data, _ := json.Marshal(chunk)
		fmt.Fprintf(w, "data: %s\n\n", data)
		_ = http.NewResponseController(w).Flush()
	}

	for sent, delta := range append([]wireDelta{{Role: RoleAssistant}}, r.deltas()...) {
		emit(wireChoice{Delta: delta})
		for _, goOn := range r.hooks {
			if !goOn(ctx, sent) {
				return
			}
		}
	}
	emit(wireChoice{FinishReason: new(r.finishReason())})
	input := cmp.Or(r.InputTokens, InputTokens)
	chunk.Usage = &wireUsage{Prompt: input, Completion: OutputTokens, Total: input + OutputTokens}
	emit()
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func (r Reply) deltas() []wireDelta {
	var deltas []wireDelta
	for _, text := range r.Text {
		deltas = append(deltas, wireDelta{Content: text})
	}
	for i, call := range r.Calls {
		arguments := []rune(call.Arguments)
		half := len(arguments) / 2
		first := wireCall{
			Index:    i,
			ID:       cmp.Or(call.ID, "call_"+rand.Text()),
			Type:     "function",
			Function: wireFunction{Name: call.Name, Arguments: string(arguments[:half])},
		}
		second := wireCall{Index: i, Function: wireFunction{Arguments: string(arguments[half:])}}
		deltas = append(deltas, wireDelta{ToolCalls: []wireCall{first}}, wireDelta{ToolCalls: []wireCall{second}})
	}
	return deltas
}

func (r Reply) finishReason() string {
	if len(r.Calls) > 0 {
		return cmp.Or(r.FinishReason, "tool_calls")
	}
	return cmp.Or(r.FinishReason, "stop")
}
