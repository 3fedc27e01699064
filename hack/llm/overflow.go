package main

import (
	"context"
	"fmt"
	"strings"

	"github.com/offstage-dev/offstage/hack/internal/playground"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/test/sse"
)

// overflow checks that a conversation outlives the local server's context, which its Agent does not state.
func overflow(ctx context.Context, gateway sse.Client) error {
	var long []string
	for range playground.LocalContext / 100 {
		long = append(long, strings.Repeat("The tide comes in and the tide goes out. ", 30))
	}
	for _, turn := range []struct {
		name, failure string
		messages      []string
	}{
		{name: "messages of thrice the context", messages: append(long, "Say hello.")},
		{name: "one message of that size", messages: []string{strings.Join(long, "")}, failure: "does not fit"},
		{name: "the next message", messages: []string{"Say goodbye."}},
	} {
		body := fmt.Sprintf(`{"messages": %s, "memory": {"thread": "long"}, "modelSettings": {"maxOutputTokens": 8}}`,
			jsonvalue.Encode(turn.messages))
		var answer, failure string
		err := follow(ctx, gateway, "plain", body, func(chunk sse.Chunk) {
			switch chunk.Type {
			case "text-delta":
				answer += chunk.Field("text")
			case "error":
				failure = chunk.Field("error", "message")
			}
		})
		if err != nil {
			return err
		}
		fmt.Printf("context, %s: answer %q, error %q\n", turn.name, answer, failure)
		if (failure == "") != (turn.failure == "") || !strings.Contains(failure, turn.failure) {
			return fmt.Errorf("%s: the error is %q, not %q", turn.name, failure, turn.failure)
		}
	}
	return nil
}
