package operator

import (
	"context"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/runner/pod"
)

const (
	forwardDialTimeout = 3 * time.Second
	// acceptRetry keeps a listener that fails, as when the process has no free file, from taking a whole core.
	acceptRetry = 100 * time.Millisecond
)

// shimAddress returns where other replicas reach this one's listener for shims, if they can.
func shimAddress(host string, options pod.Options) string {
	_, port, err := net.SplitHostPort(options.BindAddress)
	if host == "" || err != nil {
		return ""
	}
	return net.JoinHostPort(host, port)
}

// forwardShims passes the connections of shims on to the leader, unread, until stop is called.
// A shim whose connection is dropped tries again.
func forwardShims(ctx context.Context, options pod.Options, replicas store.Replicas) (stop func(), err error) {
	if options.ShimImage == "" {
		return func() {}, nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", options.BindAddress)
	if err != nil {
		return nil, fmt.Errorf("--shim-bind-address: %w", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	go func() {
		for ctx.Err() == nil {
			shim, err := listener.Accept()
			if err != nil {
				time.Sleep(acceptRetry)
				continue
			}
			go forward(ctx, shim, replicas)
		}
	}()
	return func() {
		cancel()
		_ = listener.Close()
	}, nil
}

func forward(ctx context.Context, shim net.Conn, replicas store.Replicas) {
	defer shim.Close()
	address := replicas.LeaderAddress()
	if address == "" {
		return
	}
	leader, err := (&net.Dialer{Timeout: forwardDialTimeout}).DialContext(ctx, "tcp", address)
	if err != nil {
		return
	}
	defer leader.Close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	for from, to := range map[net.Conn]net.Conn{shim: leader, leader: shim} {
		go func() {
			_, _ = io.Copy(to, from)
			cancel()
		}()
	}
	<-ctx.Done()
}
