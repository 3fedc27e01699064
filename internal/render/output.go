package render

import (
	"fmt"

	"github.com/offstage-dev/offstage/internal/event"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
)

// OutputText returns what a TaskOutput or CallOutput adds to the lines of its call. That is nothing for most events
// of a subagent.
func OutputText(output *event.Event, load ledger.Loader) (string, error) {
	inner := output.Inner
	if inner == nil {
		value, err := load(output.Value)
		text := jsonvalue.Text(value)
		if text == "" || text[len(text)-1] != '\n' {
			text += "\n"
		}
		return text, err
	}
	switch inner.Type {
	case event.TextDelta:
		return inner.Text, nil
	case event.TextEnded:
		return "\n", nil
	case event.CallMade:
		return fmt.Sprintf("[calling %s]\n", inner.Call.Tool), nil
	case event.CallOutput:
		return OutputText(inner, load)
	case event.CallFailed:
		return fmt.Sprintf("[%s failed: %s]\n", inner.Call.Tool, inner.Error.Message), nil
	case event.StepRetracted:
		return "\n[the model's reply broke off]\n", nil
	}
	return "", nil
}
