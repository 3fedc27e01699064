package model

import (
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/utils/ptr"

	"github.com/offstage-dev/offstage/internal/chat"
)

// cacheLookback is a little under the 20 blocks that Claude searches backwards from a mark.
const cacheLookback = 18

// cacheControl is the mark of Anthropic's API, which OpenRouter passes on.
type cacheControl struct {
	Type string `json:"type"`
}

var ephemeral = cacheControl{Type: "ephemeral"}

// marksCache reports whether requests get marks. Other models than Claude cache by themselves, or refuse marks.
func (t *target) marksCache() bool {
	// A mark in extraBody may have another lifetime, which cannot follow the default one.
	ownMark := t.spec.ExtraBody != nil && gjson.GetBytes(t.spec.ExtraBody.Raw, "cache_control").Exists()
	if !ptr.Deref(t.spec.PromptCache, true) || t.noCacheMarks || ownMark {
		return false
	}
	switch t.provider {
	case providerAnthropic, providerOpenRouter:
		return t.claude() > 0
	case providerBedrock:
		askedForARN := t.spec.PromptCache != nil && strings.HasPrefix(t.model, "arn:")
		return t.claude() >= claude37 || strings.Contains(t.model, "claude-3-5-haiku") || askedForARN
	}
	return false
}

// cacheMarks returns the positions of the messages that end in a mark. The last one is where the next request
// will find this one. If that is too far from where the request before ended, there is a mark there too.
func (t *target) cacheMarks(history []chat.Message) []int {
	if !t.marksCache() {
		return nil
	}
	marks := []int{len(history) - 1}
	reply, added := lastReply(history), 0
	for _, message := range history[reply:] {
		added += len(message.Parts)
	}
	if reply > 0 && added > cacheLookback {
		marks = append(marks, reply-1)
	}
	return marks
}
