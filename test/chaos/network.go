package chaos

import (
	"context"
	"errors"
	"math"
	"math/rand/v2"
	"net"
	"net/http"
	"sync"
)

var errCut = errors.New("the connection was cut on purpose")

// network is an unreliable load balancer.
// Each request goes to any replica, and some replies break off at a random byte.
type network struct {
	*journal
	replicas []string
	conns    sync.Map
}

func (n *network) client() *http.Client {
	return &http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: n.dial}}
}

func (n *network) dial(ctx context.Context, protocol, _ string) (net.Conn, error) {
	conn, err := new(net.Dialer).DialContext(ctx, protocol, n.replicas[rand.IntN(len(n.replicas))])
	if err != nil {
		return nil, err
	}
	c := &flakyConn{Conn: conn, network: n, left: math.MaxInt}
	if rand.IntN(4) == 0 {
		// Short replies are to be cut too, so each order of magnitude is as likely as the next.
		c.left = rand.IntN(2 << rand.IntN(17))
	}
	n.conns.Store(c, true)
	return c, nil
}

// dropAll cuts every open connection.
func (n *network) dropAll() {
	for key := range n.conns.Range {
		key.(*flakyConn).cut()
	}
}

// flakyConn is cut once it has read the bytes that are left.
type flakyConn struct {
	net.Conn
	network *network
	left    int
}

func (c *flakyConn) Read(p []byte) (int, error) {
	if c.left == 0 {
		c.cut()
		return 0, errCut
	}
	n, err := c.Conn.Read(p[:min(len(p), c.left)])
	c.left -= n
	return n, err
}

func (c *flakyConn) cut() {
	if c.Close() == nil {
		c.network.locked(func() { c.network.cutConns++ })
	}
}

func (c *flakyConn) Close() error {
	c.network.conns.Delete(c)
	return c.Conn.Close()
}
