package model

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"net/http"
	"time"

	"k8s.io/apimachinery/pkg/util/cache"

	"github.com/offstage-dev/offstage/internal/commalist"
	"github.com/offstage-dev/offstage/internal/netguard"
)

const (
	defaultRetries       = 4
	defaultRetryDelay    = 500 * time.Millisecond
	defaultMaxRetryDelay = time.Minute
	defaultSilenceLimit  = 5 * time.Minute

	// drainLimit is how long a server has to close a stream after its last
	// event. Waiting for that keeps the connection for the next step.
	drainLimit = 50 * time.Millisecond
)

// Options configure a Client. A duration that is zero takes its default.
type Options struct {
	// Retries is how many more tries follow a failure that may pass.
	Retries int
	// OnlyRetries says that a run with nothing at stake fails after those, and does not go on for two minutes.
	OnlyRetries bool
	// RetryDelay is the first pause, which then doubles.
	RetryDelay time.Duration
	// MaxRetryDelay is the longest pause. A provider that asks for more fails the step.
	MaxRetryDelay time.Duration
	// SilenceLimit is how long a provider may send nothing.
	SilenceLimit time.Duration
	// CredentialNamespaces may use the manager's own credentials. "*" stands for all.
	CredentialNamespaces []string
}

// BindFlags sets the defaults and adds a flag for each option.
func (o *Options) BindFlags(flags *flag.FlagSet) {
	o.Retries = defaultRetries
	flags.Var(retriesFlag{o}, "model-retries",
		"How often a model call is repeated at once after a temporary failure. If this is given, a run that has "+
			"started no task then fails. Otherwise it keeps trying for two minutes.")
	flags.DurationVar(&o.RetryDelay, "model-retry-delay", defaultRetryDelay,
		"The pause before a model call is first repeated. It doubles each time.")
	flags.DurationVar(&o.MaxRetryDelay, "model-max-retry-delay", defaultMaxRetryDelay,
		"The longest pause before a model call is repeated. A longer Retry-After fails a run that has started no task.")
	flags.DurationVar(&o.SilenceLimit, "model-silence-limit", defaultSilenceLimit,
		"How long a model's provider may send nothing before the try fails.")
	flags.Func("model-credential-namespaces",
		"Comma-separated namespaces whose agents may use the manager's own model credentials, or * for all.",
		func(list string) error {
			o.CredentialNamespaces = append(o.CredentialNamespaces, commalist.Split(list)...)
			return nil
		})
}

// Client calls models. It is safe for concurrent use.
type Client struct {
	http    *http.Client
	options Options
	cloud   cloudIdentity
	quirks  *cache.LRUExpireCache
}

// NewClient returns a Client that reaches every provider through httpClient.
func NewClient(httpClient *http.Client, o Options) *Client {
	o.Retries = max(o.Retries, 0)
	o.RetryDelay = positiveOr(o.RetryDelay, defaultRetryDelay)
	o.MaxRetryDelay = positiveOr(o.MaxRetryDelay, defaultMaxRetryDelay)
	o.SilenceLimit = positiveOr(o.SilenceLimit, defaultSilenceLimit)
	return &Client{
		http: netguard.FollowWithinOrigin(httpClient), options: o,
		cloud: newCloudIdentity(), quirks: cache.NewLRUExpireCache(maxQuirkyModels),
	}
}

func positiveOr(d, fallback time.Duration) time.Duration {
	if d > 0 {
		return d
	}
	return fallback
}

