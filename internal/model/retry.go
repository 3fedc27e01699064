package model

import (
	"context"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v5"
)

// unexplainedRetries is how often a request is sent again whole after a refusal that names no cause known here.
// Proxies give 400 for their own troubles too, and a caller that believes one leaves content out for good.
const unexplainedRetries = 2

// pauses decides about the retries of one request.
type pauses struct {
	Options
	backoff              backoff.ExponentialBackOff
	retries, unexplained int
	began                time.Time
	retryFor             time.Duration
}

func (c *Client) newPauses(retryFor time.Duration) *pauses {
	return &pauses{Options: c.options, began: time.Now(), retryFor: retryFor, backoff: backoff.ExponentialBackOff{
		InitialInterval:     c.options.RetryDelay,
		MaxInterval:         c.options.MaxRetryDelay,
		Multiplier:          2,
		RandomizationFactor: 0.25,
	}}
}

// after returns the pause before the next try, or false if there is to be none.
func (p *pauses) after(failed *failure) (time.Duration, bool) {
	switch {
	case failed.unexplained && p.unexplained < min(unexplainedRetries, p.Retries):
		p.unexplained++
	case !failed.transient || p.retries == p.Retries:
		return 0, false
	default:
		p.retries++
	}
	if failed.retryAfter > p.MaxRetryDelay {
		failed.message += fmt.Sprintf(" (the provider asks for a wait of %s, which is over the limit of %s)",
			failed.retryAfter.Round(time.Second), p.MaxRetryDelay)
		failed.transient, failed.outage = false, failed.transient
		return 0, false
	}
	pause := max(failed.retryAfter, min(p.backoff.NextBackOff(), p.MaxRetryDelay))
	return pause, !failed.transient || p.retryFor == 0 || time.Since(p.began)+pause <= p.retryFor
}

func sleep(ctx context.Context, pause time.Duration) error {
	select {
	case <-time.After(pause):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

const amountPattern = `(\d{1,6}(?:\.\d+)?) ?` +
	`(ms|millisec(?:ond)?s?|s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?)`

var (
	amount     = regexp.MustCompile(amountPattern)
	askedPause = regexp.MustCompile(
		`(?:try again|retry|wait|resets?|available)(?: in| after| for)?:?(?: about| at least)? ` +
			`((?:` + amountPattern + `(?:,? (?:and )?)?)+)\b`)
	units = map[byte]time.Duration{'s': time.Second, 'm': time.Minute, 'h': time.Hour}
)

// waitInWords reads a message such as "try again in 1m30s" or "retry after 20 seconds". It returns 0 for any other.
func waitInWords(message string) (wait time.Duration) {
	asked := askedPause.FindStringSubmatch(strings.ToLower(message))
	if asked == nil {
		return 0
	}
	for _, part := range amount.FindAllStringSubmatch(asked[1], -1) {
		number, _ := strconv.ParseFloat(part[1], 64)
		unit := units[part[2][0]]
		if part[2] == "ms" || strings.HasPrefix(part[2], "milli") {
			unit = time.Millisecond
		}
		wait += time.Duration(number * float64(unit))
	}
	return wait
}
