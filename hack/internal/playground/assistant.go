package playground

import (
	"context"
	"encoding/json"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/test/scripted"
)

const wordTime = 40 * time.Millisecond

var (
	researchPrompt = regexp.MustCompile(`(?i)\bresearch\s+([^.?!\n]+)`)
	researchResult = regexp.MustCompile(`\d+ sources on [^"\\\n]+`)
)

// assistant plays the quickstart's model. It answers each message since its own last one, as an
// outcome and a question can arrive together.
func assistant(_ context.Context, request scripted.Request) scripted.Reply {
	var (
		reply     scripted.Reply
		sentences []string
	)
	for _, message := range Unanswered(request.Messages) {
		result := researchResult.FindString(message.Text)
		prompt := researchPrompt.FindStringSubmatch(message.Text)
		isOutcome := strings.HasPrefix(message.Text, "<background-task-outcome")
		switch {
		case result != "" && (isOutcome || message.Role == scripted.RoleTool):
			sentences = append(sentences, "The research is done: it found "+result+".")
		case isOutcome:
			sentences = append(sentences, "The research ended without a result.")
		case message.Role == scripted.RoleTool:
			sentences = append(sentences, "I have started the research, and will tell you when it is done.")
		case message.Role != scripted.RoleUser:
		case prompt != nil && slices.Contains(request.ToolNames(), "research"):
			arguments, _ := json.Marshal(researchArgs{Topic: prompt[1]})
			reply = reply.AndCall("research", string(arguments))
		default:
			sentences = append(sentences, "I am here: a background task does not hold up our conversation.")
		}
	}
	return Speaking(reply, sentences)
}

// Speaking returns a reply that says some sentences word by word.
func Speaking(reply scripted.Reply, sentences []string) scripted.Reply {
	if len(sentences) > 0 {
		reply.Text = strings.SplitAfter(strings.Join(sentences, " "), " ")
	}
	return reply.Paced(wordTime)
}

// Unanswered returns the messages after the model's last one.
func Unanswered(messages []scripted.Message) []scripted.Message {
	for i, message := range slices.Backward(messages) {
		if message.Role == scripted.RoleAssistant {
			return messages[i+1:]
		}
	}
	return messages
}
