package client

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/wire"
)

// RunRequest asks an agent for a run. The fields mean what those of an AgentRun do.
type RunRequest struct {
	Agent string `json:"-"`
	// Prompt is the user's message. It comes after Messages, if there are any.
	Prompt   string             `json:"-"`
	Messages []v1alpha1.Message `json:"messages"`
	// RunID makes the request safe to repeat: if the run exists, its stream is replayed. Default: a random one.
	RunID  string             `json:"runId"`
	Memory v1alpha1.RunMemory `json:"memory,omitzero"`
	// Context is a JSON object that reaches every tool and never the model.
	Context json.RawMessage `json:"requestContext,omitempty"`
	// UntilIdle keeps the run going until the agent has replied to the outcomes of its tasks.
	UntilIdle bool              `json:"untilIdle"`
	Timeout   v1alpha1.Duration `json:"timeout,omitempty"`
	// IfBusy says whether to wait for a turn that is under way on the thread, or to interrupt it.
	IfBusy v1alpha1.IfBusy `json:"ifBusy,omitempty"`

	v1alpha1.RunOptions
}

// StartRun starts a run and opens its stream. Close the stream to leave the run to itself.
func (c *Client) StartRun(ctx context.Context, run RunRequest) (*Stream, error) {
	if run.RunID == "" {
		run.RunID = run.Agent + "-" + strings.ToLower(rand.Text()[:12])
	}
	body, err := run.body()
	if err != nil {
		return nil, fmt.Errorf("%w: %w", ErrInvalid, err)
	}
	return c.open(ctx, run.RunID, post(body, "agents", run.Agent, "stream"), runStream(run.RunID))
}

// body puts the prompt and the output schema where the gateway takes them.
func (r RunRequest) body() ([]byte, error) {
	if r.Prompt != "" {
		r.Messages = append(slices.Clip(r.Messages), v1alpha1.Message{Role: "user", Content: r.Prompt})
	}
	if len(r.Messages) == 0 {
		return nil, errors.New("set Prompt or Messages")
	}
	var body struct {
		RunRequest
		StructuredOutput struct {
			Schema *apiextensionsv1.JSON `json:"schema"`
		} `json:"structuredOutput,omitzero"`
	}
	body.RunRequest = r
	body.StructuredOutput.Schema, body.OutputSchema = r.OutputSchema, nil
	return json.Marshal(body)
}

// StreamRun opens the stream of a run after a [Chunk.Cursor], or from its start if that is empty.
// It ends when the run is finished or suspended.
func (c *Client) StreamRun(ctx context.Context, runID, cursor string) (*Stream, error) {
	r := runStream(runID)
	r.lastEventID = cursor
	return c.open(ctx, runID, r, r)
}

func runStream(runID string) request { return get(nil, "runs", runID, "stream") }

// GetRun returns the record of a run, with its whole text.
func (c *Client) GetRun(ctx context.Context, runID string) (wire.Run, error) {
	return fetch[wire.Run](ctx, c, get(nil, "runs", runID))
}

// ListRuns returns one page of runs.
func (c *Client) ListRuns(ctx context.Context, filter RunFilter) (wire.RunList, error) {
	return fetch[wire.RunList](ctx, c, get(filter.query(), "runs"))
}

// CancelRun cancels a run and the tasks that it created, and returns its record.
func (c *Client) CancelRun(ctx context.Context, runID string) (wire.Run, error) {
	return fetch[wire.Run](ctx, c, post(nil, "runs", runID, "cancel"))
}

// RetryRun starts a run that continues where a failed one stopped, and returns its record. It is safe to repeat.
func (c *Client) RetryRun(ctx context.Context, runID string) (wire.Run, error) {
	return fetch[wire.Run](ctx, c, post(nil, "runs", runID, "retry"))
}
