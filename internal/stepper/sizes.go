package stepper

import (
	"math"
	"strings"
	"time"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/store"
)

// Sizes are in bytes of text. What is not text counts as the text that costs about as many tokens.
const (
	// framingSize is for what a provider puts around a message, a part or a tool.
	framingSize = 12
	imageSize   = 4800
	// documentDivisor is for files such as PDFs, most of whose bytes are not text.
	documentDivisor = 16

	// Prose has about 4 bytes a token. Assuming fewer leaves room for code, numbers and other scripts.
	assumedBytesPerToken = 3.0
	// mostBytesPerToken is more than any real text has. A count that implies more is not of the whole request.
	mostBytesPerToken = 8.0
	// minSample is the size of a request below which its count says little about further text.
	minSample = 8 << 10

	maxAnswerReserve = 8192
	unlimited        = math.MaxInt32
	// guessLife is how long a limit holds that the provider did not state. It may have been a proxy's passing whim.
	guessLife = 24 * time.Hour
)

func partSize(part chat.Part) int {
	size := framingSize + len(part.Text) + len(part.Args) + len(part.Result) + len(part.Images)*imageSize
	switch {
	case part.Type == chat.PartToolCall, part.Type == chat.PartToolResult:
		return size + len(part.CallID) + len(part.Tool)
	case part.Type != chat.PartFile:
		return size
	case strings.HasPrefix(part.MediaType, "image/"), part.URL != "":
		return size + imageSize
	case strings.HasPrefix(part.MediaType, "text/"), strings.HasSuffix(part.MediaType, "json"):
		return size + len(part.Data)
	default:
		return size + len(part.Data)/documentDivisor
	}
}

func messageSize(message chat.Message) int {
	size := framingSize
	for _, part := range message.Parts {
		size += partSize(part)
	}
	return size
}

func toolSize(tool model.Tool) int {
	return 4*framingSize + len(tool.Name) + len(tool.Description) + len(tool.InputSchema)
}

// gauge converts between a request's size and a model's tokens. The latest request that the provider counted is
// its fixed point, so that only what has been added since is estimated.
type gauge struct{ store.ModelContext }

// bytesPerToken returns the rate for a request up to the counted size, and that for what goes beyond it.
func (g *gauge) bytesPerToken() (within, beyond float64) {
	if g.Tokens == 0 {
		return assumedBytesPerToken, assumedBytesPerToken
	}
	within = float64(g.Bytes) / float64(g.Tokens)
	if g.Bytes < minSample {
		return within, assumedBytesPerToken
	}
	return within, min(within, assumedBytesPerToken)
}

func (g *gauge) tokens(size int) int64 {
	within, beyond := g.bytesPerToken()
	return int64(float64(min(size, g.Bytes))/within + float64(max(0, size-g.Bytes))/beyond)
}

// capacity returns the size of the largest request that leaves room for the answer, with a twentieth to spare.
func (g *gauge) capacity(maxOutputTokens int64) int {
	if g.Limit == 0 {
		return unlimited
	}
	reserve := min(g.Limit/8, maxAnswerReserve)
	if maxOutputTokens > 0 {
		reserve = min(maxOutputTokens, g.Limit/2)
	}
	tokens := max(0, g.Limit-max(reserve, g.OutputTokens)) * 19 / 20
	within, beyond := g.bytesPerToken()
	return int(min(float64(min(tokens, g.Tokens))*within+float64(max(0, tokens-g.Tokens))*beyond, unlimited))
}

// count takes in the provider's count of a request.
func (g *gauge) count(size int, tokens int64) {
	if float64(tokens)*mostBytesPerToken >= float64(size) {
		g.Bytes, g.Tokens = size, tokens
	}
}

// refuse takes in that a request was too long.
func (g *gauge) refuse(size int, refusal *model.TooLong, now time.Time) {
	g.count(size, refusal.Tokens)
	if refusal.Limit == 0 {
		g.Limit, g.GuessedAt = max(1, g.tokens(size)*3/4), now
		return
	}
	g.Limit, g.OutputTokens, g.GuessedAt = refusal.Limit, refusal.OutputTokens, time.Time{}
	if least := g.Limit - g.OutputTokens; g.tokens(size) < least {
		g.count(size, least)
	}
}
