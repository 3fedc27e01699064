package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"net/http"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/wire"
)

// done is the data with which the gateway ends a stream.
const done = "[DONE]"

var reconnectBackoff = wait.Backoff{Duration: 50 * time.Millisecond, Factor: 2, Jitter: 0.2, Steps: math.MaxInt, Cap: 2 * time.Second}

// Stream is an open stream of a run or of tasks. It ends with the context that opened it.
type Stream struct {
	// RunID is that of the run, and empty on a stream of tasks.
	RunID string

	client *Client
	ctx    context.Context
	cancel context.CancelFunc
	// resume is the request that continues the stream after its last id.
	resume request
	body   io.Closer
	lines  *bufio.Reader
	// brokenAt is when the stream broke, and zero once an id or a heartbeat has come since.
	brokenAt time.Time
	backoff  wait.Backoff
}

func (c *Client) open(ctx context.Context, runID string, first, resume request) (*Stream, error) {
	s := &Stream{RunID: runID, client: c, resume: resume}
	s.ctx, s.cancel = context.WithCancel(ctx)
	if err := s.connect(first); err != nil {
		s.cancel()
		return nil, err
	}
	return s, nil
}

func (s *Stream) connect(r request) error {
	response, err := s.client.send(s.ctx, r, streamType) //nolint:bodyclose // Chunks closes it, and so does the end of s.ctx.
	if err != nil {
		return err
	}
	s.body, s.lines = response.Body, bufio.NewReaderSize(response.Body, 32<<10)
	if response.StatusCode == http.StatusNoContent {
		// The stream has ended, with nothing after the cursor.
		s.lines.Reset(strings.NewReader("data: " + done + "\n"))
	}
	return nil
}

// Close drops the connection, and changes nothing for the run or the tasks. Any goroutine may call it.
func (s *Stream) Close() { s.cancel() }

// Chunks yields each chunk once and in order, reconnecting as needed, and closes the stream when the loop is left.
//
// The loop ends with no error only if the gateway ended the stream. Otherwise its
// last error is [ErrCut] or that of the context. A run that fails says so in a chunk.
func (s *Stream) Chunks() iter.Seq2[Chunk, error] {
	return func(yield func(Chunk, error) bool) {
		defer s.Close()
		defer func() { s.body.Close() }()
		for {
			batch, last, err := s.read()
			if last && len(batch) > 0 && batch[len(batch)-1].Type == wire.ChunkIdleTimeout {
				// The gateway ends the stream of a quiet run, but here only the context says how long to wait.
				err, s.brokenAt = errors.New("the gateway closed an idle stream"), time.Time{}
			}
			if err != nil {
				if err := s.reconnect(err); err != nil {
					yield(Chunk{}, err)
					return
				}
				continue
			}
			for _, chunk := range batch {
				if !yield(chunk, nil) {
					return
				}
			}
			if last {
				return
			}
		}
	}
}

// read returns the chunks up to the next id or the end. A chunk's id comes after it, so one
// that is cut off from its id is dropped: the next connection brings it again.
func (s *Stream) read() (batch []Chunk, last bool, err error) {
	for s.ctx.Err() == nil {
		line, err := s.lines.ReadBytes('\n')
		if errors.Is(err, io.EOF) {
			return nil, false, io.ErrUnexpectedEOF
		} else if err != nil {
			return nil, false, err
		}
		field, value, isField := bytes.Cut(line, []byte(":"))
		value = bytes.TrimSpace(value)
		switch {
		case isField && len(field) == 0:
			// A heartbeat.
			s.brokenAt = time.Time{}
		case string(field) == "id":
			s.resume.lastEventID, s.brokenAt = string(value), time.Time{}
			if len(batch) > 0 {
				batch[len(batch)-1].Cursor = s.resume.lastEventID
			}
			return batch, false, nil
		case string(field) != "data":
		case string(value) == done:
			return batch, true, nil
		default:
			chunk := Chunk{Cursor: s.resume.lastEventID}
			if err := json.Unmarshal(value, &chunk.Chunk); err != nil {
				return nil, false, fmt.Errorf("a chunk is not JSON: %w", err)
			}
			batch = append(batch, chunk)
		}
	}
	return nil, false, s.ctx.Err()
}

// reconnect replaces a broken connection. ReconnectFor counts from the first break since the last id or
// heartbeat, so connections that open and then bring nothing do not keep it trying for ever.
func (s *Stream) reconnect(cause error) error {
	s.body.Close()
	if s.brokenAt.IsZero() {
		s.brokenAt, s.backoff = time.Now(), reconnectBackoff
	}
	for isTemporary(cause) && time.Since(s.brokenAt) < s.client.config.ReconnectFor {
		select {
		case <-s.ctx.Done():
			return s.ctx.Err()
		case <-time.After(s.backoff.Step()):
		}
		if cause = s.connect(s.resume); cause == nil {
			return nil
		}
	}
	return cmp.Or(s.ctx.Err(), fmt.Errorf("%w: %w", ErrCut, cause))
}
