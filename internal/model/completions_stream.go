package model

import (
	"cmp"
	"encoding/json"
	"io"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/utils/ptr"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
)

const (
	fieldReasoningContent = "reasoning_content"
	fieldReasoning        = "reasoning"
)

// completionsStream decodes the many dialects of chat completions. It walks each
// chunk with gjson, since servers disagree on the type of almost every field.
type completionsStream struct {
	*draft
	calls []*streamedCall
	// thought is the latest reasoning, which its signature may follow at a distance.
	thought *block
	// reason is the finish_reason, unless more of the reply came after it.
	reason string
}

func readCompletions(body io.Reader, d *draft) error {
	s := completionsStream{draft: d}
	done, err := readEvents(body, s.event)
	if err != nil {
		return err
	}
	switch s.reason {
	case "length", "max_tokens", "model_length":
		d.finish = FinishLength
	case "content_filter":
		d.finish = FinishContentFilter
	case "error", "abort", "network_error", "insufficient_system_resource":
		return abortedByProvider(s.reason)
	case "tool_calls":
	default:
		// Some servers send no [DONE], some no reason, and some say "stop" on every
		// chunk. Either sign ends a reply, but only both vouch for a call that looks cut.
		looksCut := slices.ContainsFunc(s.calls, func(c *streamedCall) bool { return !c.whole() })
		ended := s.reason != "" || done
		if looksCut {
			ended = s.reason != "" && done
		}
		if !ended {
			return cutShort()
		}
	}
	return nil
}

func (s *completionsStream) event(data []byte) error {
	if string(data) == "[DONE]" {
		return errEnd
	}
	if !gjson.ValidBytes(data) {
		return transientf("the provider sent an event that is not JSON")
	}
	chunk := gjson.Parse(string(data))
	failed := false
	for key, value := range chunk.ForEach {
		switch key.Str {
		case "choices":
			for _, choice := range value.ForEach {
				failed = failed || s.choice(choice)
			}
		case "usage":
			s.count(value)
		case "x_groq":
			s.count(value.Get("usage"))
		case "error":
			failed = failed || isError(value)
		case "object":
			failed = failed || value.Str == "error"
		}
	}
	if failed {
		if inChoice := chunk.Get("choices.#(error)"); inChoice.Exists() {
			chunk = inChoice
		}
		return providerFailure(0, chunk.Raw)
	}
	return s.checkSize()
}

func isError(value gjson.Result) bool { return value.IsObject() || value.Str != "" }

func (s *completionsStream) choice(choice gjson.Result) (failed bool) {
	var delta, message gjson.Result
	var reason string
	for key, value := range choice.ForEach {
		switch key.Str {
		case "delta":
			delta = value
		case "message":
			message = value
		case "finish_reason":
			reason = strings.ToLower(value.Str)
		case "error":
			failed = isError(value)
		}
	}
	// A whole message is from a server that does not stream, or repeats what was streamed.
	if !delta.IsObject() && len(s.blocks) == 0 {
		delta = message
	}
	if !delta.IsObject() {
		delta = gjson.Result{}
	}
	before := s.progress()
	s.delta(delta)
	// A bare "stop" after a more telling reason does not replace it.
	replaces := reason != "" && (s.reason == "" || reason != "stop")
	if replaces || s.progress() > before {
		s.reason = reason
	}
	return failed
}

func (s *completionsStream) delta(delta gjson.Result) {
	var content, calls, details gjson.Result
	var reasoningContent, reasoning, refusal string
	for key, value := range delta.ForEach {
		switch key.Str {
		case "content":
			content = value
		case "refusal":
			refusal = value.Str
		case fieldReasoningContent:
			reasoningContent = value.Str
		case fieldReasoning:
			reasoning = value.Str
		case "reasoning_details":
			details = value
		case "tool_calls":
			calls = value
		}
	}
	// A server that sends both fields has the same text in each.
	if reasoningContent != "" {
		s.think(reasoningContent, fieldReasoningContent)
	} else {
		s.think(reasoning, fieldReasoning)
	}
	for _, detail := range details.Array() {
		s.detail(detail, reasoningContent+reasoning == "")
	}
	s.say(chat.PartText, cmp.Or(content.Str, refusal))
	if content.IsArray() {
		// Mistral sends a list of parts, with its reasoning among them.
		for _, part := range content.ForEach {
			for _, thought := range part.Get("thinking.#.text").Array() {
				s.think(thought.Str, "")
			}
			s.say(chat.PartText, part.Get("text").Str)
		}
	}
	for position, call := range calls.Array() {
		s.fragment(call, position)
	}
}

func (s *completionsStream) think(text, field string) {
	if text != "" {
		s.thought = s.current(chat.PartReasoning)
		s.thought.fields.Field = cmp.Or(s.thought.fields.Field, field)
		s.write(s.thought, text)
	}
}

// reasoningDetail is one of OpenRouter's reasoning_details.
type reasoningDetail struct {
	Type      string  `json:"type"`
	ID        string  `json:"id,omitempty"`
	Format    string  `json:"format,omitempty"`
	Index     *int    `json:"index,omitempty"`
	Text      *string `json:"text,omitempty"`
	Summary   *string `json:"summary,omitempty"`
	Data      string  `json:"data,omitempty"`
	Signature string  `json:"signature,omitempty"`
}

// detail joins the pieces of a detail, as its signature holds only for the whole.
func (s *completionsStream) detail(value gjson.Result, show bool) {
	var piece reasoningDetail
	if json.Unmarshal([]byte(value.Raw), &piece) != nil {
		return
	}
	text := ptr.Deref(cmp.Or(piece.Text, piece.Summary), "")
	if show {
		s.think(text, "")
	}
	if s.thought == nil {
		s.thought = s.current(chat.PartReasoning)
	}
	s.fieldsSize += len(text) + len(piece.Data) + len(piece.Signature)
	details := &s.thought.fields.Details
	if n := len(*details); n > 0 && (*details)[n-1].continuesWith(piece) {
		last := &(*details)[n-1]
		last.Text, last.Summary = joined(last.Text, piece.Text), joined(last.Summary, piece.Summary)
		last.ID, last.Format, last.Signature = cmp.Or(last.ID, piece.ID), cmp.Or(last.Format, piece.Format), piece.Signature
		return
	}
	*details = append(*details, piece)
}

func (d reasoningDetail) continuesWith(piece reasoningDetail) bool {
	sameIndex := d.Index == nil || piece.Index == nil || *d.Index == *piece.Index
	return d.Type == piece.Type && sameIndex && d.Data == "" && d.Signature == ""
}

func joined(head, tail *string) *string {
	if head == nil || tail == nil {
		return cmp.Or(head, tail)
	}
	return new(*head + *tail)
}

func (s *completionsStream) count(usage gjson.Result) {
	if !usage.IsObject() {
		return
	}
	cached := cmp.Or(usage.Get("prompt_tokens_details.cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int())
	s.usage = v1alpha1.Usage{
		InputTokens:       usage.Get("prompt_tokens").Int(),
		OutputTokens:      usage.Get("completion_tokens").Int(),
		ReasoningTokens:   usage.Get("completion_tokens_details.reasoning_tokens").Int(),
		CachedInputTokens: cached,
	}
	// xAI and Gemini count reasoning in the total only.
	s.usage.OutputTokens = max(s.usage.OutputTokens, usage.Get("total_tokens").Int()-s.usage.InputTokens)
}
