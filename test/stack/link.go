package stack

import (
	"bytes"
	"context"
	"net"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	pieceBytes = 64 << 10
	// piecesInFlight bounds what one direction of a connection holds, as a TCP window does.
	piecesInFlight = 256
)

// Link is the network between PostgreSQL and a client: a proxy on loopback that can be slow or broken.
// Its own sockets stay healthy, so a fault shows only as silence, and TCP keepalives do not notice it.
type Link struct {
	server   string
	delay    time.Duration
	listener net.Listener
	ctx      context.Context
	cancel   context.CancelFunc
	relays   sync.WaitGroup
	received atomic.Int64

	mu sync.Mutex
	// healed is nil unless there is a partition, and is closed at its end.
	healed chan struct{}
	// stalls counts the calls of Stall. A connection works until the count changes.
	stalls int
}

// NewLink starts a link to the server that adds delay to each round trip.
func (p *Postgres) NewLink(delay time.Duration) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	l := &Link{server: p.port.address, delay: delay, listener: listener}
	l.ctx, l.cancel = context.WithCancel(context.Background())
	l.relays.Go(l.accept)
	return l, nil
}

// URL turns the URL of one of the server's databases into one that leads through the link.
func (l *Link) URL(database string) string {
	return strings.Replace(database, l.server, l.listener.Addr().String(), 1)
}

// BytesFromServer returns how much the server has sent, on all connections.
func (l *Link) BytesFromServer() int64 {
	return l.received.Load()
}

// Partition holds back everything until Heal, even the end of a connection. New connections hang.
func (l *Link) Partition() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.healed == nil {
		l.healed = make(chan struct{})
	}
}

// Heal ends a partition. What was held back arrives, as TCP would send it again.
func (l *Link) Heal() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.healed != nil {
		close(l.healed)
		l.healed = nil
	}
}

// Stall silences the open connections for good, as a firewall does that has forgotten them. New ones work.
func (l *Link) Stall() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.stalls++
}

// Close ends the link and all of its connections.
func (l *Link) Close() {
	l.cancel()
	l.listener.Close()
	l.relays.Wait()
}

func (l *Link) state() (healed <-chan struct{}, stalls int) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.healed, l.stalls
}

func (l *Link) accept() {
	for {
		client, err := l.listener.Accept()
		if err != nil {
			return
		}
		_, stalls := l.state()
		l.relays.Go(func() { l.relay(client, stalls) })
	}
}

// awaitPassage blocks until a connection that was opened after that many stalls may pass something.
// It returns false if ctx ends first.
func (l *Link) awaitPassage(ctx context.Context, stallsAtOpen int) bool {
	for ctx.Err() == nil {
		healed, stalls := l.state()
		if stalls != stallsAtOpen {
			healed = nil
		} else if healed == nil {
			return true
		}
		select {
		case <-healed:
		case <-ctx.Done():
		}
	}
	return false
}

// relay serves one connection. The whole delay falls on the way back: a client cannot tell that from half
// each way, and one timer is more exact than two.
func (l *Link) relay(client net.Conn, stallsAtOpen int) {
	defer client.Close()
	if !l.awaitPassage(l.ctx, stallsAtOpen) {
		return
	}
	server, err := net.Dial("tcp", l.server)
	if err != nil {
		return
	}
	ctx, cancel := context.WithCancel(l.ctx)
	requests, replies := make(chan piece, piecesInFlight), make(chan piece, piecesInFlight)
	l.relays.Go(func() { readPieces(ctx, client, requests, 0, new(atomic.Int64)) })
	l.relays.Go(func() { readPieces(ctx, server, replies, l.delay, &l.received) })
	l.relays.Go(func() {
		l.deliver(ctx, requests, server, stallsAtOpen)
		// The server answers this by closing, after its last replies.
		_ = server.(*net.TCPConn).CloseWrite()
	})
	context.AfterFunc(ctx, func() {
		client.Close()
		server.Close()
	})
	defer cancel()
	l.deliver(ctx, replies, client, stallsAtOpen)
}

// piece is what one read returned. It is due a fixed time after its own arrival, whatever is ahead of it,
// so that pipelined traffic pays the delay once.
type piece struct {
	data []byte
	due  time.Time
}

func readPieces(ctx context.Context, from net.Conn, pieces chan<- piece, delay time.Duration, count *atomic.Int64) {
	defer close(pieces)
	buffer := make([]byte, pieceBytes)
	for {
		n, err := from.Read(buffer)
		if err != nil {
			return
		}
		count.Add(int64(n))
		select {
		case pieces <- piece{due: time.Now().Add(delay), data: bytes.Clone(buffer[:n])}:
		case <-ctx.Done():
			return
		}
	}
}

// deliver returns when the end of the pieces may be passed on, or when nothing more can be.
func (l *Link) deliver(ctx context.Context, pieces <-chan piece, to net.Conn, stallsAtOpen int) {
	timer := newExactTimer()
	defer timer.close()
	for next := range pieces {
		timer.sleep(time.Until(next.due))
		if !l.awaitPassage(ctx, stallsAtOpen) {
			return
		}
		if _, err := to.Write(next.data); err != nil {
			return
		}
	}
	l.awaitPassage(ctx, stallsAtOpen)
}
