package mcpserver

import (
	"cmp"
	"context"
	"io"
	"net/http"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/reply"
)

// metaKind is the key, in a notification's _meta, of what its message is.
const metaKind = "offstage.dev/kind"

// The kinds of progress.
const (
	kindText      = "text"
	kindRetracted = "retracted"
	kindStatus    = "status"
)

// progress is a Listener that keeps a reply for the call's result, and reports it meanwhile if the client has asked.
type progress struct {
	reply.Transcript
	call    *call
	ctx     context.Context
	session *mcp.ServerSession
	run     string
	// token is the client's own JSON, or nil.
	token any
	sent  int
	// separator is due before the next text.
	separator string
}

func (p *progress) notify(kind, message string) error {
	if p.token == nil {
		return nil
	}
	p.sent++
	return p.session.NotifyProgress(p.ctx, &mcp.ProgressNotificationParams{
		Meta: mcp.Meta{metaRun: p.run, metaKind: kind}, ProgressToken: p.token, Progress: float64(p.sent), Message: message,
	})
}

func (p *progress) say(text string) error {
	if text == "" {
		return nil
	}
	text, p.separator = p.separator+text, ""
	return p.notify(kindText, text)
}

func (p *progress) Text(text string) error { return cmp.Or(p.Transcript.Text(text), p.say(text)) }

func (p *progress) End(rest string, stored payload.Value) error {
	err := cmp.Or(p.Transcript.End(rest, stored), p.say(rest))
	p.separator = reply.Separator
	return err
}

func (p *progress) Retract() error {
	p.separator = reply.Separator
	err := p.notify(kindRetracted, "The last text broke off, and is no part of the answer.")
	return cmp.Or(err, p.Transcript.Retract())
}

func (p *progress) Progress(sentence string) error { return p.notify(kindStatus, sentence) }

func (p *progress) Wait(wait reply.Wait) error { return p.notify(kindStatus, wait.String()) }

// Flush reports progress in a silence too, since that is what keeps a client from giving up on the call.
func (p *progress) Flush(silent bool) error {
	switch {
	case p.token != nil && (silent || p.sent == 0):
		return p.notify(kindStatus, "The agent is working.")
	case silent:
		_, err := io.WriteString(p.call.response, ": heartbeat\n\n")
		return cmp.Or(err, http.NewResponseController(p.call.response).Flush())
	}
	return nil
}
