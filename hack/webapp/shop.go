package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/hack/internal/playground"
	"github.com/offstage-dev/offstage/test/scripted"
)

// tenthTime makes the export slow enough to talk over.
const tenthTime = 600 * time.Millisecond

// shopHandler only pretends. Like a real shop, it learns from a header whose orders are meant.
func shopHandler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("POST /export", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/event-stream")
		for percent := 0; percent < 100; percent += 10 {
			fmt.Fprintf(w, "event: output\ndata: {\"percent\": %d}\n\n", percent)
			_ = http.NewResponseController(w).Flush()
			select {
			case <-time.After(tenthTime):
			case <-r.Context().Done():
				return
			}
		}
		fmt.Fprintf(w, "event: result\ndata: %s\n\n", summary("12 orders sent to "+r.Header.Get("Offstage-Resource")))
	})
	mux.HandleFunc("POST /refund", func(w http.ResponseWriter, r *http.Request) {
		var args struct{ Order string }
		if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
			return
		}
		fmt.Printf("The shop refunded order %q of %q.\n", args.Order, r.Header.Get("Offstage-Resource"))
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(summary("18 euros refunded"))
	})
	return mux
}

func summary(text string) []byte {
	result, _ := json.Marshal(map[string]string{"summary": text})
	return result
}

var (
	refundPrompt = regexp.MustCompile(`(?i)\brefund\b.*?\b([a-z]?\d+)`)
	toolSummary  = regexp.MustCompile(`"summary":\s*"([^"]*)"`)
)

// assistant plays the example's model.
func assistant(_ context.Context, request scripted.Request) scripted.Reply {
	var reply scripted.Reply
	var sentences []string
	for _, message := range playground.Unanswered(request.Messages) {
		isResult := message.Role == scripted.RoleTool
		isOutcome := strings.HasPrefix(message.Text, "<background-task-outcome")
		result, order := toolSummary.FindStringSubmatch(message.Text), refundPrompt.FindStringSubmatch(message.Text)
		switch {
		case (isResult || isOutcome) && result != nil:
			sentences = append(sentences, "That is done: "+result[1]+".")
		case isResult && strings.Contains(message.Text, "waits for a person's approval"):
			sentences = append(sentences, "I have asked our staff to approve it.")
		case isResult && strings.HasPrefix(message.Text, "Background task"):
			sentences = append(sentences, "It has started. We can talk meanwhile.")
		case isResult || isOutcome:
			sentences = append(sentences, "I am sorry, that did not go through.")
		case message.Role != scripted.RoleUser:
		case order != nil:
			reply = reply.AndCall("refund", fmt.Sprintf(`{"order": %q}`, order[1]))
		case strings.Contains(strings.ToLower(message.Text), "export"):
			reply = reply.AndCall("export", "{}")
		default:
			sentences = append(sentences, "I can export your orders, or refund one by its number.")
		}
	}
	return playground.Speaking(reply, sentences)
}
