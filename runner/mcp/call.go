package mcp

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

const (
	// From this version on, a call repeats some of its arguments as headers, as its tool's schema says.
	statelessProtocol = "2026-07-28"
	// callAgainDelay spaces the calls to a server that wants another but asks nothing.
	callAgainDelay = time.Second
)

var errSuspended = errors.New("the call was ended while it waits for the answer, and will be made again")

// Run calls the attempt's member on the Tool's server. It needs no earlier Sync.
//
// Invariant: a call is sent a second time only if the server cannot have acted on the first.
func (r *Runner) Run(ctx context.Context, attempt *runner.Attempt) (runner.Outcome, error) {
	spec := attempt.Tool.Spec.MCP
	if attempt.Member == "" || !includes(spec.Include, attempt.Member) {
		return runner.Outcome{}, permanent(v1alpha1.ReasonToolNotFound,
			"the Tool %q offers no MCP tool named %q", attempt.Tool.Name, attempt.Member)
	}
	target, err := endpoint.New(spec.URL, spec.Headers, attempt.Header, attempt.CABundle)
	if err != nil {
		return runner.Outcome{}, err
	}
	dialog, err := resumeDialogue(attempt.Resume)
	if err != nil {
		return runner.Outcome{}, err
	}
	if dialog.OfTask {
		// That task has failed, and this is a retry.
		dialog = &dialogue{}
	}
	// An answer may not fit, or the server may have asked several things at once.
	if outcome, waiting := dialog.suspension(); waiting {
		return outcome, nil
	}

	key := poolKey{tool: types.NamespacedName{Namespace: attempt.Tool.Namespace, Name: attempt.Tool.Name}}
	if spec.Session != v1alpha1.MCPSessionCall {
		key.thread, key.resource = attempt.ThreadID, attempt.Resource
	}
	if err := r.probe(ctx, key.tool, target); err != nil {
		return runner.Outcome{}, err
	}
	c := &call{attempt: attempt, target: target, dialog: dialog, done: make(chan struct{})}
	ctx, c.interrupt = context.WithCancelCause(ctx)
	defer c.interrupt(nil)

	outcome, err := c.runIn(ctx, &r.pool, key)
	// In both cases the tool has not run, so this is the same attempt.
	again := func() (runner.Outcome, error) {
		c = &call{attempt: attempt, target: target, dialog: dialog, interrupt: c.interrupt, done: make(chan struct{})}
		return c.runIn(ctx, &r.pool, key)
	}
	if c.undelivered {
		outcome, err = again()
	}
	if errors.Is(err, errNeedsOwnSession) {
		key.thread = ""
		outcome, err = again()
	}
	r.recheckAfter(key.tool, err)
	if errors.Is(err, errSuspended) {
		outcome, _ = dialog.suspension()
		return outcome, nil
	}
	return outcome, err
}

// call is one attempt on a session, which other calls may share.
type call struct {
	session   *session
	attempt   *runner.Attempt
	target    *endpoint.Endpoint
	dialog    *dialogue
	interrupt context.CancelCauseFunc
	// stateLost says that the model is to be told that the session is new.
	stateLost bool
	// undelivered says that the session was gone before the server took the call.
	undelivered bool
	// shared says that the session is a thread's, and asTask that the call asks for a task.
	shared, asTask bool

	// reporting is held to publish progress, and to close done, after which there is none.
	reporting sync.Mutex
	done      chan struct{}
}

// runIn makes the call in the session of a key. If that replaces a lost one, the outcome or the error says so.
func (c *call) runIn(ctx context.Context, sessions *pool, key poolKey) (outcome runner.Outcome, err error) {
	record := cmp.Or(c.attempt.Session, &runner.Session{})
	var held *entry
	c.shared = key.thread != ""
	held, c.stateLost = sessions.acquire(key, c.target, record.Former)
	defer func() { record.Name, record.IdleLimit = sessions.release(held), sessionIdleLimit }()
	if c.session, err = sessions.open(ctx, held, c.target); err != nil {
		return outcome, asNotReady(err)
	}
	defer c.session.join(c)()
	defer func() {
		c.reporting.Lock()
		defer c.reporting.Unlock()
		close(c.done)
	}()

	outcome, err = c.run(ctx)
	switch failure, failed := errors.AsType[*runner.Error](err); {
	case c.undelivered:
		sessions.replaceLost(held)
	case !c.stateLost:
	case failed && ctx.Err() == nil:
		noted := *failure
		noted.Message += "\n" + stateLostNote
		return outcome, &noted
	case err == nil && !outcome.Suspended && outcome.Job == nil:
		sessions.clearStateLost(held)
	}
	return outcome, err
}

