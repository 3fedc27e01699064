package mcp

import (
	"bufio"
	"bytes"
	"cmp"
	"errors"
	"io"
)

// eventFilter passes on a stream of server-sent events, less the data of those that take has dealt with.
// Their ids stay, so that a stream is taken up at the right place.
type eventFilter struct {
	lines *bufio.Scanner
	take  func(data []byte) bool
	// tooLarge is called for an event over the limit, which ends the stream.
	tooLarge func()
	close    func() error

	out bytes.Buffer
	err error
}

func (f *eventFilter) Read(p []byte) (int, error) {
	for f.out.Len() == 0 {
		if f.err != nil {
			return 0, f.err
		}
		f.err = f.next()
		if errors.Is(f.err, bufio.ErrTooLong) {
			f.tooLarge()
		}
	}
	return f.out.Read(p)
}

func (f *eventFilter) Close() error { return f.close() }

// next moves one event to out. One that a broken connection cut short is dropped.
func (f *eventFilter) next() error {
	var fields, data []byte
	isMessage, ended := true, io.EOF
	for f.lines.Scan() {
		line := f.lines.Bytes()
		if len(line) == 0 {
			ended = nil
			break
		}
		if len(fields)+len(data)+len(line) > maxMessageBytes {
			return bufio.ErrTooLong
		}
		if value, ok := bytes.CutPrefix(line, []byte("data:")); ok {
			// Between the tokens of JSON, a space is as good as the line break.
			data = append(append(data, value...), ' ')
			continue
		}
		if name, ok := bytes.CutPrefix(line, []byte("event:")); ok {
			isMessage = cmp.Or(string(bytes.TrimSpace(name)), "message") == "message"
		}
		fields = append(append(fields, line...), '\n')
	}
	if ended != nil && f.lines.Err() != nil {
		return f.lines.Err()
	}
	f.out.Write(fields)
	data = bytes.TrimSpace(data)
	if len(data) > 0 && isMessage && !f.take(data) {
		f.out.WriteString("data: ")
		f.out.Write(data)
		f.out.WriteByte('\n')
	}
	f.out.WriteByte('\n')
	return ended
}
