package model

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/internal/chat"
)

const (
	effortNone    = "none"
	effortMinimal = "minimal"
	effortLow     = "low"

	minClaudeBudget = 1024
	// answerTokens is the room left for an answer after thinking.
	answerTokens = 8192
)

// budgetByEffort is for models that count their thinking in tokens only.
var budgetByEffort = map[string]int64{
	effortMinimal: 1024, effortLow: 2048, "medium": 8192, "high": 16384, "xhigh": 23552, "max": 23552,
}

// claudeVersion is ten times a Claude model's version, and 0 for any other model.
type claudeVersion int

const (
	claude35 claudeVersion = 35
	claude37 claudeVersion = 37
	claude4  claudeVersion = 40
	// From 4.6 a model takes a level of effort, and from 4.7 it hides its thinking unless asked.
	claude46 claudeVersion = 46
	claude47 claudeVersion = 47
)

var claudeName = regexp.MustCompile(`claude-(?:[a-z]+-)?(\d)(?:[-.](\d)(?:\D|$))?`)

func (t *target) claude() claudeVersion {
	if match := claudeName.FindStringSubmatch(t.model); match != nil {
		return claudeVersion(10*(match[1][0]-'0') + (cmp.Or(match[2], "0")[0] - '0'))
	}
	if strings.Contains(t.model, "claude") {
		return claude47
	}
	return 0
}

// hasEffort reports whether the model is asked to reason at some level.
func (t *target) hasEffort() bool {
	return t.reasoning.Effort != "" && t.reasoning.Effort != effortNone
}

// claudeFields are the same at Anthropic and on Bedrock.
type claudeFields struct {
	TopK     *int64 `json:"top_k,omitempty"`
	Thinking struct {
		Type         string `json:"type"`
		BudgetTokens int64  `json:"budget_tokens,omitempty"`
		Display      string `json:"display,omitempty"`
	} `json:"thinking,omitzero"`
	OutputConfig struct {
		Effort string `json:"effort"`
	} `json:"output_config,omitzero"`
}

func (t *target) claudeFields(request Request) claudeFields {
	fields := claudeFields{TopK: t.spec.TopK}
	switch budget := t.claudeBudget(); {
	case budget > 0:
		if mayThinkOnBudget(request) {
			fields.Thinking.Type, fields.Thinking.BudgetTokens = "enabled", budget
		}
	case t.reasoning.Effort == effortNone:
		fields.Thinking.Type = "disabled"
	case t.reasoning.Effort != "":
		fields.Thinking.Type = "adaptive"
		fields.OutputConfig.Effort = strings.Replace(t.reasoning.Effort, effortMinimal, effortLow, 1)
		if t.claude() >= claude47 {
			fields.Thinking.Display = "summarized"
		}
	}
	return fields
}

// claudeBudget is 0 unless the model thinks on a budget of tokens.
func (t *target) claudeBudget() int64 {
	budget := budgetByEffort[t.reasoning.Effort]
	if budget == 0 || t.claude() >= claude46 {
		return t.reasoning.BudgetTokens
	}
	if limit := t.spec.MaxOutputTokens; limit != nil {
		return max(min(budget, *limit/2), minClaudeBudget)
	}
	return budget
}

// mayThinkOnBudget is false where Claude refuses to: with a forced call, and
// in the midst of a run of calls that began without thinking.
func mayThinkOnBudget(request Request) bool {
	if request.ToolChoice == choiceRequired || request.forcedTool() != "" {
		return false
	}
	amidCalls := false
	for _, message := range slices.Backward(request.Messages) {
		switch {
		case message.Role == chat.RoleUser:
			return !amidCalls
		case hasPart(message, chat.PartReasoning):
			return true
		}
		amidCalls = true
	}
	return !amidCalls
}

// claudeMaxTokens gives the limit that Claude demands of every request.
func (t *target) claudeMaxTokens() int64 {
	if t.spec.MaxOutputTokens != nil {
		return *t.spec.MaxOutputTokens
	}
	switch version, needed := t.claude(), t.claudeBudget()+answerTokens; {
	case version >= claude37:
		return max(32000, needed)
	case version > 0 && version < claude35:
		return 4096
	default:
		return needed
	}
}

// checkClaudeSampling refuses the settings that the version in the model's name is known to refuse.
// A name without a version may stand for any, so nothing is refused for it.
func (t *target) checkClaudeSampling() error {
	temperature, topP := t.spec.Temperature, t.spec.TopP
	switch version := t.claude(); {
	case !claudeName.MatchString(t.model), version < claude4:
		return nil
	case temperature != nil && topP != nil && version < claude47:
		return fmt.Errorf("topP: %s takes either this or temperature", t.spec.Name)
	case version < claude47:
		return nil
	case temperature != nil && *temperature != 1:
		return fmt.Errorf("temperature: %s has no such setting", t.spec.Name)
	case topP != nil:
		return fmt.Errorf("topP: %s has no such setting", t.spec.Name)
	case t.reasoning.BudgetTokens > 0:
		return fmt.Errorf("reasoning.budgetTokens: %s takes only reasoning.effort", t.spec.Name)
	}
	return t.refuse(topK)
}

func (t *target) checkClaude() error {
	if err := t.checkClaudeSampling(); err != nil {
		return err
	}
	budget, temperature := t.claudeBudget(), t.spec.Temperature
	thinks := budget > 0 || t.hasEffort()
	switch {
	case budget > 0 && budget < minClaudeBudget:
		return fmt.Errorf("reasoning.budgetTokens: %s needs at least %d", t.spec.Name, minClaudeBudget)
	case budget >= t.claudeMaxTokens():
		return fmt.Errorf("maxOutputTokens: %s needs more than the %d tokens that it may think for", t.spec.Name, budget)
	case t.claude() == 0:
		// Other models behind Anthropic's API have their own rules for sampling.
	case temperature != nil && *temperature > 1:
		return fmt.Errorf("temperature: %s takes at most 1", t.spec.Name)
	case thinks && temperature != nil && *temperature != 1:
		return fmt.Errorf("temperature: %s takes none together with reasoning", t.spec.Name)
	case thinks && t.spec.TopK != nil:
		return fmt.Errorf("topK: %s takes none together with reasoning", t.spec.Name)
	}
	return nil
}

// claudeFinish reads a stop reason of Anthropic or Bedrock.
func claudeFinish(reason string) (FinishReason, error) {
	switch reason {
	case "":
		return "", cutShort()
	case "max_tokens", "model_context_window_exceeded":
		return FinishLength, nil
	case "refusal", "content_filtered", "guardrail_intervened":
		return FinishContentFilter, nil
	case "malformed_model_output", "malformed_tool_use":
		return "", abortedByProvider(reason)
	}
	return FinishStop, nil
}
