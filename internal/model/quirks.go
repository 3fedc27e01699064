package model

import "time"

const (
	maxQuirkyModels = 1024
	// quirkLife lets a server that has been upgraded be asked in the usual way again.
	quirkLife = time.Hour
)

// quirks are what a model's name does not give away, as behind a proxy, an ARN or a deployment's name.
// Each is learnt from a refusal, and remembered once a request with it has passed.
type quirks struct {
	needsResponses        bool
	cannotStream          bool
	strictRoles           bool
	plainNames            bool
	noCacheMarks          bool
	needsReasoningContent bool
}

// quirkKey has the namespace, so that one tenant's server teaches nothing about another's.
type quirkKey struct{ namespace, name, baseURL, region string }

func keyOf(e Endpoint) quirkKey {
	return quirkKey{e.Namespace, e.Spec.Name, string(e.Spec.BaseURL), e.Spec.Region}
}

var (
	wantsResponses = anyOfPatterns(
		`(use|only (supported|available) (in|on|with|via)) (the )?(/?v1/responses|responses api)`)
	wantsNoStream = anyOfPatterns(`in streaming mode|unsupported for streaming|n(o|')t support streaming`)
	wantsRoles    = anyOfPatterns(`unexpected role|roles must alternate|tool call id was .* length of 9`)
	wantsNames    = anyOfPatterns(
		`invalid sequence as part of tooluse|invalid.{0,30}(function|tool).name`,
		`(function|tool).{0,30}name.{0,80}(must|pattern|constraint|is invalid)`)
	wantsNoMarks   = anyOfPatterns(`prompt caching|cache_?(point|control)`)
	wantsReasoning = anyOfPatterns(`reasoning_content.{0,60}(must be|missing|required)|missing.{0,10}reasoning_content`)
)

// after returns the quirks with the one that a refusal shows, if it does.
func (q quirks) after(t *target, refusal string) quirks {
	switch completions := t.protocol == &completionsAPI; {
	case completions && t.provider != providerOpenRouter && t.spec.API == "" && wantsResponses.MatchString(refusal):
		q.needsResponses = true
	case t.provider == providerBedrock && wantsNoStream.MatchString(refusal):
		q.cannotStream = true
	case completions && t.spec.AlternateRoles == nil && wantsRoles.MatchString(refusal):
		q.strictRoles = true
	case completions && wantsReasoning.MatchString(refusal):
		q.needsReasoningContent = true
	case t.marksCache() && wantsNoMarks.MatchString(refusal):
		q.noCacheMarks = true
	case !t.needsPlainNames() && wantsNames.MatchString(refusal):
		q.plainNames = true
	}
	return q
}
