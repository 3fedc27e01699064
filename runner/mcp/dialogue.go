package mcp

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"maps"
	"slices"
	"sync"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
)

// question is an elicitation: a form to fill in, or a page to visit.
type question struct {
	Message string `json:"message"`
	// Schema is decoded, so that it encodes the same way whatever the order of its keys.
	Schema any    `json:"requestedSchema,omitempty"`
	URL    string `json:"url,omitempty"`
}

func questionOf(params *sdk.ElicitParams) question {
	return question{Message: params.Message, Schema: params.RequestedSchema, URL: params.URL}
}

// digest ties an answer to the very question that was shown, so that a yes never passes for a yes to something else.
func (q question) digest() string {
	sum := sha256.Sum256(jsonvalue.Encode(q))
	return hex.EncodeToString(sum[:16])
}

// payload is what a suspension shows. It holds all that the next attempt needs, in whatever process that runs.
type payload struct {
	question
	// Problem says why the last answer was not taken.
	Problem string  `json:"problem,omitempty"`
	History history `json:"history,omitzero"`
}

type history struct {
	Answers []answer `json:"answers,omitempty"`
	// Round and RequestState come from a server that ended the call to ask.
	Round        map[string]question `json:"inputRequests,omitempty"`
	RequestState string              `json:"requestState,omitempty"`
	// OfTask says that the Round is that of a task, which alone may get its answers.
	OfTask bool `json:"ofTask,omitempty"`
}

type answer struct {
	Question string            `json:"question"`
	Result   *sdk.ElicitResult `json:"result"`
}

// dialogue is the questions and answers of one task, across its suspensions.
type dialogue struct {
	mu sync.Mutex
	history
	// unused holds the answers that this attempt has yet to replay.
	unused     []answer
	unanswered *question
	problem    string
	// visitRefused says that the latest answer was a no to visiting a page.
	visitRefused bool
}

func resumeDialogue(resume *runner.Resume) (*dialogue, error) {
	if resume == nil {
		return &dialogue{}, nil
	}
	var asked payload
	if err := json.Unmarshal(resume.Payload, &asked); err != nil {
		return nil, permanent(v1alpha1.ReasonToolError,
			"the task was suspended by something other than an MCP server's question")
	}
	d := &dialogue{history: asked.History}
	if result, err := asked.interpret(resume.Data); err != nil {
		d.unanswered, d.problem = &asked.question, err.Error()
	} else {
		d.Answers = append(d.Answers, answer{Question: asked.digest(), Result: result})
		d.visitRefused = asked.URL != "" && result.Action != actionAccept
	}
	d.unused = slices.Clone(d.Answers)
	return d, nil
}

// take removes and returns the first answer to q, if there is one.
func take(answers *[]answer, q question) *sdk.ElicitResult {
	digest := q.digest()
	i := slices.IndexFunc(*answers, func(a answer) bool { return a.Question == digest })
	if i < 0 {
		return nil
	}
	result := (*answers)[i].Result
	*answers = slices.Delete(*answers, i, i+1)
	return result
}

// replay returns the answer that an earlier suspension got to this question. Each serves once in an attempt.
func (d *dialogue) replay(params *sdk.ElicitParams) *sdk.ElicitResult {
	d.mu.Lock()
	defer d.mu.Unlock()
	return take(&d.unused, questionOf(params))
}

// open makes a question the one to suspend on, unless there is one already.
func (d *dialogue) open(params *sdk.ElicitParams) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.unanswered == nil {
		d.unanswered = new(questionOf(params))
	}
}

// startRound notes the questions that a server ended the call with. Its state stands in for earlier answers.
func (d *dialogue) startRound(requests sdk.InputRequestMap, state string) error {
	round := map[string]question{}
	for key, request := range requests {
		params, ok := request.(*sdk.ElicitParams)
		if !ok {
			return permanent(v1alpha1.ReasonToolError,
				"the MCP server asked for sampling or roots, which Offstage does not offer")
		}
		round[key] = questionOf(params)
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	d.history, d.unused = history{Round: round, RequestState: state}, nil
	return nil
}

// answerRound returns the answers to the round's questions, or the first question that has none.
func (h *history) answerRound() (sdk.InputResponseMap, *question) {
	responses, answers := sdk.InputResponseMap{}, slices.Clone(h.Answers)
	for _, key := range slices.Sorted(maps.Keys(h.Round)) {
		result := take(&answers, h.Round[key])
		if result == nil {
			return nil, new(h.Round[key])
		}
		responses[key] = result
	}
	return responses, nil
}

// responses returns what the next call brings back to a server that ended the last one to ask.
func (d *dialogue) responses() (sdk.InputResponseMap, string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	responses, _ := d.answerRound()
	return responses, d.RequestState
}

// suspension returns the outcome that asks the next question, if one waits.
func (d *dialogue) suspension() (runner.Outcome, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	next := d.unanswered
	if next == nil {
		if _, next = d.answerRound(); next == nil {
			return runner.Outcome{}, false
		}
	}
	asked := payload{question: *next, Problem: d.problem, History: d.history}
	return runner.Outcome{Value: jsonvalue.Encode(asked), Suspended: true}, true
}
