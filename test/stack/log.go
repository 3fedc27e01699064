package stack

import (
	"strings"
	"sync"
)

// logBuffer keeps the latest output of a process, and may be read while the process runs.
type logBuffer struct {
	mu   sync.Mutex
	text []byte
}

const keptLogBytes = 8 << 20

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.text = append(b.text, p...)
	b.text = b.text[max(0, len(b.text)-keptLogBytes):]
	return len(p), nil
}

func (b *logBuffer) String() string {
	b.mu.Lock()
	defer b.mu.Unlock()
	return string(b.text)
}

// tail returns enough of the end to explain a failure.
func (b *logBuffer) tail() string {
	lines := strings.SplitAfter(b.String(), "\n")
	return strings.Join(lines[max(0, len(lines)-30):], "")
}
