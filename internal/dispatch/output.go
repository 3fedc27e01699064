package dispatch

import (
	"encoding/json"
	"fmt"
	"sync"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// The most output of one attempt that is kept. A tool that prints for ever must not fill the disk.
const (
	maxOutputs     = 250_000
	maxOutputBytes = 32 << 20
)

// limitOutput passes output on until it is past a limit, and then says so, once. The attempt goes on.
func limitOutput(publish func(json.RawMessage)) func(json.RawMessage) {
	var (
		mutex       sync.Mutex
		count, size int
		over        bool
	)
	return func(output json.RawMessage) {
		mutex.Lock()
		defer mutex.Unlock()
		count, size = count+1, size+len(output)
		switch {
		case over:
		case count > maxOutputs || size > maxOutputBytes:
			over = true
			notice := fmt.Sprintf("[further output is dropped: an attempt may have %d pieces and %d MiB]",
				maxOutputs, maxOutputBytes>>20)
			publish(jsonvalue.Encode(notice))
		case jsonvalue.CheckDepth(output) != nil:
			publish(jsonvalue.Encode(string(output)))
		default:
			publish(output)
		}
	}
}
