package reply

import (
	"context"
	"encoding/json"
	"strings"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/payload"
)

const (
	// Separator stands between paragraphs, and before a remark.
	Separator = "\n\n"
	// textCost is how many times its size a text takes while it is read, joined and encoded.
	textCost = 6
)

// Loader reads large values.
type Loader interface {
	Load(payload.Value) (json.RawMessage, error)
}

// Transcript is a Listener that keeps a reply's text, for those who want it whole. A long paragraph stays in the
// database until then, so a reply that waits for hours holds little.
type Transcript struct {
	closed []payload.Value
	open   strings.Builder
}

// Text implements Listener.
func (t *Transcript) Text(text string) error {
	t.open.WriteString(text)
	return nil
}

// End implements Listener.
func (t *Transcript) End(rest string, stored payload.Value) error {
	if stored.Payload == 0 {
		stored = payload.OfText(t.open.String() + rest)
	}
	t.closed = append(t.closed, stored)
	t.open.Reset()
	return nil
}

// Retract implements Listener.
func (t *Transcript) Retract() error {
	t.open.Reset()
	return nil
}

// Progress implements Listener.
func (*Transcript) Progress(string) error { return nil }

// Wait implements Listener. The Result has the waits that still hold at the end.
func (*Transcript) Wait(Wait) error { return nil }

// Flush implements Listener.
func (*Transcript) Flush(bool) error { return nil }

// Paragraphs returns the text so far, within the claim of ctx. An open paragraph comes last.
func (t *Transcript) Paragraphs(ctx context.Context, from Loader) ([]string, error) {
	closed, err := Load(ctx, from, t.closed...)
	var texts []string
	for _, text := range closed {
		texts = append(texts, jsonvalue.Text(text))
	}
	if t.open.Len() > 0 {
		texts = append(texts, t.open.String())
	}
	return texts, err
}

// Load reads values within the claim of ctx.
func Load(ctx context.Context, from Loader, values ...payload.Value) (loaded []json.RawMessage, err error) {
	size := 0
	for _, value := range values {
		size += value.Size()
	}
	if size > memory.FreeBytes {
		if err := memory.ClaimOf(ctx).Resize(ctx, textCost*size); err != nil {
			return nil, err
		}
	}
	loaded = make([]json.RawMessage, len(values))
	for i, value := range values {
		if loaded[i], err = from.Load(value); err != nil {
			return nil, err
		}
	}
	return loaded, nil
}

// Aside marks a remark as Offstage's own, where it has to stand among the agent's words.
func Aside(remark string) string { return "[" + remark + "]" }
