package memory

import (
	"bytes"
	"context"
	"io"
)

const (
	// Cost is how many times its size a value takes while it is read, checked and stored.
	Cost = 4
	// FreeBytes is how much of a value may be read without a claim. It is of the order of a connection's buffers.
	FreeBytes = 16 << 10
)

type claimKey struct{}

// WithClaim returns a context whose work takes its memory from a claim. It reaches through libraries that pass on
// nothing else.
func WithClaim(ctx context.Context, claim *Claim) context.Context {
	return context.WithValue(ctx, claimKey{}, claim)
}

// ClaimOf returns the claim of a context, or nil.
func ClaimOf(ctx context.Context) *Claim {
	claim, _ := ctx.Value(claimKey{}).(*Claim)
	return claim
}

// Fit resizes the claim for a value of some size.
func (c *Claim) Fit(ctx context.Context, size int) error {
	if size <= FreeBytes {
		size = 0
	}
	return c.Resize(ctx, Cost*size)
}

// ReadAll is io.ReadAll that calls fit before it holds more. length is that of the whole, or negative if it is not
// known. The caller bounds both it and the reader.
func ReadAll(from io.Reader, length int64, fit func(size int) error) ([]byte, error) {
	if length < 0 {
		return io.ReadAll(&meter{from: from, fit: fit})
	}
	if err := fit(int(length)); err != nil {
		return nil, err
	}
	whole := bytes.NewBuffer(make([]byte, 0, length+bytes.MinRead))
	_, err := whole.ReadFrom(from)
	return whole.Bytes(), err
}

// ReadAll reads a value within the claim, and waits while there is no room.
func (c *Claim) ReadAll(ctx context.Context, from io.Reader, length int64) ([]byte, error) {
	return ReadAll(from, length, func(size int) error { return c.Fit(ctx, size) })
}

// Meter returns a reader that makes the claim fit what has been read, and so waits while there is no room. With
// events, it reads server-sent events, of which only the latest counts.
func (c *Claim) Meter(ctx context.Context, from io.Reader, events bool) io.Reader {
	return &meter{from: from, events: events, fit: func(size int) error { return c.Fit(ctx, size) }}
}

type meter struct {
	from   io.Reader
	fit    func(size int) error
	events bool
	size   int
	// lineEnded says that only carriage returns have come since a line feed.
	lineEnded bool
}

func (m *meter) Read(p []byte) (int, error) {
	n, err := m.from.Read(p)
	if n == 0 {
		return 0, err
	}
	m.size += n
	if err := m.fit(m.size); err != nil {
		return 0, err
	}
	if m.events {
		m.forgetEndedEvents(p[:n])
	}
	return n, err
}

func (m *meter) forgetEndedEvents(data []byte) {
	rest := len(data)
	for line := range bytes.Lines(data) {
		rest -= len(line)
		blank := m.lineEnded && len(bytes.Trim(line, "\r\n")) == 0
		ends := line[len(line)-1] == '\n'
		if blank && ends {
			m.size = rest
		}
		m.lineEnded = blank || ends
	}
}
