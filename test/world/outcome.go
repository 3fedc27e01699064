package world

import (
	"encoding/json"
	"regexp"

	"github.com/onsi/ginkgo/v2"

	"github.com/offstage-dev/offstage/test/scripted"
)

var outcomeMessage = regexp.MustCompile(`^<background-task-outcome[^>]*>\n(.*)\n</background-task-outcome>$`)

// Outcome is the end of a task as the model is told it.
type Outcome struct {
	TaskID     string          `json:"taskId"`
	ToolName   string          `json:"toolName"`
	ToolCallID string          `json:"toolCallId"`
	Status     string          `json:"status"`
	Result     json.RawMessage `json:"result"`
	Error      string          `json:"error"`
	// Note stands in for what a stub leaves out.
	Note string `json:"note"`
}

// OutcomeIn returns the outcome that a message carries, or nil if it is another kind of message.
func OutcomeIn(message scripted.Message) (*Outcome, error) {
	match := outcomeMessage.FindStringSubmatch(message.Text)
	if message.Role != scripted.RoleUser || match == nil {
		return nil, nil
	}
	outcome := &Outcome{}
	if err := json.Unmarshal([]byte(match[1]), outcome); err != nil {
		return nil, err
	}
	return outcome, nil
}

// Outcomes returns every outcome in the request, oldest first.
func (s *Step) Outcomes() []Outcome {
	ginkgo.GinkgoHelper()
	var outcomes []Outcome
	for _, message := range s.Messages {
		if outcome := must(OutcomeIn(message)); outcome != nil {
			outcomes = append(outcomes, *outcome)
		}
	}
	return outcomes
}
