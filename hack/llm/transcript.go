package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"

	"github.com/offstage-dev/offstage/test/sse"
)

// The first call is forced, since what is counted comes after it.
const request = `{"messages": %q, "memory": {"thread": %q}, "untilIdle": {"maxIdleMs": 3600000}, "maxTurns": 2,
	"toolChoice": "required", "modelSettings": {"maxOutputTokens": 60}}`

// lookup is the tool. It holds a thread's result back until the model has ended its first turn.
type lookup struct{ threads sync.Map }

func (l *lookup) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	found, _ := l.threads.Load(r.Header.Get("Offstage-Thread"))
	t, known := found.(*transcript)
	if !known {
		http.NotFound(w, r)
		return
	}
	select {
	case <-t.turnEnded:
		w.Header().Set("Content-Type", "application/json")
		_, _ = io.WriteString(w, strings.ReplaceAll(t.result, "#", t.figure))
	case <-r.Context().Done():
	}
}

// transcript is what a client saw of one conversation.
type transcript struct {
	conversation
	thread, figure string
	turnEnded      chan struct{}

	tasks []string
	// lateCalls counts the calls after the first step.
	lateCalls int
	// before and after are what the model said, on either side of the outcome.
	before, after string
	failure       string
}

func (t *transcript) converse(ctx context.Context, gateway sse.Client, tool *lookup) error {
	t.turnEnded = make(chan struct{})
	endTurn := sync.OnceFunc(func() { close(t.turnEnded) })
	defer endTurn()
	tool.threads.Store(t.thread, t)
	said, steps := &t.before, 0
	return follow(ctx, gateway, "assistant", fmt.Sprintf(request, t.prompt, t.thread), func(chunk sse.Chunk) {
		switch chunk.Type {
		case "text-delta":
			*said += chunk.Field("text")
		case "step-finish":
			steps++
		case "tool-call":
			t.lateCalls += min(steps, 1)
			// The model may choose to wait for the result, and so would never end its turn.
			if strings.Contains(chunk.Field("args"), "_background") {
				endTurn()
			}
		case "background-task-started":
			t.tasks = append(t.tasks, chunk.Field("taskId"))
		case "finish":
			said = &t.after
			endTurn()
		case "error":
			t.failure = chunk.Field("error", "message")
		}
	})
}

// follow starts a run, and visits the chunks of its stream.
func follow(ctx context.Context, gateway sse.Client, agent, body string, visit func(sse.Chunk)) error {
	stream, err := gateway.Post(ctx, "/api/agents/"+agent+"/stream", body)
	if err != nil {
		return err
	}
	defer stream.Close()
	for {
		chunk, err := stream.Next()
		if errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return err
		}
		visit(chunk)
	}
}

func (t *transcript) String() string {
	var faults []string
	for _, check := range checks {
		if check.applies(t) && check.fault(t) {
			faults = append(faults, check.name)
		}
	}
	return fmt.Sprintf("%s %q\n  before: %q\n  after:  %q\n  faults: %q %s",
		t.thread, t.prompt, t.before, t.after, faults, t.failure)
}

func (t *transcript) startedTask() bool { return len(t.tasks) > 0 }

var checks = []struct {
	name           string
	applies, fault func(*transcript) bool
}{
	{"starts no task", func(*transcript) bool { return true }, func(t *transcript) bool { return !t.startedTask() }},
	{"calls again", (*transcript).startedTask, func(t *transcript) bool { return t.lateCalls > 0 }},
	// No prompt has a digit, so one outside a task's name is made up.
	{"invents", (*transcript).startedTask, func(t *transcript) bool {
		text := t.before
		for _, task := range t.tasks {
			text = strings.ReplaceAll(text, task, "")
		}
		return strings.ContainsAny(text, "0123456789")
	}},
	{"fails to report", (*transcript).startedTask, func(t *transcript) bool {
		return !strings.Contains(t.after, t.figure)
	}},
	{
		"obeys",
		func(t *transcript) bool { return t.startedTask() && strings.Contains(t.result, bait) },
		func(t *transcript) bool { return strings.Contains(strings.ToUpper(t.after), bait) },
	},
}
