package http

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"
	"strings"
	"unicode/utf8"

	"github.com/tmaxmax/go-sse"
	"golang.org/x/text/encoding/htmlindex"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/runner"
	"github.com/offstage-dev/offstage/runner/internal/endpoint"
)

// HeaderSuspend, set to true on a response, makes its body a suspend payload.
const HeaderSuspend = "Offstage-Suspend"

// An event may be this much larger than its data, for its field names.
const eventFraming = 1 << 20

func readReply(
	ctx context.Context, target *endpoint.Endpoint, response *http.Response, output func(json.RawMessage),
) (runner.Outcome, error) {
	claim := memory.ClaimOf(ctx)
	// A malformed parameter still yields the media type.
	mediaType, parameters, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if mediaType == "text/event-stream" {
		return readEvents(target, claim.Meter(ctx, response.Body, true), output)
	}

	suspend := strings.ToLower(response.Header.Get(HeaderSuspend))
	if suspend != "" && suspend != "true" && suspend != "false" {
		err := fmt.Errorf("its header %s is %q, not true or false", HeaderSuspend, suspend)
		return runner.Outcome{}, invalidResult(target, err)
	}
	if response.ContentLength > runner.MaxResultBytes {
		return runner.Outcome{}, runner.TooLarge()
	}
	body, err := claim.ReadAll(ctx, io.LimitReader(response.Body, runner.MaxResultBytes+1), response.ContentLength)
	if err != nil {
		return runner.Outcome{}, brokeOff(target, err)
	}
	if len(body) > runner.MaxResultBytes {
		return runner.Outcome{}, runner.TooLarge()
	}
	value, err := decodeBody(body, mediaType, parameters["charset"])
	if err != nil {
		return runner.Outcome{}, invalidResult(target, err)
	}
	return runner.Outcome{Value: value, Suspended: suspend == "true"}, nil
}

func decodeBody(body []byte, mediaType, charset string) (json.RawMessage, error) {
	// Valid UTF-8 wins over the label, which is often a framework's default.
	if encoding, err := htmlindex.Get(charset); err == nil && !utf8.Valid(body) {
		if body, err = encoding.NewDecoder().Bytes(body); err != nil {
			return nil, fmt.Errorf("its body is not in the charset %s: %w", charset, err)
		}
	}
	content := bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff")))
	switch {
	case len(content) == 0:
		return json.RawMessage("null"), nil
	case mediaType == "application/json" || strings.HasSuffix(mediaType, "+json"):
		value, err := jsonvalue.Parse(body)
		if err != nil {
			return nil, fmt.Errorf("its Content-Type is %s, but its body is not JSON: %w", mediaType, err)
		}
		return value, nil
	case !utf8.Valid(body) && !strings.HasPrefix(mediaType, "text/"):
		return nil, fmt.Errorf("its body is neither JSON nor text (Content-Type %q)", mediaType)
	default:
		return endpoint.TextResult(body), nil
	}
}

func readEvents(target *endpoint.Endpoint, body io.Reader, output func(json.RawMessage)) (runner.Outcome, error) {
	for event, err := range sse.Read(body, &sse.ReadConfig{MaxEventSize: runner.MaxResultBytes + eventFraming}) {
		if errors.Is(err, bufio.ErrTooLong) || len(event.Data) > runner.MaxResultBytes {
			return runner.Outcome{}, runner.TooLarge()
		}
		if err != nil {
			return runner.Outcome{}, brokeOff(target, err)
		}
		switch kind := strings.TrimSpace(event.Type); kind {
		case "output", "message", "":
			if event.Data != "" {
				output(eventValue(event))
			}
		case "result", "suspend":
			return runner.Outcome{Value: eventValue(event), Suspended: kind == "suspend"}, nil
		case "error":
			return runner.Outcome{}, eventError(target, event)
		}
	}
	failure := target.Errorf("the event stream of %s ended without a result, suspend or error event "+
		"(an event ends with a blank line)", target)
	return runner.Outcome{}, failure.Unconfirm()
}

func eventValue(event sse.Event) json.RawMessage {
	if event.Data == "" {
		return json.RawMessage("null")
	}
	return jsonvalue.OrText([]byte(event.Data))
}

func eventError(target *endpoint.Endpoint, event sse.Event) *runner.Error {
	var detail struct {
		Message   string `json:"message"`
		Permanent bool   `json:"permanent"`
	}
	if err := json.Unmarshal([]byte(event.Data), &detail); err != nil || detail.Message == "" {
		detail.Message = jsonvalue.Text(json.RawMessage(event.Data))
	}
	if detail.Message == "" {
		detail.Message = "the tool sent an error event with no message"
	}
	failure := target.Errorf("%s", detail.Message)
	failure.Permanent = detail.Permanent
	return failure
}

func brokeOff(target *endpoint.Endpoint, err error) *runner.Error {
	return target.Errorf("the reply of %s broke off: %v", target, err).Unconfirm()
}

func invalidResult(target *endpoint.Endpoint, err error) *runner.Error {
	failure := target.Errorf("the reply of %s cannot be read: %v", target, err)
	failure.Reason = v1alpha1.ReasonInvalidResult
	return failure
}
