package model

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// errEnd is how a handler says that it has seen the stream's last event.
var errEnd = errors.New("end of stream")

// readEvents passes the data of each server-sent event to handle, which must not keep it.
// It reports whether handle ended the stream.
func readEvents(body io.Reader, handle func(data []byte) error) (ended bool, err error) {
	lines := bufio.NewScanner(body)
	lines.Buffer(make([]byte, 8<<10), maxReplyBytes)
	var (
		data    []byte
		isError bool
	)
	dispatch := func() error {
		event, failed := bytes.TrimSpace(data), isError
		data, isError = data[:0], false
		switch {
		case len(event) == 0:
			return nil
		case failed:
			return providerFailure(0, string(event))
		}
		return handle(event)
	}
	// A server that ignores "stream" answers with bare JSON, which is read as one event.
	bare := false
	for first := true; err == nil && lines.Scan(); {
		line := lines.Bytes()
		if first {
			line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\ufeff")))
			first, bare = len(line) == 0, bytes.HasPrefix(line, []byte("{"))
		}
		field, value, _ := bytes.Cut(line, []byte(":"))
		switch {
		case len(data) > maxReplyBytes:
			err = tooLarge()
		case bare:
			data = append(data, line...)
		case len(line) == 0:
			err = dispatch()
		case string(field) == "data":
			// Some servers leave out the blank line between events.
			if len(data) > 0 && json.Valid(data) {
				err = dispatch()
			}
			data = append(append(data, value...), '\n')
		case string(field) == "event":
			if len(data) > 0 && json.Valid(data) {
				err = dispatch()
			}
			isError = string(bytes.TrimSpace(value)) == "error"
		case string(field) == "error":
			// llama.cpp reports an error in a field of its own.
			err = providerFailure(0, string(value))
		case bytes.HasPrefix(line, []byte("{")):
			// Gemini breaks off a stream with a bare error object.
			bare, data = true, append(data[:0], line...)
		}
	}
	if err == nil {
		err = lines.Err()
	}
	if err == nil {
		err = dispatch()
	}
	switch {
	case errors.Is(err, errEnd):
		return true, nil
	case errors.Is(err, bufio.ErrTooLong):
		return false, tooLarge()
	}
	return false, err
}

// readToEnd is readEvents for a protocol whose streams always have a last event.
func readToEnd(body io.Reader, handle func(data []byte) error) error {
	ended, err := readEvents(body, handle)
	if err == nil && !ended {
		return cutShort()
	}
	return err
}

func decodeEvent[T any](data []byte) (T, error) {
	var event T
	if err := json.Unmarshal(data, &event); err != nil {
		return event, transientf("the provider sent an event that cannot be read: %v", err)
	}
	return event, nil
}

func tooLarge() error {
	return &failure{message: fmt.Sprintf("the model's reply is over the limit of %d MiB", maxReplyBytes>>20)}
}
