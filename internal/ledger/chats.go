package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/store"
)

// ChatTerms are what a client that keeps its own history says of a run. They go in an annotation, since a leader may
// admit the run from its object alone.
type ChatTerms struct {
	// MessageIDs has the client's id for each of the run's messages.
	MessageIDs []string `json:"messageIds"`
	// Regenerates says that the last message takes the place of the one with its id, and of all that came after.
	Regenerates bool `json:"regenerates,omitempty"`
}

// chatTermsOf returns the terms of a run of a chat, and none for any other.
func chatTermsOf(object *v1alpha1.AgentRun) (terms ChatTerms) {
	text := object.Annotations[v1alpha1.AnnotationChat]
	if text == "" || !fromGateway(object) || object.Spec.Memory == nil {
		return terms
	}
	if json.Unmarshal([]byte(text), &terms) != nil || len(terms.MessageIDs) == 0 {
		return ChatTerms{}
	}
	return terms
}

// AnswerID names all that a run says, for clients that show it as one message. It is the id of its first turn.
func AnswerID(run string) string { return run + "-1" }

// joinChat leaves a run only those of its messages that its thread does not have yet.
//
// Invariant: a client's id stands at most once among a thread's messages and those that its open runs have yet to
// store, except until a run that regenerates has begun. The service has looked for the last id among the former.
func (c *change) joinChat(run *store.Run, terms ChatTerms) error {
	last := terms.MessageIDs[len(terms.MessageIDs)-1]
	if !terms.Regenerates && c.holderOf(run.Thread.ID, last) != nil {
		message := fmt.Sprintf("messages: another run has the message %q already", last)
		return c.failRun(run, event.Error{Reason: v1alpha1.ReasonInvalidSpec, Message: message})
	}
	var known []string
	for _, id := range terms.MessageIDs[:len(terms.MessageIDs)-1] {
		if _, err := c.firstRunAt(run.Thread.ID, id); err == nil {
			known = append(known, id)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	if len(known) > 0 {
		messages, err := Input(c.Load, run)
		if err != nil {
			return err
		}
		isKnown := func(message chat.Message) bool { return slices.Contains(known, message.ID) }
		run.Input = c.Keep(run.ID, chat.Encode(slices.DeleteFunc(messages, isKnown)))
	}
	if terms.Regenerates {
		run.Replaces, run.ReusesCalls, run.Interrupts = last, true, true
		if err := c.discardRuns(run); err != nil {
			return err
		}
	}
	run.MessageIDs = terms.MessageIDs
	return nil
}

// checkInputIsNew returns a *Refusal if a retry of a chat's run would put a message on the thread a second time.
func (c *change) checkInputIsNew(failed *store.Run) error {
	if len(failed.MessageIDs) == 0 {
		return nil
	}
	messages, err := Input(c.Load, failed)
	if err != nil {
		return err
	}
	for _, message := range messages {
		if _, err := c.firstRunAt(failed.Thread.ID, message.ID); err == nil {
			return refuse("the thread already has the message of run %q: regenerate its answer", failed.RunID)
		} else if !errors.Is(err, store.ErrNotFound) {
			return err
		}
	}
	return nil
}

// holderOf returns the oldest open run that has yet to store a client's message. It must not be changed.
func (c *change) holderOf(thread, id string) (holder *store.Run) {
	for run := range c.PeekOpenRuns(thread) {
		holds := !run.Input.IsZero() && slices.Contains(run.MessageIDs, id)
		if holds && (holder == nil || run.Position < holder.Position) {
			holder = run
		}
	}
	return holder
}

// firstRunAt returns the position from which a thread's runs answer a client's message or later ones.
func (c *change) firstRunAt(thread, id string) (int64, error) {
	place, err := c.PlaceOf(thread, id)
	if holder := c.holderOf(thread, id); holder != nil && errors.Is(err, store.ErrNotFound) {
		return holder.Position, nil
	} else if err != nil {
		return 0, err
	}
	run, err := c.Run(place.Run)
	if errors.Is(err, store.ErrNotFound) {
		return place.Position, nil
	} else if err != nil {
		return 0, err
	}
	return run.Position, nil
}

// CancelRuns cancels runs of one conversation, oldest first, with their tasks. It is one change, so that none of
// them begins a turn for the tasks that another loses.
func (l *Ledger) CancelRuns(refs []store.Ref, message string) error {
	if len(refs) == 0 {
		return nil
	}
	return l.write(edit{refs[0].Conversation, func(c *change) error {
		for _, ref := range refs {
			run, err := c.Run(ref.ID)
			if err == nil {
				err = c.stopRun(run, v1alpha1.PhaseCancelled, v1alpha1.ReasonCancelled, message)
			}
			if err != nil && !errors.Is(err, store.ErrNotFound) {
				return err
			}
		}
		return nil
	}})
}
