package model

import (
	"cmp"
	"net/http"
	"regexp"
	"strconv"
	"strings"
)

// TooLong is a refusal of a request for its size. A figure is 0 unless the provider stated it.
type TooLong struct {
	// Limit is the most tokens that the provider takes.
	Limit int64
	// Tokens is its count of the request. That includes the room asked for the answer only if it gave just the sum.
	Tokens int64
	// OutputTokens is the room asked for the answer, where that counts against Limit too.
	OutputTokens int64
}

// anyOfPatterns matches any of the patterns, in any case.
func anyOfPatterns(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile("(?i)" + strings.Join(patterns, "|"))
}

var (
	tooLongWords = anyOfPatterns(
		`context.(length|size|window|limit)`,
		`(prompt|input|request|payload|entity|conversation)( is| was|s are)?.too.(long|large|big)`,
		`input token count.*exceeds|prompt token count of|maximum (allowed )?(prompt|input|model) length`,
		`reduce the length of the messages|exceeded model token limit|range of input length`,
		"too many (input|total text) |`inputs` (tokens|must have less than)",
		`too many tokens: |input tokens exceed|input (length|token).{0,30}(exceeds|too long)|prompt exceeds max`,
		`payload size exceeds|string_above_max_length`,
	)
	// A rate limit also speaks of tokens, and passes with time. These say that one request alone is over it.
	overRateLimit = anyOfPatterns(`request too large`, `context_length_exceeded`)

	// In each of these, the first group that takes part in a match holds the figure.
	limitFigure = figure(
		`n_ctx\W+#`, `> # maximum`, `limit: \d+ \+ \d+ > #`, `# maximum context length`,
		`context (?:length|size|window)(?: is| of)?(?: only)? \(?#`, `(?:prompt|input|model) length (?:is|of) #`,
		`tokens allowed \(?#`, `limit(?: of| is|:)? #`, `must (?:be <=|have less than) #`, `should be \[1, #`,
		`max input tokens: #`,
	)
	tokensFigure = figure(
		`n_prompt_tokens\W+#`, `# (?:in the messages|in your prompt|of text input)`, `too long: # tokens`,
		`limit: # \+`, `(?:resulted in|contains(?: at least)?|request has|prompt has|passed|keep the first) #`,
		`token count(?: of|:)? \(?#`, `(?:input|request|prompt) \((?:length )?#`,
		`(?:current|input) length(?: is)? #`, `given: #`,
	)
	totalFigure  = figure(`requested(?: about|:)? #`)
	outputFigure = figure(
		`# (?:in|for) the (?:completion|output)`, `\d \+ # >`, "# `max_new_tokens`", `requested # output tokens`,
		`tokens' is too large: #`,
	)
)

// figure compiles patterns in which # stands for a number.
func figure(patterns ...string) *regexp.Regexp {
	return anyOfPatterns(strings.ReplaceAll(strings.Join(patterns, "|"), "#", `(\d{1,3}(?:,\d{3})+\b|\d+)`))
}

func find(figure *regexp.Regexp, text string) int64 {
	groups := figure.FindStringSubmatch(text)
	if groups == nil {
		return 0
	}
	number, _ := strconv.ParseInt(strings.ReplaceAll(cmp.Or(groups[1:]...), ",", ""), 10, 64)
	return number
}

// tooLong returns nil unless an error is a refusal for size. The text is its message, codes and counts.
func tooLong(status int, text string) *TooLong {
	switch {
	case status == http.StatusTooManyRequests && !overRateLimit.MatchString(text):
		return nil
	case status != http.StatusRequestEntityTooLarge && !tooLongWords.MatchString(text):
		return nil
	case !countsTokens.MatchString(text):
		// Any figures are of bytes or characters.
		return &TooLong{}
	}
	return &TooLong{
		Limit:        find(limitFigure, text),
		Tokens:       cmp.Or(find(tokensFigure, text), find(totalFigure, text)),
		OutputTokens: find(outputFigure, text),
	}
}

var countsTokens = anyOfPatterns(`token|context|(input|prompt|model) length`)
