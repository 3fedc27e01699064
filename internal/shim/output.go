package shim

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/redact"
)

const (
	maxLineBytes = 16 << 10
	// maxLines and maxOutputBytes bound what one attempt puts in the manager's database, and
	// what the shim holds while the manager is unreachable, so that the command never has to wait.
	maxLines       = 200_000
	maxOutputBytes = 16 << 20
	maxBatchLines  = 256
	// Shorter secrets, such as a user name or "true", would mask ordinary text.
	minSecretBytes = 8

	tailLines     = 10
	tailLineBytes = 300
)

// output relays the command's lines to the manager, and remembers the last of stderr.
type output struct {
	mask *strings.Replacer
	// longestSecret is how far a line is read past its cut, to mask a secret that lies across it.
	longestSecret int
	wake          chan struct{}

	mu      sync.Mutex
	backlog []Line
	// lines and bytes count all that was ever queued.
	lines, bytes int
	full         bool
	tail         []string
}

func newOutput(secretEnv []string) *output {
	o := &output{wake: make(chan struct{}, 1)}
	var secrets []string
	for _, name := range secretEnv {
		for line := range strings.Lines(os.Getenv(name)) {
			if secret := strings.TrimSpace(line); len(secret) >= minSecretBytes {
				secrets = append(secrets, secret)
				o.longestSecret = max(o.longestSecret, len(secret))
			}
		}
	}
	// A mask of the same length cannot pull the start of another secret in from beyond a line's cut.
	o.mask = redact.NewReplacer(secrets, func(secret string) string { return strings.Repeat("*", len(secret)) })
	return o
}

// scan queues the lines of one stream until it ends.
func (o *output) scan(stream string, source io.Reader) {
	reader := bufio.NewReaderSize(source, maxLineBytes+o.longestSecret+len("\r\n"))
	for {
		line, err := reader.ReadSlice('\n')
		if len(line) > 0 {
			text := o.mask.Replace(strings.TrimSuffix(strings.TrimSuffix(string(line), "\n"), "\r"))
			if len(text) > maxLineBytes {
				text = jsonvalue.Head(text, maxLineBytes) + "…"
			}
			o.add(Line{Stream: stream, Text: text})
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = reader.ReadSlice('\n')
		}
		if err != nil {
			return
		}
	}
}

func (o *output) add(line Line) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if line.Stream == "stderr" {
		o.tail = append(o.tail[max(0, len(o.tail)-tailLines+1):], jsonvalue.Shorten(line.Text, tailLineBytes))
	}
	if o.full {
		return
	}
	o.lines, o.bytes = o.lines+1, o.bytes+len(line.Text)
	o.full = o.lines > maxLines || o.bytes > maxOutputBytes
	if o.full {
		line = Line{Stream: "offstage", Text: fmt.Sprintf(
			"live output ends at %d lines or %d MiB: the rest is only in the pod's log", maxLines, maxOutputBytes>>20)}
	}
	o.backlog = append(o.backlog, line)
	select {
	case o.wake <- struct{}{}:
	default:
	}
}

func (o *output) take() []Line {
	o.mu.Lock()
	defer o.mu.Unlock()
	count := min(len(o.backlog), maxBatchLines)
	lines := o.backlog[:count:count]
	o.backlog = o.backlog[count:]
	return lines
}

// send posts lines as they come. It returns when all are sent after close, or the attempt is over.
func (o *output) send(ctx context.Context, manager *client) {
	for sent, open := 0, true; open; {
		_, open = <-o.wake
		for lines := o.take(); len(lines) > 0; lines = o.take() {
			batch := jsonvalue.Encode(Batch{First: sent, Lines: lines})
			if _, err := manager.post(ctx, RouteOutput, func() io.Reader { return bytes.NewReader(batch) }); err != nil {
				return
			}
			sent += len(lines)
		}
	}
}

// close says that both streams have ended.
func (o *output) close() { close(o.wake) }

func (o *output) stderrTail() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return strings.TrimSpace(strings.Join(o.tail, "\n"))
}
