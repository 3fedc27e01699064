package sse

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
)

// Stream is an open response. It insists on the gateway's framing: a frame is one line, and a
// chunk's id follows it in a frame of its own.
type Stream struct {
	Header http.Header

	body  io.Closer
	lines *bufio.Reader
	// ahead is a frame that was read in search of an id, and is still to be returned.
	ahead  string
	lastID string
	done   bool
}

// Next returns the next chunk. The error is [io.EOF] after [DONE], and [io.ErrUnexpectedEOF] if
// the response ends without it.
//
// A chunk is returned once the frame after it has come. One that is cut off from its id is
// dropped, since a stream that resumes from LastID will bring it again.
func (s *Stream) Next() (Chunk, error) {
	for !s.done {
		frame, err := s.frame()
		if err != nil {
			return Chunk{}, err
		}
		field, value, _ := strings.Cut(frame, ": ")
		switch {
		case strings.HasPrefix(frame, ":"):
			// A comment is a heartbeat.
		case field == "id":
			s.lastID = value
		case field != "data":
			return Chunk{}, fmt.Errorf("unexpected frame %.100q", frame)
		case value == "[DONE]":
			s.done = true
		default:
			return s.chunk(value)
		}
	}
	return Chunk{}, io.EOF
}

// Until reads up to and including the first chunk of the given type. With an error, it still
// returns what it has read.
func (s *Stream) Until(chunkType string) (Chunks, error) {
	chunks, err := s.read(func(chunk Chunk) bool { return chunk.Type == chunkType })
	if err != nil {
		err = fmt.Errorf("no %s chunk after %v: %w", chunkType, chunks.Types(), err)
	}
	return chunks, err
}

// Rest reads until [DONE]. With an error, it still returns what it has read.
func (s *Stream) Rest() (Chunks, error) {
	chunks, err := s.read(func(Chunk) bool { return false })
	if s.done {
		return chunks, nil
	}
	return chunks, err
}

// LastID is the id to resume after.
func (s *Stream) LastID() string {
	return s.lastID
}

// Close drops the connection.
func (s *Stream) Close() error {
	return s.body.Close()
}

func (s *Stream) read(isLast func(Chunk) bool) (Chunks, error) {
	var chunks Chunks
	for {
		chunk, err := s.Next()
		if err != nil {
			return chunks, err
		}
		chunks = append(chunks, chunk)
		if isLast(chunk) {
			return chunks, nil
		}
	}
}

func (s *Stream) chunk(data string) (Chunk, error) {
	var chunk Chunk
	if err := json.Unmarshal([]byte(data), &chunk); err != nil {
		return Chunk{}, fmt.Errorf("chunk %.100q: %w", data, err)
	}
	next, err := s.frame()
	if err != nil {
		return Chunk{}, err
	}
	if id, ok := strings.CutPrefix(next, "id: "); ok {
		chunk.ID, s.lastID = id, id
	} else {
		s.ahead = next
	}
	return chunk, nil
}

func (s *Stream) frame() (string, error) {
	frame := s.ahead
	s.ahead = ""
	if frame != "" {
		return frame, nil
	}
	for {
		line, err := s.lines.ReadString('\n')
		switch {
		case errors.Is(err, io.EOF):
			return "", io.ErrUnexpectedEOF
		case err != nil:
			return "", err
		case line == "\n" && frame != "":
			return frame, nil
		case frame != "":
			return "", fmt.Errorf("frame %.100q has a second line", frame)
		}
		frame = strings.TrimSuffix(line, "\n")
	}
}
