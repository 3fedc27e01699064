package model

import (
	"io"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
)

type geminiChunk struct {
	Candidates []struct {
		Content      geminiContent `json:"content"`
		FinishReason string        `json:"finishReason"`
	} `json:"candidates"`
	PromptFeedback struct {
		BlockReason        string `json:"blockReason"`
		BlockReasonMessage string `json:"blockReasonMessage"`
	} `json:"promptFeedback"`
	UsageMetadata struct {
		PromptTokenCount        int64 `json:"promptTokenCount"`
		CachedContentTokenCount int64 `json:"cachedContentTokenCount"`
		CandidatesTokenCount    int64 `json:"candidatesTokenCount"`
		ThoughtsTokenCount      int64 `json:"thoughtsTokenCount"`
	} `json:"usageMetadata"`
	Error *struct{} `json:"error"`
}

// geminiStream has no last event: it ends with the body, after a finish reason.
type geminiStream struct {
	*draft
	// reason is the finishReason, unless more of the reply came after it.
	reason string
}

func readGemini(body io.Reader, d *draft) error {
	s := geminiStream{draft: d}
	if _, err := readEvents(body, s.event); err != nil {
		return err
	}
	switch s.reason {
	case "":
		return cutShort()
	case "STOP":
	case "MAX_TOKENS", "CONTINUATION":
		d.finish = FinishLength
	case "SAFETY", "RECITATION", "LANGUAGE", "BLOCKLIST", "PROHIBITED_CONTENT", "SPII", "MODEL_ARMOR",
		"IMAGE_SAFETY", "IMAGE_PROHIBITED_CONTENT", "IMAGE_RECITATION":
		d.finish = FinishContentFilter
	default:
		return abortedByProvider(s.reason)
	}
	return nil
}

func (s *geminiStream) event(data []byte) error {
	chunk, err := decodeEvent[geminiChunk](data)
	switch feedback := chunk.PromptFeedback; {
	case err != nil:
		return err
	case chunk.Error != nil:
		return providerFailure(0, string(data))
	case feedback.BlockReason != "":
		message := "the provider blocked the request: " + feedback.BlockReason + " " + feedback.BlockReasonMessage
		return &failure{message: strings.TrimSpace(message), rejected: true}
	}
	if usage := chunk.UsageMetadata; usage.PromptTokenCount > 0 {
		s.usage = v1alpha1.Usage{
			InputTokens:       usage.PromptTokenCount,
			CachedInputTokens: usage.CachedContentTokenCount,
			OutputTokens:      usage.CandidatesTokenCount + usage.ThoughtsTokenCount,
			ReasoningTokens:   usage.ThoughtsTokenCount,
		}
	}
	if len(chunk.Candidates) > 0 {
		candidate, before := chunk.Candidates[0], s.progress()
		for _, part := range candidate.Content.Parts {
			s.part(part)
		}
		if candidate.FinishReason != "" || s.progress() > before {
			s.reason = candidate.FinishReason
		}
	}
	return s.checkSize()
}

func (s *geminiStream) part(part geminiPart) {
	switch call := part.FunctionCall; {
	case call != nil:
		b := s.call(call.ID, call.Name)
		b.fields.GivenID = call.ID != ""
		s.write(b, string(call.Args))
		s.appendField(&b.fields.Signature, part.ThoughtSignature)
		return
	case part.Thought:
		s.say(chat.PartReasoning, part.Text)
	default:
		s.say(chat.PartText, part.Text)
	}
	// The signature of a text comes with its first piece, or on an empty one after it.
	if s.prose != nil && s.prose.fields.Signature == "" {
		s.appendField(&s.prose.fields.Signature, part.ThoughtSignature)
	}
}
