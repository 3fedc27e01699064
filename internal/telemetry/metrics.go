// Package telemetry holds the manager's metrics and traces.
// Neither carries a prompt, an argument, a result or a message.
package telemetry

import (
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

var (
	factory = promauto.With(metrics.Registry)
	// From a quick function to a job of hours.
	durations = []float64{.01, .05, .25, 1, 2.5, 10, 30, 60, 300, 900, 3600, 14400}

	callsEnded = counter("calls_total", "Calls of tools and subagents that have ended.",
		"namespace", "agent", "tool", "mode", "phase", "reason")
	queueWait = histogram("queue_wait_seconds", "Time from when a call could start an attempt until it did.",
		"namespace", "tool")
	attemptDuration = histogram("attempt_duration_seconds", "Time that attempts ran.",
		"namespace", "tool", "reason")
	runsEnded = counter("runs_total", "Runs that have ended.",
		"namespace", "agent", "phase", "reason")
	runDuration = histogram("run_duration_seconds", "Time from the start of a run to its end, waits included.",
		"namespace", "agent")
	modelDuration = histogram("model_step_duration_seconds", "Time that calls of models took, retries included.",
		"namespace", "agent", "model", "result")
	tokens = counter("model_tokens_total", "Tokens used. Cached and reasoning tokens are part of input and output.",
		"namespace", "agent", "model", "type")
	callbackTries = counter("callback_tries_total", "Tries to deliver a callback.",
		"namespace", "result")
	triggerFirings = counter("trigger_firings_total", "Runs that triggers started or skipped.",
		"namespace", "trigger", "result")

	// Leader is 1 on the replica that leads.
	Leader = gauge("leader", "1 on the replica that runs the controllers and pod tools.")
	// OpenStreams counts the event streams that this replica serves.
	OpenStreams = gauge("open_streams", "Event streams that this replica serves.")
)

func gauge(name, help string) prometheus.Gauge {
	return factory.NewGauge(prometheus.GaugeOpts{Name: "offstage_" + name, Help: help})
}

func counter(name, help string, labels ...string) *prometheus.CounterVec {
	return factory.NewCounterVec(prometheus.CounterOpts{Name: "offstage_" + name, Help: help}, labels)
}

func histogram(name, help string, labels ...string) *prometheus.HistogramVec {
	options := prometheus.HistogramOpts{Name: "offstage_" + name, Help: help, Buckets: durations}
	return factory.NewHistogramVec(options, labels)
}

// toolLabel keeps a task written by hand, which may name anything, from making a series for each name.
func toolLabel(call *store.Call) string {
	if call.Terms == nil {
		return ""
	}
	return call.Tool
}

// CallMoved records that a call has left a phase, which it had been in since a time.
func CallMoved(call *store.Call, from v1alpha1.Phase, since time.Time) {
	spent := max(call.PhaseAt.Sub(since).Seconds(), 0)
	switch {
	case call.Phase == v1alpha1.PhaseRunning:
		queueWait.WithLabelValues(call.Namespace, call.Tool).Observe(spent)
	case from == v1alpha1.PhaseRunning && call.Error != nil:
		attemptDuration.WithLabelValues(call.Namespace, call.Tool, call.Error.Reason).Observe(spent)
	case from == v1alpha1.PhaseRunning:
		attemptDuration.WithLabelValues(call.Namespace, call.Tool, call.Reason).Observe(spent)
	}
	if !call.Open() {
		mode, phase := strings.ToLower(string(call.Mode)), string(call.Phase)
		callsEnded.WithLabelValues(call.Namespace, call.Origin.Agent, toolLabel(call), mode, phase, call.Reason).Inc()
		logEnd("A call ended", &call.Lifecycle, "tool", call.Tool, "attempts", call.Attempt, "run", call.Origin.RunName)
	}
}

// RunEnded records a run that has reached a final phase.
func RunEnded(run *store.Run) {
	agent := run.Agent
	if run.Turns == 0 {
		agent = ""
	}
	runsEnded.WithLabelValues(run.Namespace, agent, string(run.Phase), run.Reason).Inc()
	runDuration.WithLabelValues(run.Namespace, agent).Observe(run.FinishedAt.Sub(run.CreatedAt).Seconds())
	endRunSpan(run)
	logEnd("A run ended", &run.Lifecycle, "agent", run.Agent, "turns", run.Turns)
}

// CallbackTried records a try whose result is delivered, failed or abandoned.
func CallbackTried(namespace, result string) { callbackTries.WithLabelValues(namespace, result).Inc() }

// TriggerFired records that a trigger has Started a run, or the reason why it skipped one.
func TriggerFired(namespace, trigger, result string) {
	triggerFirings.WithLabelValues(namespace, trigger, result).Inc()
}
