package model

import (
	"bufio"
	"encoding/base64"
	"errors"
	"io"

	"github.com/aws/smithy-go/eventstream"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
)

type bedrockEvent struct {
	ContentBlockIndex int `json:"contentBlockIndex"`
	Start             struct {
		ToolUse *bedrockCall `json:"toolUse"`
	} `json:"start"`
	Delta struct {
		Text    string `json:"text"`
		ToolUse struct {
			Input string `json:"input"`
		} `json:"toolUse"`
		ReasoningContent *struct {
			Text            string `json:"text"`
			Signature       string `json:"signature"`
			RedactedContent []byte `json:"redactedContent"`
		} `json:"reasoningContent"`
	} `json:"delta"`
	StopReason string       `json:"stopReason"`
	Usage      bedrockUsage `json:"usage"`
}

type bedrockUsage struct {
	InputTokens           int64 `json:"inputTokens"`
	CacheReadInputTokens  int64 `json:"cacheReadInputTokens"`
	CacheWriteInputTokens int64 `json:"cacheWriteInputTokens"`
	OutputTokens          int64 `json:"outputTokens"`
}

func (u bedrockUsage) total() v1alpha1.Usage {
	return v1alpha1.Usage{
		InputTokens:       u.InputTokens + u.CacheReadInputTokens + u.CacheWriteInputTokens,
		CachedInputTokens: u.CacheReadInputTokens,
		OutputTokens:      u.OutputTokens,
	}
}

type bedrockStream struct {
	*draft
	calls    map[int]*block
	redacted map[*block][]byte
	reason   string
}

// readBedrock reads AWS's binary event stream, in which usage follows the stop reason.
func readBedrock(body io.Reader, d *draft) error {
	s := bedrockStream{draft: d, calls: map[int]*block{}, redacted: map[*block][]byte{}}
	decoder, buffered, payload := eventstream.NewDecoder(), bufio.NewReader(body), make([]byte, 0, 1<<10)
	var err error
	for err == nil {
		var message eventstream.Message
		if message, err = decoder.Decode(io.LimitReader(buffered, maxReplyBytes), payload); err == nil {
			err = s.event(message)
		}
	}
	if !errors.Is(err, errEnd) && !errors.Is(err, io.EOF) {
		return err
	}
	for b, content := range s.redacted {
		b.fields.Redacted = base64.StdEncoding.EncodeToString(content)
	}
	d.finish, err = claudeFinish(s.reason)
	return err
}

func (s *bedrockStream) event(message eventstream.Message) error {
	header := func(name string) string {
		if value := message.Headers.Get(name); value != nil {
			return value.String()
		}
		return ""
	}
	switch header(":message-type") {
	case "exception":
		return providerFailure(statusByCode[header(":exception-type")], string(message.Payload))
	case "error":
		return providerFailure(0, header(":error-message"))
	}
	event, err := decodeEvent[bedrockEvent](message.Payload)
	if err != nil {
		return err
	}
	switch header(":event-type") {
	case "contentBlockStart":
		if call := event.Start.ToolUse; call != nil {
			s.calls[event.ContentBlockIndex] = s.call(call.ToolUseID, call.Name)
		}
	case "contentBlockDelta":
		s.delta(event)
	case "contentBlockStop":
		s.endProse()
	case "messageStop":
		s.reason = event.StopReason
	case "metadata":
		s.usage = event.Usage.total()
		if s.reason != "" {
			return errEnd
		}
	}
	return s.checkSize()
}

func (s *bedrockStream) delta(event bedrockEvent) {
	if reasoning := event.Delta.ReasoningContent; reasoning != nil {
		b := s.current(chat.PartReasoning)
		s.write(b, reasoning.Text)
		s.appendField(&b.fields.Signature, reasoning.Signature)
		if len(reasoning.RedactedContent) > 0 {
			s.redacted[b] = append(s.redacted[b], reasoning.RedactedContent...)
			s.fieldsSize += len(reasoning.RedactedContent)
		}
	}
	if call := s.calls[event.ContentBlockIndex]; call != nil {
		s.write(call, event.Delta.ToolUse.Input)
	}
	s.say(chat.PartText, event.Delta.Text)
}
