package chaos

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"time"
)

// outputsPerAttempt is how many pieces of output come before an attempt's reply.
const outputsPerAttempt = 3

// tools is the endpoint behind every Tool. It does as the job says.
type tools struct{ *journal }

func (t tools) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	type args struct {
		Job string `json:"prompt"`
	}
	var body struct {
		args
		Resumed    args            `json:"args"`
		ResumeData json.RawMessage `json:"resumeData"`
	}
	if json.NewDecoder(r.Body).Decode(&body) != nil {
		// The manager died while it was sending.
		return
	}
	j := t.job(body.Job + body.Resumed.Job)
	if j == nil {
		t.find(Repeated, "a tool was called for no job: %+v", body)
		return
	}
	a := &attempt{
		start: time.Now(), key: r.Header.Get("Idempotency-Key"), token: rand.Text(),
		resumed: r.Header.Get("Offstage-Resumed") == "true", resumeData: string(body.ResumeData),
	}
	a.number, _ = strconv.Atoi(r.Header.Get("Offstage-Attempt"))
	a.failed = j.failsOnce && a.number == 1
	t.locked(func() { j.attempts = append(j.attempts, a) })
	caller := callerOf(r.Context())
	t.locked(func() { a.replica = caller })

	w.Header().Set("Content-Type", "text/event-stream")
	send := func(event, data string) {
		fmt.Fprintf(w, "event: %s\ndata: %q\n\n", event, data)
		_ = http.NewResponseController(w).Flush()
	}
	for i := range outputsPerAttempt {
		send("output", a.output(i))
		sleep(r.Context(), j.takes/outputsPerAttempt)
	}
	if j.hangs {
		<-r.Context().Done()
	} else if j.gate != nil {
		j.gate.pass(r.Context())
	}

	// The end is noted before the reply, so that the attempt never seems to outlast its slot.
	t.locked(func() {
		a.end = time.Now()
		if a.failed {
			t.toolErrors++
		}
	})
	switch {
	case a.failed:
		send("error", a.token)
	case j.suspends && !a.resumed:
		send("suspend", "What now?")
	default:
		send("result", a.token)
	}
}

func (a *attempt) output(i int) string { return fmt.Sprintf("piece %d of %s", i, a.token[:8]) }

func sleep(ctx context.Context, duration time.Duration) {
	select {
	case <-ctx.Done():
	case <-time.After(duration):
	}
}
