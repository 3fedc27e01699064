package model

import (
	"encoding/json"
	"io"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
)

type responsesEvent struct {
	Type        string          `json:"type"`
	OutputIndex int             `json:"output_index"`
	Delta       string          `json:"delta"`
	Item        responsesItem   `json:"item"`
	Response    json.RawMessage `json:"response"`
}

type responsesStream struct {
	*draft
	byIndex map[int]*block
}

func readResponses(body io.Reader, d *draft) error {
	s := responsesStream{draft: d, byIndex: map[int]*block{}}
	return readToEnd(body, s.event)
}

func (s *responsesStream) event(data []byte) error {
	event, err := decodeEvent[responsesEvent](data)
	if err != nil {
		return err
	}
	b := s.byIndex[event.OutputIndex]
	switch event.Type {
	case "response.output_item.added":
		s.start(event)
	case "response.output_text.delta", "response.refusal.delta", "response.function_call_arguments.delta",
		"response.reasoning_summary_text.delta", "response.reasoning_text.delta":
		if b != nil {
			s.write(b, event.Delta)
		}
	case "response.reasoning_summary_part.added":
		if b != nil && len(b.text) > 0 {
			s.write(b, "\n\n")
		}
	case "response.output_item.done":
		if b == nil {
			b = s.start(event)
		}
		if b != nil {
			s.complete(b, event.Item)
		}
	case "response.completed", "response.incomplete":
		return s.conclude(gjson.ParseBytes(event.Response))
	case "response.failed":
		s.count(gjson.GetBytes(event.Response, "usage"))
		return providerFailure(0, string(event.Response))
	case "error", "":
		return providerFailure(0, string(data))
	}
	return s.checkSize()
}

// start returns nil for an item that has no place in a reply.
func (s *responsesStream) start(event responsesEvent) *block {
	var b *block
	switch event.Item.Type {
	case itemMessage:
		b = s.begin(chat.PartText)
	case itemReasoning:
		b = s.begin(chat.PartReasoning)
	case itemCall:
		b = s.call(event.Item.CallID, event.Item.Name)
	default:
		return nil
	}
	s.byIndex[event.OutputIndex] = b
	return b
}

func (s *responsesStream) complete(b *block, item responsesItem) {
	prose := gjson.GetBytes(item.Content, "#.text").Array()
	switch {
	case b.pieces > 0 && item.Type == itemCall && item.Arguments != "{}" && json.Valid([]byte(item.Arguments)):
		// These are the arguments, whatever a proxy made of the deltas.
		b.text, b.starts = []byte(item.Arguments), nil
	case b.pieces == 0:
		// An item may come whole, with no deltas before it.
		s.write(b, item.Arguments)
		for _, text := range append(gjson.GetBytes(item.Summary, "#.text").Array(), prose...) {
			s.write(b, text.Str)
		}
	}
	b.fields.Phase = item.Phase
	hasContent := item.EncryptedContent != "" || len(prose) > 0
	if item.Type != itemReasoning || !hasContent {
		return
	}
	if item.EncryptedContent != "" {
		// With its id, OpenAI would demand the ids of the items that followed it.
		item.ID, item.Content = "", nil
	}
	s.fieldsSize += len(item.EncryptedContent) + len(item.Summary) + len(item.Content)
	b.fields.Item = &item
}

func (s *responsesStream) conclude(response gjson.Result) error {
	s.count(response.Get("usage"))
	switch reason := response.Get("incomplete_details.reason").Str; reason {
	case "":
	case "max_output_tokens":
		s.finish = FinishLength
	case "content_filter":
		s.finish = FinishContentFilter
	default:
		return abortedByProvider(reason)
	}
	return errEnd
}

func (s *responsesStream) count(usage gjson.Result) {
	s.usage = v1alpha1.Usage{
		InputTokens:       usage.Get("input_tokens").Int(),
		CachedInputTokens: usage.Get("input_tokens_details.cached_tokens").Int(),
		OutputTokens:      usage.Get("output_tokens").Int(),
		ReasoningTokens:   usage.Get("output_tokens_details.reasoning_tokens").Int(),
	}
}
