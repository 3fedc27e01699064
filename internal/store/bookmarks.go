package store

import (
	"slices"
	"time"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// Bookmark is what the steps of one agent remember of a thread, so that each shows the model what the one before
// did. It is erased with the thread. Its maps never change: a step replaces them.
type Bookmark struct {
	// Start is the position before which messages were dropped for their size. A run still sees those of its own
	// that are in the pinned range, which is its prompt.
	Start       int64 `json:"start,omitempty"`
	FirstPinned int64 `json:"firstPinned,omitempty"`
	LastPinned  int64 `json:"lastPinned,omitempty"`
	// Recent is the position before which other runs' messages were dropped, to keep to a number, Most.
	Recent int64 `json:"recent,omitempty"`
	Most   int   `json:"most,omitempty"`

	// Shortened holds, by id, how many bytes of a result are shown.
	Shortened map[string]int `json:"shortened,omitempty"`
	// ReadsResults says that the model has the tool read_result.
	ReadsResults bool `json:"readsResults,omitempty"`

	// Summary covers the messages before the position Summarized.
	Summary    string `json:"summary,omitempty"`
	Summarized int64  `json:"summarized,omitempty"`

	// Contexts holds what is known of each model's context.
	Contexts map[string]ModelContext `json:"contexts,omitempty"`
}

// ModelContext is what a provider has revealed of how much a model takes.
type ModelContext struct {
	// Limit is in tokens. OutputTokens is the part of it that the provider keeps for the answer, if it said so.
	Limit        int64 `json:"limit,omitempty"`
	OutputTokens int64 `json:"outputTokens,omitempty"`
	// GuessedAt is set if the provider did not state the Limit.
	GuessedAt time.Time `json:"guessedAt,omitzero"`
	// Tokens is the provider's count of the latest request, whose size was Bytes.
	Tokens int64 `json:"tokens,omitempty"`
	Bytes  int   `json:"bytes,omitempty"`
}

type savedBookmark struct {
	Bookmark
	run, thread string
}

func bookmarkID(run *Run) string { return run.Agent + "/" + run.Thread.ID }

// SaveBookmark writes the bookmark that a run's agent has on its thread.
func (tx *Tx) SaveBookmark(run *Run, b Bookmark) {
	state := []byte(jsonvalue.Encode(b))
	tx.own.add(saveBookmark, bookmarkID(run), run.Thread.ID, b.Start, b.FirstPinned, b.LastPinned, state)
	tx.own.bookmarks = append(tx.own.bookmarks, savedBookmark{b, run.ID, run.Thread.ID})
}

// bookmarksOn returns the stored bookmarks of a thread, and those that the change's commit writes so far.
func (tx *Tx) bookmarksOn(thread string) ([]Bookmark, error) {
	bookmarks, err := list(tx.conversation.store.Work, scanJSON[Bookmark],
		`SELECT state FROM bookmarks WHERE thread = $1`, thread)
	for _, saved := range slices.Concat(tx.earlier.bookmarks, tx.own.bookmarks) {
		if saved.thread == thread {
			bookmarks = append(bookmarks, saved.Bookmark)
		}
	}
	return bookmarks, err
}

// MessagesBetween returns the first of a thread's messages that are at a position or later, and before another.
// They are yet to be filled.
func (r *Reader) MessagesBetween(thread string, from, before int64, limit int) ([]Message, error) {
	return list(r, scanMessage, `SELECT `+messageColumns+` FROM messages
		WHERE thread = $1 AND position >= $2 AND position < $3 ORDER BY position LIMIT $4`, thread, from, before, limit)
}
