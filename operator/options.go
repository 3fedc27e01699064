package operator

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	standardwebhooks "github.com/standard-webhooks/standard-webhooks/libraries/go"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/commalist"
	"github.com/offstage-dev/offstage/internal/dispatch"
	"github.com/offstage-dev/offstage/internal/gateway"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/policy"
	"github.com/offstage-dev/offstage/internal/stepper"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/runner/pod"
)

// mostRetries is the bound that the API puts on maxRetries.
const mostRetries = 100

const databaseUsage = "Path of a SQLite file that outlives the manager, or a postgres:// URL. Default: $OFFSTAGE_DATABASE, or else offstage.db."

// databaseLocation applies the default late, so that a URL with its password is not printed by --help.
func databaseLocation(flag string) string {
	return strings.TrimSpace(cmp.Or(flag, os.Getenv("OFFSTAGE_DATABASE"), "offstage.db"))
}

type options struct {
	database, healthAddress, metricsAddress, pprofAddress string
	replicaAddress                                        string
	namespaces                                            []string
	allowLoopback                                         bool
	maxObjectDelay                                        time.Duration
	drainTimeout, retryDelay, taskEventLife               time.Duration
	defaultRetries, maxRetries                            int
	stepConcurrency                                       int
	backpressure                                          stepper.Backpressure

	onComplete, onFailed, onSuspended []v1alpha1.Callback
	onCancelled                       []v1alpha1.Callback
	signingSecretFile                 string

	policy    policy.Manager
	limits    dispatch.Limits
	retention ledger.Retention
	gateway   gateway.Options
	model     model.Options
	pod       pod.Options
	tls       tlsOptions
}

// BindFlags sets the defaults and adds the manager's flags. Call it before Run.
func (o *Operator) BindFlags(flags *flag.FlagSet) {
	s := &o.options
	flags.StringVar(&s.database, "database", "", databaseUsage)
	flags.StringVar(&s.replicaAddress, "replica-address", "", "The IP at which other replicas reach this one, to forward the traffic of pod tools.")
	flags.Func("namespaces", "Comma-separated namespaces to serve. Default: all.", func(list string) error {
		s.namespaces = append(s.namespaces, commalist.Split(list)...)
		return nil
	})
	flags.StringVar(&s.healthAddress, "health-probe-bind-address", ":8081", "Address of /healthz and /readyz.")
	flags.StringVar(&s.metricsAddress, "metrics-bind-address", "0", "Address of /metrics. 0 turns it off.")
	flags.StringVar(&s.pprofAddress, "pprof-bind-address", "0", "Address of /debug/pprof, which has no authentication. 0 turns it off.")
	flags.BoolVar(&s.allowLoopback, "allow-loopback-urls", false, "Let URLs from manifests reach the manager's own host. For local development.")
	flags.DurationVar(&s.drainTimeout, "drain-timeout", 10*time.Minute,
		"How long attempts and steps under way may take after SIGTERM.")

	flags.BoolVar(&s.policy.Enabled, "background-tasks", true, "Let tools run in the background. If false, every call runs in the foreground.")
	flags.DurationVar(&s.policy.DefaultTimeout, "default-timeout", 5*time.Minute, "Timeout of an attempt, unless a manifest sets one. 0 means none.")
	flags.IntVar(&s.defaultRetries, "default-retries", 0, "Further attempts after a failure, unless a manifest sets them.")
	flags.DurationVar(&s.retryDelay, "retry-delay", time.Second, "Delay before a first retry. It doubles for each further one, up to 30s.")
	flags.DurationVar(&s.policy.MaxTimeout, "max-override-timeout", time.Hour, "The longest timeout that a model may ask for.")
	flags.IntVar(&s.maxRetries, "max-override-retries", 3, "The most retries that a model may ask for, of an idempotent tool.")

	bindSharedLimits(flags, &s.limits)
	flags.IntVar(&s.limits.PerAgent, "per-agent-concurrency", 5, "Background tasks of one agent that may run at once.")
	flags.IntVar(&s.limits.Queued, "max-queued-tasks", 20_000, "Tasks of one agent that may wait for a slot. A further one fails at once.")
	flags.IntVar(&s.stepConcurrency, "model-concurrency", 4096, "Model calls that one replica may have under way at once.")
	s.backpressure = stepper.Queue
	flags.Var(&s.backpressure, "backpressure", "What becomes of a background call with no free slot: queue, reject or fallback-sync.")

	flags.DurationVar(&s.maxObjectDelay, "max-object-delay", time.Minute,
		"The upper bound on an Agent's objectDelay. Work with no object escapes quotas and admission rules; 0 allows none.")
	flags.DurationVar(&s.retention.Completed, "completed-ttl", time.Hour, "How long completed runs and tasks that Offstage created stay.")
	flags.DurationVar(&s.retention.Other, "failed-ttl", 24*time.Hour, "How long failed and cancelled runs and tasks that Offstage created stay.")
	flags.DurationVar(&s.taskEventLife, "task-stream-retention", time.Hour, "How far back a client can resume the task stream.")

	flags.Func("on-task-complete", "URL of a callback for every task that completes. May be repeated.", addURL(&s.onComplete))
	flags.Func("on-task-failed", "URL of a callback for every task that fails. May be repeated.", addURL(&s.onFailed))
	flags.Func("on-task-suspended", "URL of a callback for every suspension. May be repeated.", addURL(&s.onSuspended))
	flags.Func("on-task-cancelled", "URL of a callback for every cancelled task. May be repeated.", addURL(&s.onCancelled))
	flags.StringVar(&s.signingSecretFile, "callback-signing-secret-file", "", "File with the key that signs the callbacks of the --on-task flags.")

	s.gateway.BindFlags(flags)
	s.model.BindFlags(flags)
	s.pod.BindFlags(flags)
	s.tls.bindFlags(flags)
}

