package model

import (
	"encoding/json"
	"io"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
)

type anthropicEvent struct {
	Type    string `json:"type"`
	Index   int    `json:"index"`
	Message struct {
		Usage json.RawMessage `json:"usage"`
	} `json:"message"`
	Usage        json.RawMessage `json:"usage"`
	ContentBlock anthropicPiece  `json:"content_block"`
	Delta        anthropicPiece  `json:"delta"`
}

// anthropicPiece is the start of a block, or more of it.
type anthropicPiece struct {
	Type        string          `json:"type"`
	Text        string          `json:"text"`
	Thinking    string          `json:"thinking"`
	Signature   string          `json:"signature"`
	Data        string          `json:"data"`
	ID          string          `json:"id"`
	Name        string          `json:"name"`
	Input       json.RawMessage `json:"input"`
	PartialJSON string          `json:"partial_json"`
	StopReason  string          `json:"stop_reason"`
}

type anthropicStream struct {
	*draft
	byIndex map[int]*block
	// inputs are the arguments that calls began with, which count unless others are streamed.
	inputs map[*block]json.RawMessage
	reason string
	tokens struct {
		Input         int64 `json:"input_tokens"`
		CacheWrite    int64 `json:"cache_creation_input_tokens"`
		CacheRead     int64 `json:"cache_read_input_tokens"`
		Output        int64 `json:"output_tokens"`
		OutputDetails struct {
			Thinking int64 `json:"thinking_tokens"`
		} `json:"output_tokens_details"`
	}
}

func readAnthropic(body io.Reader, d *draft) error {
	s := anthropicStream{draft: d, byIndex: map[int]*block{}, inputs: map[*block]json.RawMessage{}}
	err := readToEnd(body, s.event)
	d.usage = v1alpha1.Usage{
		InputTokens:       s.tokens.Input + s.tokens.CacheWrite + s.tokens.CacheRead,
		CachedInputTokens: s.tokens.CacheRead,
		OutputTokens:      s.tokens.Output,
		ReasoningTokens:   s.tokens.OutputDetails.Thinking,
	}
	if err != nil {
		return err
	}
	d.finish, err = claudeFinish(s.reason)
	return err
}

func (s *anthropicStream) event(data []byte) error {
	event, err := decodeEvent[anthropicEvent](data)
	if err != nil {
		return err
	}
	switch event.Type {
	case "message_start":
		s.count(event.Message.Usage)
	case "content_block_start":
		s.start(event.Index, event.ContentBlock)
	case "content_block_delta":
		s.extend(s.byIndex[event.Index], event.Delta)
	case "content_block_stop":
		if b := s.byIndex[event.Index]; b != nil && len(b.text) == 0 && string(s.inputs[b]) != "{}" {
			s.write(b, string(s.inputs[b]))
		}
	case "message_delta":
		if event.Delta.StopReason != "" {
			s.reason = event.Delta.StopReason
		}
		s.count(event.Usage)
	case "message_stop":
		return errEnd
	case "error":
		return providerFailure(0, string(data))
	}
	return s.checkSize()
}

// count replaces the figures that usage has, since each is a total so far.
func (s *anthropicStream) count(usage json.RawMessage) {
	_ = json.Unmarshal(usage, &s.tokens)
}

func (s *anthropicStream) start(index int, piece anthropicPiece) {
	var b *block
	switch piece.Type {
	case "text":
		b = s.current(chat.PartText)
	case "thinking", "redacted_thinking":
		b = s.begin(chat.PartReasoning)
		s.appendField(&b.fields.Redacted, piece.Data)
	case "tool_use":
		b = s.call(piece.ID, piece.Name)
		s.inputs[b] = piece.Input
	default:
		return
	}
	s.byIndex[index] = b
	s.extend(b, piece)
}

func (s *anthropicStream) extend(b *block, piece anthropicPiece) {
	if b != nil {
		s.write(b, piece.Text+piece.Thinking+piece.PartialJSON)
		s.appendField(&b.fields.Signature, piece.Signature)
	}
}
