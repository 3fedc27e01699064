package bench_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/wire"
)

// BenchmarkWidth times each feature, one at a time.
func BenchmarkWidth(b *testing.B) {
	for name, p := range map[string]plot{
		"foreground": {Tool: "quick", Calls: 1},
		"mcp":        {Tool: "remote", Calls: 1},
		"subagent":   {Tool: "agent-narrow", Calls: 1, Args: work{Prompt: plot{Deltas: 50}.String()}},
	} {
		b.Run(name, func(b *testing.B) {
			r := newRig(b)
			r.measure(50, 1, func() error { return r.play(p, client.RunRequest{}) })
		})
	}
	b.Run("callback", func(b *testing.B) {
		r := newRig(b)
		r.measure(50, 1, func() error {
			err := r.play(plot{Tool: "hooked", Calls: 1}, client.RunRequest{})
			if err == nil {
				<-r.hooks
			}
			return err
		})
	})
	b.Run("kubectl-run", func(b *testing.B) {
		r, count := newRig(b), 0
		r.measure(10, 1, func() error {
			count++
			r.kubectl(fmt.Sprintf(`{apiVersion: offstage.dev/v1alpha1, kind: AgentRun, metadata: {name: run-%d}, spec: {agent: main, prompt: %q}}`,
				count, plot{Tool: "work", Calls: 1}), "create", "--validate=false", "-f", "-")
			r.kubectl("", "wait", "--for=condition=Completed", fmt.Sprint("agentrun/run-", count))
			return nil
		})
	})
	for _, via := range []string{"go", "kubectl"} {
		b.Run("resume-"+via, func(b *testing.B) { benchmarkRequest(b, via, work{Suspend: true}) })
		b.Run("cancel-"+via, func(b *testing.B) { benchmarkRequest(b, via, work{Hang: true}) })
	}
	b.Run("reads", benchmarkReads)
}

// benchmarkRequest times a resume or a cancel, from the request until the task's outcome is on a stream.
func benchmarkRequest(b *testing.B, via string, args work) {
	if via == "kubectl" && args.Hang && objectDelay > 0 {
		b.Skip("with OBJECT_DELAY a task that has just started has no object to annotate")
	}
	r := newRig(b)
	ready, outcome, annotation := wire.ChunkTaskSuspended, wire.ChunkTaskCompleted, "offstage.dev/resume=true"
	if args.Hang {
		ready, outcome, annotation = wire.ChunkTaskRunning, wire.ChunkTaskCancelled, "offstage.dev/cancel=true"
	}
	measure(b, r.process(), 20, 1, func() (time.Duration, error) {
		run, err := r.start(plot{Tool: "work", Calls: 1, Args: args}, client.RunRequest{})
		if err != nil {
			return 0, err
		}
		task, err := until(run, ready)
		watch, watchErr := r.StreamTasks(r.Context(), client.TaskScope{Task: task.TaskID}, "")
		if err := errors.Join(err, watchErr); err != nil {
			return 0, err
		}
		if via == "kubectl" && objectDelay > 0 {
			r.kubectl("", "wait", "--for=create", "bgt/"+task.TaskID)
		}
		return timed(func() (err error) {
			switch {
			case via == "kubectl":
				r.kubectl("", "annotate", "bgt", task.TaskID, annotation)
			case args.Hang:
				_, err = r.CancelTask(r.Context(), task.TaskID)
			default:
				_, err = r.ResumeTask(r.Context(), task.TaskID, wire.Resume{})
			}
			if err == nil {
				_, err = until(watch, outcome)
			}
			return err
		})()
	})
}

func benchmarkReads(b *testing.B) {
	r := newRig(b)
	repeat(b, 10, 2, timed(func() error { return r.play(plot{Tool: "work", Calls: 100}, client.RunRequest{}) }))
	r.check(r.play(plot{Deltas: 20_000}, client.RunRequest{RunID: "long"}))
	for name, path := range map[string]string{
		"list-1000-tasks": "/background-tasks", "page-of-50": "/background-tasks?perPage=50&orderDirection=desc",
		"replay-20000-chunks": "/runs/long/stream",
	} {
		b.Run(name, func(b *testing.B) { measure(b, r.process(), 20, 1, timed(func() error { return r.get(path) })) })
	}
}