func addURL(callbacks *[]v1alpha1.Callback) func(string) error {
	return func(text string) error {
		if parsed, err := url.Parse(text); err != nil || parsed.Host == "" || parsed.Scheme != "http" && parsed.Scheme != "https" {
			return errors.New("must be an absolute http or https URL")
		}
		*callbacks = append(*callbacks, v1alpha1.Callback{URL: v1alpha1.URL(text)})
		return nil
	}
}

// signer reads the file each time, so that a mounted Secret can be rotated.
func (s *options) signer() (*standardwebhooks.Webhook, error) {
	if s.signingSecretFile == "" {
		return nil, nil
	}
	secret, err := os.ReadFile(s.signingSecretFile)
	if err != nil {
		return nil, err
	}
	return catalog.NewSigner(strings.TrimSpace(string(secret)))
}

// complete checks the flags, and derives what follows from them.
func (s *options) complete() error {
	var errs []error
	require := func(holds bool, name, rule string) {
		if !holds {
			errs = append(errs, fmt.Errorf("--%s: must be %s", name, rule))
		}
	}
	s.database = databaseLocation(s.database)
	require(store.IsPostgres(s.database) || !strings.Contains(s.database, "://") && !strings.Contains(s.database, "host="), "database", "a path or a postgres:// URL")
	require(s.limits.Queued > 0, "max-queued-tasks", "at least 1")
	require(s.limits.PerAgent > 0, "per-agent-concurrency", "at least 1")
	require(s.stepConcurrency > 0, "model-concurrency", "at least 1")
	require(0 <= s.defaultRetries && s.defaultRetries <= mostRetries, "default-retries", "from 0 to 100")
	require(0 <= s.maxRetries && s.maxRetries <= mostRetries, "max-override-retries", "from 0 to 100")
	require(s.policy.DefaultTimeout >= 0, "default-timeout", "0 or more")
	require(s.policy.MaxTimeout > 0, "max-override-timeout", "more than 0")
	require(0 <= s.retryDelay && s.retryDelay <= time.Hour, "retry-delay", "from 0 to 1h")
	require(s.maxObjectDelay >= 0, "max-object-delay", "0 or more")
	require(s.retention.Completed >= 0, "completed-ttl", "0 or more")
	require(s.retention.Other >= 0, "failed-ttl", "0 or more")
	require(s.taskEventLife > 0, "task-stream-retention", "more than 0")
	require(s.gateway.Heartbeat > 0, "gateway-heartbeat", "more than 0")
	require(s.gateway.RecheckInterval > 0, "gateway-recheck-interval", "more than 0")
	require(s.gateway.WriteTimeout > 0, "gateway-write-timeout", "more than 0")
	if _, err := s.signer(); err != nil {
		errs = append(errs, fmt.Errorf("--callback-signing-secret-file: %w", err))
	}
	completeSharedLimits(&s.limits)
	s.gateway.Namespaces = s.namespaces
	s.policy.DefaultRetries, s.policy.MaxRetries = int32(s.defaultRetries), int32(s.maxRetries)
	return errors.Join(errs...)
}
