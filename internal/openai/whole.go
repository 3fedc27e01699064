package openai

import (
	"context"
	"strings"

	"github.com/offstage-dev/offstage/internal/reply"
	"github.com/offstage-dev/offstage/internal/store"
)

// Request is a request whose run exists.
type Request struct {
	Client *reply.Client
	Run    *store.Run
	// ID is the run's, as the client knows it.
	ID string
}

func (r *Request) completion(object string, choices ...choice) Completion {
	return Completion{
		ID: r.ID, Object: object, Created: r.Run.CreatedAt.Unix(), Model: r.Run.Agent,
		Choices: append([]choice{}, choices...),
	}
}

// Whole waits until the run is idle, and returns its reply.
func (r *Request) Whole(ctx context.Context) (*Completion, error) {
	var transcript reply.Transcript
	result, err := r.Client.Follow(ctx, r.Run, &transcript)
	if err != nil {
		return nil, err
	}
	if err := errorOf(result); err != nil {
		return nil, err
	}
	var paragraphs []string
	if result.Object.IsZero() {
		paragraphs, err = transcript.Paragraphs(ctx, r.Client.Store)
	} else {
		paragraphs, err = r.object(ctx, result)
	}
	if err != nil {
		return nil, err
	}
	for _, wait := range result.Waits {
		paragraphs = append(paragraphs, reply.Aside(wait.String()))
	}
	whole := r.completion("chat.completion", choice{
		Message:      &message{Role: "assistant", Content: new(strings.Join(paragraphs, reply.Separator))},
		FinishReason: finishReason(result),
	})
	whole.Usage = usageOf(result)
	return &whole, nil
}

// object returns the answer that fits the run's schema, as the one paragraph of its reply.
func (r *Request) object(ctx context.Context, result *reply.Result) ([]string, error) {
	object, err := reply.Load(ctx, r.Client.Store, result.Object)
	if err != nil {
		return nil, err
	}
	return []string{string(object[0])}, nil
}
