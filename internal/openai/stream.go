package openai

import (
	"cmp"
	"context"
	"fmt"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/reply"
)

// Frames takes server-sent events.
type Frames interface {
	// Data adds a frame. It goes out with the next Flush, if not before.
	Data(data []byte) error
	Heartbeat()
	Flush() error
}

// stream is a Listener that writes chunks.
type stream struct {
	*Request
	to Frames
	// checked says that the run has an output schema, so that its text counts only once it has been checked.
	checked bool
	// separator is due before the next text.
	separator string
	// retracted says that text has gone out which is no longer part of the reply.
	retracted bool
	// told holds the waits that have been put into the text.
	told map[string]bool
}

// Stream sends the run's reply as it comes, until the run is idle. After an error, the caller must send a Failure.
func (r *Request) Stream(ctx context.Context, to Frames, withUsage bool) error {
	s := &stream{Request: r, to: to, checked: r.Run.Options.OutputSchema != nil, told: map[string]bool{}}
	if err := s.send(choice{Delta: &message{Role: "assistant", Content: new("")}}); err != nil {
		return err
	}
	result, err := r.Client.Follow(ctx, r.Run, s)
	if err != nil {
		return err
	}
	if err := cmp.Or(errorOf(result), s.checkRetracted()); err != nil {
		return err
	}
	if err := s.finish(ctx, result); err != nil {
		return err
	}
	if withUsage {
		last := r.completion(chunkObject)
		last.Usage = usageOf(result)
		if err := to.Data(jsonvalue.Encode(last)); err != nil {
			return err
		}
	}
	return cmp.Or(to.Data([]byte("[DONE]")), to.Flush())
}

func (s *stream) finish(ctx context.Context, result *reply.Result) error {
	s.checked = false
	if !result.Object.IsZero() {
		object, err := s.object(ctx, result)
		if err != nil {
			return err
		}
		if err := s.Text(object[0]); err != nil {
			return err
		}
	}
	for _, wait := range result.Waits {
		if err := s.Wait(wait); err != nil {
			return err
		}
	}
	return s.send(choice{Delta: &message{}, FinishReason: finishReason(result)})
}

const chunkObject = "chat.completion.chunk"

func (s *stream) send(c choice) error {
	return s.to.Data(jsonvalue.Encode(s.completion(chunkObject, c)))
}

// checkRetracted fails a stream that would have to take text back, since the protocol can only add to it.
func (s *stream) checkRetracted() error {
	if !s.retracted {
		return nil
	}
	return &RunError{Code: "StepRetracted", Message: fmt.Sprintf(
		"The model's answer broke off and is being made again, so discard this text. The run goes on: "+
			"to get its whole reply, repeat the request with the header Idempotency-Key: %s", s.ID)}
}

func (s *stream) Text(text string) error {
	if err := s.checkRetracted(); err != nil || s.checked || text == "" {
		return err
	}
	text, s.separator = s.separator+text, ""
	return s.send(choice{Delta: &message{Content: &text}})
}

func (s *stream) End(rest string, _ payload.Value) error {
	err := s.Text(rest)
	if !s.checked {
		s.separator = reply.Separator
	}
	return err
}

// Retract leaves the error for later, since a run that ends in mid-step has a better one to give.
func (s *stream) Retract() error {
	s.retracted = !s.checked
	return nil
}

func (*stream) Progress(string) error { return nil }

func (s *stream) Wait(wait reply.Wait) error {
	sentence := wait.String()
	if s.checked || s.told[sentence] {
		return nil
	}
	s.told[sentence] = true
	return s.End(reply.Aside(sentence), payload.Value{})
}

func (s *stream) Flush(silent bool) error {
	if err := s.checkRetracted(); err != nil {
		return err
	}
	if silent {
		s.to.Heartbeat()
	}
	return s.to.Flush()
}
