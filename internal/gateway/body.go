package gateway

import (
	"bufio"
	"bytes"
	"errors"
	"io"
	"net/http"
	"time"
	"unicode/utf8"
	"unsafe"

	"github.com/tidwall/gjson"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/service"
)

const (
	maxBodyBytes = 32 << 20
	// maxOptionBytes bounds each value that goes into a run's object, which etcd has to hold.
	maxOptionBytes = 256 << 10
	readTimeout    = 2 * time.Minute
)

// decode passes each field of the request's JSON body to its reader. No body at all counts as an empty object.
func (x *exchange) decode(known readers) error {
	body, err := x.parseBody()
	if err != nil {
		return err
	}
	return body.read(known)
}

// parseBody returns the request's JSON body, which is absent if there is none.
func (x *exchange) parseBody() (field, error) {
	raw, err := x.receive()
	if err != nil || len(bytes.TrimSpace(raw)) == 0 {
		return field{}, err
	}
	if raw, err = jsonvalue.Parse(raw); err != nil {
		return field{}, badRequest("body", "is not JSON: %v", err)
	}
	// Nothing changes raw from here on, so it need not be copied.
	return field{Result: gjson.Parse(unsafe.String(unsafe.SliceData(raw), len(raw)))}, nil
}

// receive returns the request's body in UTF-8.
func (x *exchange) receive() ([]byte, error) {
	raw, err := x.receiveWithin(maxBodyBytes, readTimeout, x.readText)
	if err == nil && !utf8.Valid(raw) {
		return nil, badRequest("body", "is not in UTF-8")
	}
	return raw, err
}

// receiveWithin passes the request's body to read, within limits on its size and its time.
func (x *exchange) receiveWithin(
	maxBytes int64, timeout time.Duration, read func(io.Reader) ([]byte, error),
) ([]byte, error) {
	if x.ContentLength > maxBytes {
		return nil, tooLarge(maxBytes)
	}
	control := http.NewResponseController(x.response)
	if err := control.SetReadDeadline(time.Now().Add(timeout)); err != nil {
		return nil, err
	}
	raw, err := read(http.MaxBytesReader(x.response, x.Body, maxBytes))
	if _, over := errors.AsType[*http.MaxBytesError](err); over {
		return nil, tooLarge(maxBytes)
	} else if errors.Is(err, errNoMemory) {
		// Many clients read no response until they have sent all of the request.
		x.body.Release()
		if x.Header.Get("Expect") == "" {
			_, _ = io.CopyN(io.Discard, x.Body, maxBytes)
		}
		return nil, err
	} else if err != nil {
		return nil, badRequest("body", "could not be read: %v", err)
	}
	// Left in place, the deadline would end the stream that follows.
	return raw, control.SetReadDeadline(time.Time{})
}

// readText returns a body as UTF-8. UTF-16's decoder turns every lone surrogate into U+FFFD, which is therefore
// written as an escaped one, for checkID to see.
func (x *exchange) readText(body io.Reader) ([]byte, error) {
	buffered := bufio.NewReaderSize(body, 16)
	mark, _ := buffered.Peek(2)
	isUTF16 := string(mark) == "\xff\xfe" || string(mark) == "\xfe\xff"
	text, err := x.readBody(transform.NewReader(buffered, unicode.BOMOverride(transform.Nop)))
	if isUTF16 {
		text = bytes.ReplaceAll(text, []byte("\ufffd"), []byte(`\ud800`))
	}
	return text, err
}

// deferredBody leaves it to the service when to read the request's body.
func deferredBody[T any](x *exchange, known func(*T) readers) service.Deferred[T] {
	return func() (body T, err error) {
		err = x.decode(known(&body))
		return body, err
	}
}

func tooLarge(maxBytes int64) error {
	return problemf(http.StatusRequestEntityTooLarge, "the body is over the limit of %d MiB", maxBytes>>20)
}
