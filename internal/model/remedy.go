package model

import (
	"net/http"
	"slices"

	"github.com/offstage-dev/offstage/internal/chat"
)

var (
	// Claude ties a signature to all that came before it, which changes as the
	// memory window moves on or an Agent is edited. OpenAI ties its own to an account.
	staleReasoning = anyOfPatterns(
		`invalid .?signature|thought.signature|encrypted.content|thinking.{0,80}cannot be modified`)
	// A file may be corrupt, too large, gone from its URL, or new to a model that reads only text.
	badFile = anyOfPatterns(`image|\bfile|document|pdf|audio|video|media|multi-?modal|download`)
	// Servers of text-only models say so with any status.
	badImage = anyOfPatterns(`image|\bvision|multi-?modal|media`)
)

// withoutRefused leaves out the stored parts that a provider's refusal is about, which would otherwise fail
// every later turn of their thread. It reports false if there is nothing to leave out.
func withoutRefused(history []chat.Message, failed *failure) ([]chat.Message, bool) {
	words := failed.words()
	blamesImage := badImage.MatchString(words) && failed.tooLong == nil
	if blamesImage || failed.status == http.StatusRequestEntityTooLarge {
		if history, changed := withoutToolImages(history); changed {
			return history, true
		}
	}
	if !failed.rejected {
		return history, false
	}
	reasoning, files := staleReasoning.MatchString(words), badFile.MatchString(words)
	return editParts(history, func(position int, part *chat.Part) bool {
		isFile := part.Type == chat.PartFile && plainFile(*part).Type == chat.PartFile
		switch {
		case reasoning && part.Provider != nil:
			part.Provider = nil
		case files && isFile && position < len(history)-1:
			// The newest message keeps its files, so that their sender gets the error.
			*part = fileNote(*part)
		default:
			return false
		}
		return true
	})
}

// withoutToolImages leaves out the images that the model has seen before, or if there are none, the new ones.
func withoutToolImages(history []chat.Message) ([]chat.Message, bool) {
	before := func(end int) ([]chat.Message, bool) {
		return editParts(history, func(position int, part *chat.Part) bool {
			if position >= end || len(part.Images) == 0 {
				return false
			}
			*part = keepImages(*part, func(chat.Image) bool { return false })
			return true
		})
	}
	if edited, changed := before(lastReply(history)); changed {
		return edited, true
	}
	return before(len(history))
}

// editParts returns a copy of the history with each part edited, and whether any edit reported a change.
func editParts(history []chat.Message, edit func(position int, part *chat.Part) bool) ([]chat.Message, bool) {
	history, changed := slices.Clone(history), false
	for i := range history {
		history[i].Parts = slices.Clone(history[i].Parts)
		for j := range history[i].Parts {
			changed = edit(i, &history[i].Parts[j]) || changed
		}
	}
	return history, changed
}