func (c *call) run(ctx context.Context) (_ runner.Outcome, err error) {
	if c.session.isStateless() {
		_, err = c.session.listTools(ctx)
	} else {
		c.asTask, err = c.session.wantsTask(ctx, c.attempt.Member)
	}
	if err != nil {
		// In a thread's session, the cause may be that the server has forgotten it.
		c.undelivered = c.shared && c.session.ID() != "" && ctx.Err() == nil
		return runner.Outcome{}, asNotReady(err)
	}
	if c.asTask && c.shared {
		return runner.Outcome{}, errNeedsOwnSession
	}
	for {
		calling, x := newExchange(ctx, c.target, c)
		result, err := c.callTool(calling, x)
		if err != nil {
			return runner.Outcome{}, err
		}
		if job, err := c.startedTask(x.rawResult()); job != nil || err != nil {
			return runner.Outcome{Job: job}, err
		}
		if !result.NeedsInput() {
			return outcomeOf(c.target, result, x.rawResult(), c.stateLost)
		}
		if err := c.dialog.startRound(result.InputRequests, result.RequestState); err != nil {
			return runner.Outcome{}, err
		}
		if outcome, waiting := c.dialog.suspension(); waiting {
			return outcome, nil
		}
		select {
		case <-ctx.Done():
			return runner.Outcome{}, context.Cause(ctx)
		case <-time.After(callAgainDelay):
		}
	}
}

func (c *call) callTool(ctx context.Context, x *exchange) (result *sdk.CallToolResult, err error) {
	// The SDK panics on some malformed results, such as an input request that is null.
	defer func() {
		if recover() != nil {
			err = c.target.Errorf("no valid MCP answer from %s: the result is malformed", c.target)
		}
	}()
	params := &sdk.CallToolParams{
		Name:      c.attempt.Member,
		Arguments: c.attempt.Args,
		Meta:      sdk.Meta{MetaCall: c.attempt.Call},
	}
	params.SetProgressToken(c.progressToken())
	params.InputResponses, params.RequestState = c.dialog.responses()

	result, err = c.session.CallTool(ctx, params)
	if err == nil {
		return result, nil
	}
	if ctx.Err() != nil {
		c.session.awaitCancelSent(x)
	} else if !x.delivered.Load() {
		c.undelivered = true
	} else if visit := requiredVisit(err); visit != nil {
		if c.dialog.visitRefused {
			return nil, permanent(v1alpha1.ReasonDenied, "the MCP server needs a visit to its page first, which was declined")
		}
		c.dialog.open(visit)
		return nil, errSuspended
	}
	return nil, c.session.explain(ctx, err)
}

// requiredVisit returns the page that an error sends the user to before the call can be made, if it does.
func requiredVisit(err error) *sdk.ElicitParams {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	if !ok || refusal.Code != sdk.CodeURLElicitationRequired {
		return nil
	}
	var data struct {
		Elicitations []*sdk.ElicitParams `json:"elicitations"`
	}
	if json.Unmarshal(refusal.Data, &data) != nil || len(data.Elicitations) == 0 {
		return nil
	}
	return data.Elicitations[0]
}

type progress struct {
	Progress float64 `json:"progress"`
	Total    float64 `json:"total,omitempty"`
	Message  string  `json:"message,omitempty"`
}

func (c *call) progressToken() string { return fmt.Sprintf("%s/%d", c.attempt.Task, c.attempt.Attempt) }

func (c *call) report(notice progress) {
	c.reporting.Lock()
	defer c.reporting.Unlock()
	select {
	case <-c.done:
	default:
		c.attempt.Output(jsonvalue.Encode(notice))
	}
}

// ask serves a server that keeps the call open while it asks. Nothing open
// survives a restart, so a new question ends the call.
func (c *call) ask(params *sdk.ElicitParams) (*sdk.ElicitResult, error) {
	if result := c.dialog.replay(params); result != nil {
		return result, nil
	}
	c.dialog.open(params)
	c.interrupt(errSuspended)
	// The cancellation goes first. Any reply, even "cancel", would let the tool carry on without the answer.
	<-c.done
	return nil, errSuspended
}
