package gateway

import (
	"cmp"
	"encoding/json"
	"slices"
	"strconv"
	"time"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/markdown"
	"github.com/offstage-dev/offstage/internal/render"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/wire"
)

// frameStream writes the frames of a watch as server-sent events.
type frameStream struct {
	eventStream
	load ledger.Loader
	// blocks are those that the client has of the step with the id step.
	step   int64
	blocks []wire.MarkdownNode
	// parsing adds up the time that texts take.
	parsing time.Duration
}

func (g *Gateway) newFrameStream(x *exchange) *frameStream {
	return &frameStream{eventStream: eventStream{exchange: x}, load: g.loader(x)}
}

// send writes a frame, with an id unless that is 0. Only a write that fails leaves part of one behind.
func (s *frameStream) send(id int64, frame json.RawMessage) error {
	start := "data: "
	if id != 0 {
		start = "id: " + strconv.FormatInt(id, 10) + "\n" + start
	}
	return s.append(slices.Concat([]byte(start), frame, []byte("\n\n")))
}

func (s *frameStream) notify(notice wire.NoticeFrame) error {
	return s.send(0, jsonvalue.Encode(notice))
}

func (s *frameStream) Output(id int64, e *event.Event) error {
	text, err := render.OutputText(e, s.load)
	if err != nil || text == "" {
		return err
	}
	call := cmp.Or(e.Call, &event.Call{})
	return s.send(id, jsonvalue.Encode(wire.OutputFrame{
		Type: wire.FrameOutput, RunID: e.Run, ToolCallID: call.ID, TaskID: call.Task,
		Output: wire.Output{ID: id, Attempt: e.Attempt, Text: text},
	}))
}

// Draft sends only the blocks from the first that has changed, which is mostly just the last.
func (s *frameStream) Draft(draft *service.Draft) error {
	began := time.Now()
	blocks, from := markdown.Parse(draft.Text.String()), 0
	s.parsing += time.Since(began)
	if draft.Step == s.step {
		from = markdown.FirstChange(s.blocks, blocks)
		if from == len(blocks) && from == len(s.blocks) {
			return nil
		}
	}
	s.step, s.blocks = draft.Step, blocks
	return s.send(0, jsonvalue.Encode(wire.TextFrame{
		Type: wire.FrameText, RunID: draft.Run, StepID: draft.Step, StartedAt: render.Millis(draft.StartedAt),
		From: from, Blocks: blocks[from:],
	}))
}