// ask gets one reply. A refusal that has a remedy is followed at once by a request with it, which costs no retry.
// There are only so many remedies, and each applies once. Those that change the messages stay in request.
func (c *Client) ask(ctx context.Context, endpoint Endpoint, request *Request, listener Listener) (*Reply, error) {
	ctx = netguard.WithCABundle(ctx, endpoint.CABundle)
	remembered, _ := c.quirks.Get(keyOf(endpoint))
	known, _ := remembered.(quirks)
	call, err := c.prepare(endpoint, *request, known)
	if err != nil {
		_, noKey := errors.AsType[credentialError](err)
		return nil, &Error{Message: err.Error(), Outage: noKey}
	}
	pauses := c.newPauses(request.RetryFor)
	for {
		listener.Begin()
		began, draft := time.Now(), newDraft(call.target.spec.Name, call.realNames, listener)
		reply, err := c.try(ctx, call, draft)
		observe(endpoint, request, call, began, draft, reply, err)
		learnt := call.target.quirks
		if err == nil {
			if learnt != known {
				c.quirks.Add(keyOf(endpoint), learnt, quirkLife)
			}
			return reply, nil
		}
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}

		failed := asFailure(err)
		learnt = learnt.after(call.target, failed.message)
		remedied := learnt != call.target.quirks
		if !remedied {
			request.Messages, remedied = withoutRefused(request.Messages, failed)
		}
		if !remedied {
			if pause, again := pauses.after(failed); again {
				request.report(failed.public(call.secrets), pause)
				if err := sleep(ctx, pause); err != nil {
					return nil, err
				}
				continue
			}
		}
		if !remedied && failed.unexplained {
			// Servers of text-only models have many words for an image.
			request.Messages, remedied = withoutToolImages(request.Messages)
		}
		refusal := failed.public(call.secrets)
		request.report(refusal, 0)
		if !remedied {
			return nil, refusal
		}
		if call, err = c.prepare(endpoint, *request, learnt); err != nil {
			return nil, &Error{Message: fmt.Sprintf("%s (%v)", refusal.Message, err), StatusCode: refusal.StatusCode}
		}
	}
}

func (r *Request) report(failure *Error, pause time.Duration) {
	if r.OnFailure != nil {
		r.OnFailure(failure, pause)
	}
}

// call is a step's request, encoded once for all its tries.
type call struct {
	target    *target
	url       string
	header    http.Header
	body      []byte
	authorize authorizer
	// secrets are kept out of errors, since servers echo what they were sent.
	secrets []string
	// realNames holds the tools that the provider knows by another name.
	realNames map[string]string
}

// credentialError says that there is no usable key, as while one is being replaced.
type credentialError struct{ error }

func (c *Client) prepare(endpoint Endpoint, request Request, q quirks) (*call, error) {
	target, err := newTarget(endpoint.Spec, request.Settings, q)
	if err != nil {
		return nil, err
	}
	authorize, err := c.authorizer(endpoint, target)
	if err != nil {
		return nil, credentialError{err}
	}
	var realNames map[string]string
	if target.needsPlainNames() {
		request, realNames = request.withPlainNames()
	}
	body, err := target.encode(request)
	if err != nil {
		return nil, err
	}
	header := http.Header{"Content-Type": {"application/json"}, "User-Agent": {"offstage"}}
	maps.Copy(header, target.protocol.header)
	var secrets []string
	for name, values := range endpoint.Header {
		header[http.CanonicalHeaderKey(name)] = values
		secrets = append(secrets, values...)
	}
	return &call{
		target: target, url: target.url(), header: header, body: body,
		authorize: authorize, secrets: secrets, realNames: realNames,
	}, nil
}

var errSilent = errors.New("silent for too long")

func (c *Client) try(ctx context.Context, call *call, draft *draft) (*Reply, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	silence := time.AfterFunc(c.options.SilenceLimit, func() { cancel(errSilent) })
	defer silence.Stop()

	reply, err := c.exchange(ctx, call, draft, silence)
	if err != nil && errors.Is(context.Cause(ctx), errSilent) {
		return nil, transientf("the provider sent nothing for %s", c.options.SilenceLimit)
	}
	return reply, err
}

func (c *Client) exchange(ctx context.Context, call *call, draft *draft, silence *time.Timer) (*Reply, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, call.url, bytes.NewReader(call.body))
	if err != nil {
		return nil, err
	}
	request.Header = call.header.Clone()
	secrets, err := call.authorize(request, call.body)
	if err != nil {
		return nil, err
	}
	call.secrets = append(call.secrets, secrets...)

	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	defer func() { _ = response.Body.Close() }()
	if err := checkResponse(response); err != nil {
		return nil, err
	}

	if err := call.target.protocol.read(watchedReader{response.Body, silence, c.options.SilenceLimit}, draft); err != nil {
		return nil, err
	}
	reply, err := draft.reply()
	if err == nil {
		silence.Reset(drainLimit)
		_, _ = io.Copy(io.Discard, response.Body)
	}
	return reply, err
}

// watchedReader runs a timer while it waits for the provider, and not while a Listener is busy.
type watchedReader struct {
	reader io.Reader
	timer  *time.Timer
	limit  time.Duration
}

func (w watchedReader) Read(p []byte) (int, error) {
	w.timer.Reset(w.limit)
	defer w.timer.Stop()
	return w.reader.Read(p)
}
