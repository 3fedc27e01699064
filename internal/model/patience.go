package model

import (
	"errors"
	"math/rand/v2"
	"regexp"
	"strconv"
	"time"

	"github.com/offstage-dev/offstage/internal/retry"
)

const (
	// NoRetries is the RetryFor of a request that is tried once.
	NoRetries time.Duration = -1

	defaultPatience = 2 * time.Minute
	// longestPause leaves time for a try within each minute.
	longestPause = 55 * time.Second
	// firstPause and cooldown are multiples of RetryDelay. The first goes on where the default retries end.
	firstPause = 16
	cooldown   = 64
)

// blamesAccount matches refusals for a key or for credit that come with the status of a bad request or a rate limit.
var blamesAccount = regexp.MustCompile(`(?i)insufficient_quota|API_KEY_INVALID|billing_(hard_limit|not_active)|` +
	`credit balance is too low|reached your specified .{0,20}usage limits`)

// retriesFlag sets Options.Retries, and notes that it did.
type retriesFlag struct{ options *Options }

func (f retriesFlag) String() string {
	if f.options == nil {
		return ""
	}
	return strconv.Itoa(f.options.Retries)
}

func (f retriesFlag) Set(value string) (err error) {
	if f.options.Retries, err = strconv.Atoi(value); err != nil {
		return errors.New("must be a whole number")
	}
	f.options.OnlyRetries = true
	return nil
}

// Patience returns how long a run with nothing at stake goes on trying after transient failures.
func (c *Client) Patience() time.Duration {
	if c.options.OnlyRetries {
		return 0
	}
	return defaultPatience
}

// Cooldown returns how long a model that has failed should be passed over for its fallbacks.
func (c *Client) Cooldown() time.Duration { return min(cooldown*c.options.RetryDelay, longestPause) }

// Pause returns how long a run should wait after a failure, when it has waited some times before. It is drawn from
// a wide range, so that runs which failed together do not try again together.
func (c *Client) Pause(before int32, failure *Error) time.Duration {
	limit := min(c.options.MaxRetryDelay, longestPause)
	backoff := retry.Backoff(firstPause*c.options.RetryDelay, limit, int(before))
	// The range starts at what the provider asked for, unless that would leave less than a quarter of it.
	most := min(max(backoff, 2*min(failure.RetryAfter, limit)), limit)
	least := min(max(most/2, failure.RetryAfter), most*3/4)
	return least + rand.N(most-least+1)
}
