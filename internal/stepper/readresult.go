package stepper

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
)

const (
	readResultName   = "read_result"
	minReadLimit     = 512
	defaultReadBytes = 16 << 10
	// matchContext is how much is shown on either side of a match.
	matchContext = 120
	maxMatches   = 50
)

var readResult = newBuiltin(builtin{
	Tool: model.Tool{
		Name:        readResultName,
		Description: "Read or search a tool result that was cut. Offsets and lengths are in bytes.",
		InputSchema: json.RawMessage(`{"type":"object","required":["id"],"properties":{` +
			`"id":{"type":"string","description":"As given where the result was cut."},` +
			`"offset":{"type":"integer","minimum":0,"description":"Where to start."},` +
			`"length":{"type":"integer","minimum":1},` +
			`"search":{"type":"string","maxLength":256,"description":"Text to find, in any case."}}}`),
	},
	offered: func(run *store.Run, _ *catalog.Agent) bool { return run.ReadLimit > 0 },
	plan:    (*Stepper).planRead,
})

type readArgs struct {
	ID string `json:"id"`
	// The schema lets a whole number be written as 1.0 or 1e3.
	Offset float64 `json:"offset"`
	Length float64 `json:"length"`
	Search string  `json:"search"`
}

func (s *Stepper) planRead(run *store.Run, _ *catalog.Agent, raw json.RawMessage) ledger.Plan {
	var args readArgs
	if err := json.Unmarshal(raw, &args); err != nil {
		return refusal(v1alpha1.ReasonInvalidArguments, "The arguments cannot be read: %v", err)
	}
	s.readingResult.Lock()
	defer s.readingResult.Unlock()
	text, err := resultText(s.store.Work, run, args.ID)
	switch {
	case errors.Is(err, store.ErrNotFound):
		return refusal(v1alpha1.ReasonInvalidArguments, "This conversation has no result with the id %q.", args.ID)
	case err != nil:
		return refusal(v1alpha1.ReasonToolError, "The result cannot be read just now. Try again.")
	case args.Offset > float64(len(text)):
		return refusal(v1alpha1.ReasonInvalidArguments, "offset: the result has only %d bytes.", len(text))
	}
	limit := int(min(cmp.Or(args.Length, defaultReadBytes), float64(run.ReadLimit)))
	for {
		var answer json.RawMessage
		if args.Search == "" {
			answer = jsonvalue.Encode(page(text, int(args.Offset), limit))
		} else {
			answer = jsonvalue.Encode(search(text, args.Search, int(args.Offset), limit))
		}
		// With its heading and escapes, the answer must not be one that is cut in its turn.
		if len(answer) <= run.ReadLimit || limit < minReadLimit/8 {
			return ledger.Plan{Builtin: ledger.Returning(answer)}
		}
		limit = limit * run.ReadLimit / len(answer) * 19 / 20
	}
}

// resultText returns the whole text of a result on a run's thread, and of no other.
func resultText(db *store.Reader, run *store.Run, id string) (string, error) {
	position, index, inMessage := parseResultID(id)
	if !inMessage {
		call, err := db.Task(types.NamespacedName{Namespace: run.Namespace, Name: id})
		if err != nil {
			return "", err
		} else if call.Thread.ID != run.Thread.ID || call.Open() {
			return "", store.ErrNotFound
		}
		raw, err := db.Load(resultOf(call).Value)
		return jsonvalue.Text(raw) + call.Message, err
	}
	messages, err := db.MessagesBetween(run.Thread.ID, position, position+1, 1)
	if err != nil {
		return "", err
	} else if len(messages) == 0 || messages[0].Role != chat.RoleTool {
		return "", store.ErrNotFound
	}
	message := &messages[0]
	if result, isLarge := message.Large.Results[index]; isLarge {
		raw, err := db.Load(result.Value)
		return jsonvalue.Text(raw), err
	}
	message.Large.Results = nil
	if err := db.Fill(messages, false); err != nil || index >= len(message.Parts) {
		return "", cmp.Or(err, store.ErrNotFound)
	}
	return jsonvalue.Text(message.Parts[index].Result), nil
}

// span returns the bounds of the whole characters of a text that are nearest to two offsets.
func span(text string, from, to int) (int, int) {
	return chat.RuneStart(text, max(0, from)), chat.RuneStart(text, min(to, len(text)))
}

func page(text string, offset, length int) string {
	from, to := span(text, offset, offset+length)
	return fmt.Sprintf("Bytes %d to %d of %d:\n%s", from, to, len(text), text[from:to])
}

// search lists the matches from an offset on, each with the text around it, in about limit bytes.
func search(text, wanted string, offset, limit int) string {
	pattern := regexp.MustCompile("(?i)" + regexp.QuoteMeta(wanted))
	around := min(matchContext, limit/4)
	var found strings.Builder
	for count := 0; ; count++ {
		match := pattern.FindStringIndex(text[offset:])
		switch {
		case match == nil && count == 0:
			return fmt.Sprintf("No match from offset %d to the end, at %d.", offset, len(text))
		case match == nil:
			return found.String() + "No further match."
		case count == maxMatches || count > 0 && found.Len()+2*around+len(wanted) > limit:
			return found.String() + fmt.Sprintf("There are more: search again with offset %d.", offset+match[0])
		}
		from, to := span(text, offset+match[0]-around, offset+match[1]+around)
		fmt.Fprintf(&found, "At offset %d: %s\n\n", from, text[from:to])
		offset += match[1]
	}
}
