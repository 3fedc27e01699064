package reply

import (
	"context"
	"encoding/json"
	"slices"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"pgregory.net/rapid"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/test/property"
)

func TestReply(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Reply")
}

// inPlace loads values that are not in a database.
type inPlace struct{}

func (inPlace) Load(value payload.Value) (json.RawMessage, error) { return value.JSON, nil }

var _ = It("A listener has just the text that was kept, whenever its reader has caught up", func() {
	property.Check(300, func(t *rapid.T, g Gomega) {
		transcript := &Transcript{}
		r := &reader{to: transcript}
		var kept []string
		var step string
		emit := func(e event.Event) { g.Expect(r.Event(r.cursor+1, &e)).To(Succeed()) }
		end := func(kind event.Type) func(*rapid.T) {
			return func(*rapid.T) {
				emit(event.Event{Type: kind, Finish: &event.Finish{}})
				if step != "" && kind != event.StepRetracted {
					kept = append(kept, step)
				}
				step = ""
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"write": func(t *rapid.T) {
				text := rapid.String().Draw(t, "text")
				emit(event.Event{Type: event.TextDelta, Text: text})
				step += text
			},
			"write in a subagent": func(*rapid.T) {
				emit(event.Event{Type: event.CallOutput, Inner: &event.Event{Type: event.TextDelta, Text: "inner"}})
			},
			"finish a step": end(event.StepFinished), "finish a turn": end(event.TurnFinished),
			"retract": end(event.StepRetracted),
			"catch up": func(*rapid.T) {
				g.Expect(r.Flush()).To(Succeed())
				want := slices.Clone(kept)
				if step != "" {
					want = append(want, step)
				}
				g.Expect(transcript.Paragraphs(context.Background(), inPlace{})).To(HaveExactElements(want))
			},
		})
	})
})

var _ = It("A reply goes on if its question is answered just as the stream ends", func() {
	transcript := &Transcript{}
	r := &reader{to: transcript, waiting: func() ([]service.Waiting, error) { return nil, nil }}
	log := []event.Event{
		{Type: event.TaskSuspended, Call: &event.Call{Task: "refund"}}, {Type: event.TextDelta, Text: "Done."},
	}
	// Each read ends after one event.
	result, err := r.readToEnd(func() error {
		if int(r.cursor) == len(log) {
			return nil
		}
		return r.Event(r.cursor+1, &log[r.cursor])
	})
	Expect(result, err).To(HaveField("Waits", BeEmpty()))
	Expect(transcript.Paragraphs(context.Background(), inPlace{})).To(Equal([]string{"Done."}))
})
