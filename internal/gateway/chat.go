package gateway

import (
	"net/http"

	"github.com/offstage-dev/offstage/internal/aisdk"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/wire"
)

// uiStreamHeader marks a response as the AI SDK's stream of UI messages.
const uiStreamHeader = "X-Vercel-Ai-Ui-Message-Stream"

func (x *exchange) chatRef() service.ChatRef {
	return service.ChatRef{ThreadRef: x.threadRef(), Agent: x.PathValue("agent")}
}

// chat takes the history that useChat sends, and streams the agent's message.
func (g *Gateway) chat(x *exchange) error {
	var held string
	run, err := g.Service.Chat(x.Context(), x.caller, x.namespace, func() (*service.ChatRequest, error) {
		var body chatBody
		if err := x.decode(body.readers()); err != nil {
			return nil, err
		}
		request, err := body.news(body.forService(x))
		if err == nil {
			held = request.Continues
		}
		return request, err
	})
	if err != nil {
		return err
	}
	return g.serveChat(x, []*store.Run{run}, aisdk.Encoder{Held: held})
}

// resumeChat sends the latest message even if it has ended, since the client may have lost its stream before that.
func (g *Gateway) resumeChat(x *exchange) error {
	runs, err := g.Service.ChatRuns(x.Context(), x.caller, x.chatRef())
	if err != nil {
		return err
	} else if len(runs) == 0 {
		x.response.WriteHeader(http.StatusNoContent)
		return nil
	}
	return g.serveChat(x, runs, aisdk.Encoder{Resumes: true})
}

func (g *Gateway) cancelChat(x *exchange) error {
	stopped, err := g.Service.CancelChat(x.Context(), x.caller, x.chatRef())
	if err != nil {
		return err
	}
	return x.reply(http.StatusOK, wire.Abort{Aborted: stopped})
}

func (g *Gateway) serveChat(x *exchange, runs []*store.Run, encoder aisdk.Encoder) error {
	x.response.Header().Set(uiStreamHeader, "v1")
	return x.serveEvents(0, func(frames *eventStream) error {
		stream := &chatStream{eventStream: frames, encoder: encoder}
		if err := g.Service.FollowChat(x.Context(), x.caller, runs, encoder.Resumes, stream); err != nil {
			return err
		}
		return stream.send(stream.encoder.End())
	})
}

// chatStream is a sink that writes the AI SDK's chunks. They have no ids, since its clients resume from the start.
type chatStream struct {
	*eventStream
	encoder aisdk.Encoder
}

func (s *chatStream) send(frames []byte) error {
	return payload.Expand(frames, s.exchange.values, s.append)
}

func (s *chatStream) Show(message string) error { return s.send(s.encoder.Show(message)) }

func (s *chatStream) Event(_ int64, e *event.Event) error { return s.send(s.encoder.Event(e)) }

func (s *chatStream) Ask(task string, question service.Question) error {
	return s.send(s.encoder.Ask(task, aisdk.Question(question)))
}

func (*chatStream) Mark(int64) {}
