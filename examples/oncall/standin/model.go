package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
)

type object = map[string]any

type message struct{ Role, Content string }

// model speaks just enough of the Chat Completions API to play an agent on call.
func model(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []message
		Tools    []json.RawMessage
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Messages) == 0 {
		http.Error(w, "the stand-in takes only messages of plain text", http.StatusBadRequest)
		return
	}
	chunk, _ := json.Marshal(object{
		"choices": []object{reply(request.Messages, len(request.Tools) > 0)},
		"usage":   object{"prompt_tokens": 900, "completion_tokens": 100, "total_tokens": 1000},
	})
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "data: %s\n\ndata: [DONE]\n\n", chunk)
}

func reply(messages []message, hasTools bool) object {
	last, service := messages[len(messages)-1], alertedService(messages)
	isOutcome := strings.HasPrefix(last.Content, "<background-task-outcome")
	switch {
	case service == "":
		return say("The night was quiet.")
	case !hasTools:
		return say("The alert is about " + service + ".")
	case isOutcome && strings.Contains(last.Content, `"status":"completed"`):
		return say("I restarted " + service + ", which had run out of connections.")
	case isOutcome:
		return say("I did not restart " + service + ", which has run out of connections.")
	case last.Role != "tool":
		return call("read_logs", service)
	case strings.Contains(last.Content, "pool exhausted"):
		return call("restart", service)
	default:
		return say("I have asked to restart " + service + ".")
	}
}

// alertedService finds the latest alert, which is JSON on the line after its tag.
func alertedService(messages []message) (service string) {
	for _, m := range messages {
		_, tagged, found := strings.Cut(m.Content, "<webhook-body")
		_, data, _ := strings.Cut(tagged, "\n")
		var alert struct{ CommonLabels struct{ Service string } }
		if found && json.NewDecoder(strings.NewReader(data)).Decode(&alert) == nil {
			service = alert.CommonLabels.Service
		}
	}
	return service
}

func say(text string) object {
	return object{"delta": object{"content": text}, "finish_reason": "stop"}
}

func call(tool, service string) object {
	arguments, _ := json.Marshal(target{service})
	function := object{"name": tool, "arguments": string(arguments)}
	calls := []object{{"index": 0, "id": rand.Text(), "type": "function", "function": function}}
	return object{"delta": object{"tool_calls": calls}, "finish_reason": "tool_calls"}
}
