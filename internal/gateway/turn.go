package gateway

import (
	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/ledger"
)

// noteTurn adds an event to what the turn's finish chunk will repeat. For a reader who joined within the turn, it
// reads the start from the log, so that every reader gets the same chunk.
func (s *eventStream) noteTurn(id int64, e *event.Event) error {
	if !s.turn.Misses(e) {
		s.turn.Add(e)
		return nil
	}
	for cursor, more := int64(0), true; more && cursor < id; {
		segments, further, err := s.exchange.store.RunEvents(ledger.RunOfMessage(e.Message), cursor)
		if err != nil {
			return err
		}
		for _, segment := range segments {
			for earlierID, earlier := range segment.After(cursor) {
				if earlierID < id {
					s.turn.Add(earlier)
				}
			}
			cursor = segment.LastID
		}
		more = further
	}
	return nil
}
