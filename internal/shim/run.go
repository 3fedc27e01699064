//go:build unix

package shim

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

const (
	codeNotStarted = 127
	codeStopped    = 128 + int(syscall.SIGTERM)
	// lastLinesTimeout is how long a stopped command's last lines may hold up the pod's end.
	lastLinesTimeout = time.Second
)

// execution is how the command's one run went.
type execution struct {
	report Report
	value  *io.SectionReader
	code   int
	// stopped means that the pod was told to stop while the command ran.
	stopped bool
}

// Run serves one attempt from dir, where Install has been, and returns the
// container's exit code. url is the pod's own at the manager. ctx ends when the pod is told to stop.
func Run(ctx context.Context, dir, url string, command []string) (int, error) {
	files := workspace(dir)
	token, err := os.ReadFile(files.path(fileToken))
	if err != nil {
		return 0, err
	}
	manager := newClient(url, string(token))

	answer, err := manager.post(ctx, RouteWork, func() io.Reader { return http.NoBody })
	if err != nil || ctx.Err() != nil {
		return codeStopped, nil //nolint:nilerr // A pod that is stopped before it gets work has not failed.
	}
	var work Work
	if err := json.Unmarshal(answer, &work); err != nil {
		return 0, fmt.Errorf("reading the work: %w", err)
	}

	// A finished command's outcome is worth the whole of the pod's grace period.
	untilKilled := context.WithoutCancel(ctx)
	lines, sent := newOutput(work.SecretEnv), make(chan struct{})
	go func() {
		defer close(sent)
		lines.send(untilKilled, manager)
	}()

	result, err := execute(ctx, files, &work, command, lines)
	if err != nil {
		result.report = Report{Ending: Failed, Message: fmt.Sprintf("the command's files could not be written: %v", err)}
		result.code = codeNotStarted
	}
	lines.close()

	if result.stopped {
		// What a stopped command leaves is no result. The pod's status tells the manager why it was stopped.
		select {
		case <-sent:
		case <-time.After(lastLinesTimeout):
		}
		return codeStopped, nil
	}
	<-sent
	if _, err := manager.post(untilKilled, RouteReport, result.body); !errors.Is(err, errAttemptOver) {
		return result.code, err
	}
	return result.code, nil
}

func execute(ctx context.Context, files workspace, work *Work, command []string, lines *output) (execution, error) {
	cmd := exec.Command(command[0], command[1:]...) //nolint:noctx // process.wait stops it.
	var err error
	if cmd.Env, err = files.prepare(work); err != nil {
		return execution{}, err
	}
	if cmd.Stdin, err = os.Open(files.path(FileArgs)); err != nil {
		return execution{}, err
	}
	stdout, err := files.newSpool(work.MaxValueBytes)
	if err != nil {
		return execution{}, err
	}
	if work.Timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, work.Timeout, errTimedOut)
		defer cancel()
	}

	killsBefore := oomKills()
	running, err := start(cmd,
		func(pipe *os.File) { lines.scan("stdout", io.TeeReader(pipe, io.MultiWriter(stdout, os.Stdout))) },
		func(pipe *os.File) { lines.scan("stderr", io.TeeReader(pipe, os.Stderr)) },
	)
	if err != nil {
		return execution{report: Report{Ending: NotStarted, Message: err.Error()}, code: codeNotStarted}, nil
	}

	status, stopped := running.wait(ctx, work.Grace)
	result := execution{code: exitCode(status)}
	switch {
	case errors.Is(stopped, errTimedOut):
		result.report.Ending = TimedOut
	case stopped != nil:
		result.stopped = true
	case result.code == 0:
		result.report, result.value = files.value(stdout, work.MaxValueBytes)
	case oomKills() != killsBefore:
		result.report.Ending = OutOfMemory
	default:
		result.report = Report{Ending: Failed, Message: describe(status)}
		if tail := lines.stderrTail(); tail != "" {
			result.report.Message += ": " + tail
		}
	}
	return result, nil
}

// body returns the report as one line of JSON, followed by the value as it is.
func (e *execution) body() io.Reader {
	head := bytes.NewReader(append(jsonvalue.Encode(e.report), '\n'))
	if e.value == nil {
		return head
	}
	return io.MultiReader(head, io.NewSectionReader(e.value, 0, e.value.Size()))
}
