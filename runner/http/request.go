package http

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"unicode/utf16"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// The headers of a request. Those that hold ids are percent-encoded: url.PathUnescape reads them.
const (
	HeaderNamespace      = "Offstage-Namespace"
	HeaderTask           = "Offstage-Task"
	HeaderRun            = "Offstage-Run"
	HeaderThread         = "Offstage-Thread"
	HeaderResource       = "Offstage-Resource"
	HeaderIssuer         = "Offstage-Issuer"
	HeaderAttempt        = "Offstage-Attempt"
	HeaderSuspension     = "Offstage-Suspension"
	HeaderContext        = "Offstage-Context"
	HeaderResumed        = "Offstage-Resumed"
	HeaderIdempotencyKey = "Idempotency-Key"
)

// ResumedBody is the body of a request that has HeaderResumed.
type ResumedBody struct {
	Args json.RawMessage `json:"args"`
	runner.Resume
}

func newRequest(ctx context.Context, target *endpoint.Endpoint, attempt *runner.Attempt) (*http.Request, error) {
	body := attempt.Args
	if attempt.Resume != nil {
		body = jsonvalue.Encode(ResumedBody{Args: attempt.Args, Resume: *attempt.Resume})
	}
	request, err := target.NewRequest(ctx, http.MethodPost, body)
	if err != nil {
		return nil, err
	}
	header := request.Header
	header.Set("Content-Type", cmp.Or(header.Get("Content-Type"), "application/json"))
	header.Set("Accept", cmp.Or(header.Get("Accept"), "application/json, text/event-stream, */*;q=0.5"))
	describeCall(header, attempt)
	return request, nil
}

// describeCall sets the headers that say which call a request serves.
func describeCall(header http.Header, attempt *runner.Attempt) {
	resumed := ""
	if attempt.Resume != nil {
		resumed = "true"
	}
	for name, value := range map[string]string{
		HeaderNamespace:      escapeID(attempt.Namespace),
		HeaderTask:           escapeID(attempt.Task),
		HeaderRun:            escapeID(attempt.Run),
		HeaderThread:         escapeID(attempt.Thread),
		HeaderResource:       escapeID(attempt.Resource),
		HeaderIssuer:         escapeID(attempt.Issuer),
		HeaderAttempt:        strconv.Itoa(int(attempt.Attempt)),
		HeaderSuspension:     strconv.Itoa(int(attempt.Suspension)),
		HeaderContext:        asciiJSON(attempt.Context),
		HeaderResumed:        resumed,
		HeaderIdempotencyKey: escapeID(attempt.IdempotencyKey),
	} {
		header.Del(name)
		if value != "" {
			header.Set(name, value)
		}
	}
}

// escapeID percent-encodes only what a header would refuse or lose, and the percent sign.
func escapeID(id string) string {
	var escaped strings.Builder
	for i, b := range []byte(id) {
		outerSpace := b == ' ' && (i == 0 || i == len(id)-1)
		if b < ' ' || b > '~' || b == '%' || outerSpace {
			fmt.Fprintf(&escaped, "%%%02X", b)
		} else {
			escaped.WriteByte(b)
		}
	}
	return escaped.String()
}

// asciiJSON returns the same JSON value on one line of printable ASCII.
func asciiJSON(value json.RawMessage) string {
	if len(value) == 0 {
		return ""
	}
	var ascii strings.Builder
	for _, r := range string(jsonvalue.Encode(value)) {
		if r <= '~' {
			ascii.WriteRune(r)
			continue
		}
		for _, unit := range utf16.AppendRune(nil, r) {
			fmt.Fprintf(&ascii, `\u%04x`, unit)
		}
	}
	return ascii.String()
}
