package gateway

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"testing"
	"time"

	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// deadlineRecorder takes the read deadlines that a handler sets.
type deadlineRecorder struct{ *httptest.ResponseRecorder }

func (deadlineRecorder) SetReadDeadline(time.Time) error { return nil }

// expectClientsFault fails for an error that the client would get as the manager's own.
func expectClientsFault(t testing.TB, input []byte, err error) {
	if err == nil {
		return
	}
	if refusal, ok := errors.AsType[*problem](err); !ok || refusal.status/100 != 4 {
		t.Fatalf("%q gave the error %#v", input, err)
	}
}

// FuzzBodies checks that each route refuses a body with a 4xx, or reads values that can be stored.
func FuzzBodies(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, body []byte) (accepted bool) {
		var (
			run     runRequest
			resume  resumeRequest
			observe observeRequest
			thread  service.ThreadRequest
		)
		for _, known := range []readers{run.readers(), resume.readers(), observe.readers(), newThreadReaders(&thread)} {
			x := &exchange{
				Request:  httptest.NewRequest(http.MethodPost, "/", bytes.NewReader(body)),
				response: deadlineRecorder{httptest.NewRecorder()},
			}
			err := x.decode(known)
			expectClientsFault(t, body, err)
			accepted = accepted || err == nil
		}
		if _, err := json.Marshal([]any{run.options, run.context, run.thread, resume.answer, thread}); err != nil {
			t.Fatalf("%q cannot be stored: %v", body, err)
		}
		if run.maxIdle < 0 || run.options.MaxSteps < 0 || observe.offset < 0 {
			t.Fatalf("%q gave a negative number", body)
		}
		return accepted
	},
		`{"messages":"Hi","runId":"r","memory":{"thread":{"id":"t","metadata":{"a":1}},"resource":"u"},`+
			`"untilIdle":{"maxIdleMs":5},"requestContext":{"a":1},"maxSteps":3,"timeout":"1m","ifBusy":"Interrupt"}`,
		`{"modelSettings":{"temperature":1,"seed":2.0,"stopSequences":["x"]},"instructions":["a","b"],`+
			`"toolChoice":{"type":"tool","toolName":"t"},"structuredOutput":{"schema":{"type":"object"}}}`,
		`{"runId":"r","resumeData":{"approved":true},"toolCallId":"c"}`,
		`{"runId":"r","offset":2}`,
		`{"threadId":"t","resourceId":"u","title":"T","metadata":{"a":[1]}}`,
		"\xff\xfe{\x00}\x00")
}

// FuzzQueries checks that a query is refused with a 4xx, or gives values within their bounds.
func FuzzQueries(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, query []byte) bool {
		x := &exchange{Request: &http.Request{URL: &url.URL{RawQuery: string(query)}}}
		page, pageErr := x.orderedPage()
		by, _, orderErr := x.order("createdAt")
		statuses, statusErr := x.statuses([]string{"running", "failed"})
		cursor, _, cursorErr := x.cursor()
		_, dateErr := parseDate("fromDate", x.URL.Query().Get("fromDate"))
		errs := []error{pageErr, orderErr, statusErr, cursorErr, dateErr}
		for _, err := range errs {
			expectClientsFault(t, query, err)
		}
		if page.Number < 0 || page.Size < 0 || cursor < 0 || len(statuses) > 2 || (by != "" && by != "createdAt") {
			t.Fatalf("%q gave %+v, %q, %q and %d", query, page, by, statuses, cursor)
		}
		return cmp.Or(errs...) == nil
	},
		"page=1&perPage=5&orderDirection=DESC&status=Running,failed&lastEventId=7&fromDate=2027-01-31T09:00:00+01:00",
		`orderBy={"field":"createdAt","direction":"asc"}&perPage=false`)
}

// FuzzDelivery checks that a webhook's body is refused with a 4xx, or gives JSON.
func FuzzDelivery(f *testing.F) {
	fuzz.Parser(f, func(t testing.TB, raw []byte) bool {
		body, err := parseDelivery(raw)
		expectClientsFault(t, raw, err)
		if body != nil && !json.Valid(body) {
			t.Fatalf("%q gave %q", raw, body)
		}
		return body != nil
	}, `{"action": "opened"}`, "payload=%7B%22a%22%3A+1%7D")
}
