package gateway

import (
	"context"
	"flag"
	"net"
	"net/http"
	"time"

	"sigs.k8s.io/controller-runtime/pkg/manager"
)

// Options configure the gateway.
type Options struct {
	BindAddress string
	// DefaultNamespace is the one that /api stands for.
	DefaultNamespace string
	// Namespaces are those that the manager serves. None means all.
	Namespaces []string
	// MaxStreams bounds the requests that follow a run or the tasks at once.
	MaxStreams uint
	// Heartbeat is the longest silence on a stream.
	Heartbeat time.Duration
	// WriteTimeout is how long a client may take no data before it is dropped.
	WriteTimeout time.Duration
	// RecheckInterval is how often the caller of an open stream is checked again.
	RecheckInterval time.Duration
	// AllowedOrigins are the sites whose pages may call the API.
	AllowedOrigins []string
}

// BindFlags sets the defaults and adds a flag for each option.
func (o *Options) BindFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.BindAddress, "gateway-bind-address", "127.0.0.1:8080", "Address of the HTTP API.")
	flags.StringVar(&o.DefaultNamespace, "gateway-default-namespace", "default",
		"The namespace that routes under /api use.")
	flags.UintVar(&o.MaxStreams, "gateway-max-streams", 10000,
		"Streams that one replica keeps open at once. 0 means no limit.")
	flags.DurationVar(&o.Heartbeat, "gateway-heartbeat", 15*time.Second,
		"The longest silence on a stream, before a comment keeps it open.")
	flags.DurationVar(&o.WriteTimeout, "gateway-write-timeout", 30*time.Second,
		"How long a client may read nothing before its stream is dropped.")
	flags.DurationVar(&o.RecheckInterval, "gateway-recheck-interval", 20*time.Second,
		"How often the token and rights of an open stream's caller are checked again.")
	flags.Func("gateway-allowed-origins",
		"Sites whose pages may call the HTTP API, with commas, such as https://app.example.com. Default: none.",
		o.addOrigins)
}

// Server returns the gateway as a part of a manager. Its streams break off when ctx ends, and clients reconnect.
func (g *Gateway) Server(ctx context.Context) *manager.Server {
	g.stopping = ctx.Done()
	return &manager.Server{
		Name: "gateway",
		Server: &http.Server{
			Addr: g.Options.BindAddress, Handler: g.Handler(),
			BaseContext:       func(net.Listener) context.Context { return ctx },
			ReadHeaderTimeout: 30 * time.Second, IdleTimeout: 2 * time.Minute,
		},
		ShutdownTimeout: new(2 * time.Second),
	}
}
