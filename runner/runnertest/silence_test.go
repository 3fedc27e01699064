package runnertest_test

import (
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/netguard"
	"github.com/offstage-dev/offstage/runner"
	httprunner "github.com/offstage-dev/offstage/runner/http"
	"github.com/offstage-dev/offstage/runner/mcp"
)

var suiteT *testing.T

func TestRunners(t *testing.T) {
	suiteT = t
	RegisterFailHandler(Fail)
	RunSpecs(t, "Long calls")
}

// remote is a runner with a server whose tool does work and then says "done".
type remote func(client *http.Client, work func(context.Context)) (runner.Runner, v1alpha1.ToolSpec, http.Handler)

func overHTTP(client *http.Client, work func(context.Context)) (runner.Runner, v1alpha1.ToolSpec, http.Handler) {
	return httprunner.New(client), v1alpha1.ToolSpec{HTTP: &v1alpha1.HTTPTool{URL: "http://localhost"}},
		http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			work(r.Context())
			_, _ = io.WriteString(w, "done")
		})
}

func overMCP(options sdk.StreamableHTTPOptions) remote {
	return func(client *http.Client, work func(context.Context)) (runner.Runner, v1alpha1.ToolSpec, http.Handler) {
		server := sdk.NewServer(&sdk.Implementation{Name: "slow"}, nil)
		server.AddTool(&sdk.Tool{Name: "work", InputSchema: json.RawMessage(`{"type":"object"}`)},
			func(ctx context.Context, _ *sdk.CallToolRequest) (*sdk.CallToolResult, error) {
				work(ctx)
				return &sdk.CallToolResult{Content: []sdk.Content{&sdk.TextContent{Text: "done"}}}, nil
			})
		return mcp.New(client), v1alpha1.ToolSpec{MCP: &v1alpha1.MCPTool{URL: "http://localhost"}},
			sdk.NewStreamableHTTPHandler(func(*http.Request) *sdk.Server { return server }, &options)
	}
}

// behindImpatientProxy cuts the stream that a session keeps open for the server's own messages.
func behindImpatientProxy(inner remote) remote {
	return func(client *http.Client, work func(context.Context)) (runner.Runner, v1alpha1.ToolSpec, http.Handler) {
		subject, spec, handler := inner(client, work)
		return subject, spec, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet {
				ctx, cancel := context.WithTimeout(r.Context(), time.Minute)
				defer cancel()
				r = r.WithContext(ctx)
			}
			handler.ServeHTTP(w, r)
		})
	}
}

type silentCall struct {
	Result string
	Err    error
	// Worked is how long the tool ran.
	Worked time.Duration
}

// callSilent runs a tool that says nothing for an hour, on a fake clock and with the manager's own HTTP client.
func callSilent(connect remote, timeout time.Duration) (call silentCall) {
	synctest.Test(suiteT, func(*testing.T) {
		listener := make(pipeListener)
		client := netguard.Guard{Dial: listener.dial}.Client()
		worked := make(chan time.Duration, 1)
		subject, spec, handler := connect(client, func(ctx context.Context) {
			start := time.Now()
			select {
			case <-ctx.Done():
			case <-time.After(time.Hour):
			}
			worked <- time.Since(start)
		})
		server := &http.Server{Handler: handler}
		go func() { _ = server.Serve(listener) }()
		defer server.Close()

		ctx, cancel := context.WithTimeout(context.Background(), timeout)
		defer cancel()
		outcome, err := subject.Run(ctx, &runner.Attempt{Tool: &v1alpha1.Tool{Spec: spec}, Member: "work", Args: json.RawMessage(`{}`)})
		call = silentCall{Result: string(outcome.Value), Err: err, Worked: <-worked}
		synctest.Wait()
	})
	return call
}

var _ = DescribeTableSubtree("A tool that is silent for an hour", func(connect remote) {
	It("completes within a longer timeout", func() {
		Expect(callSilent(connect, 2*time.Hour)).To(Equal(silentCall{Result: `"done"`, Worked: time.Hour}))
	})

	It("is stopped by a shorter one", func() {
		Expect(callSilent(connect, 2*time.Second)).To(Equal(silentCall{Err: context.DeadlineExceeded, Worked: 2 * time.Second}))
	})
},
	Entry("over HTTP", overHTTP),
	Entry("over MCP with sessions", overMCP(sdk.StreamableHTTPOptions{})),
	Entry("over MCP with plain JSON replies", overMCP(sdk.StreamableHTTPOptions{JSONResponse: true})),
	Entry("over MCP without sessions", overMCP(sdk.StreamableHTTPOptions{Stateless: true, PropagateRequestCancellation: true})),
	Entry("over MCP through a proxy that cuts idle streams", behindImpatientProxy(overMCP(sdk.StreamableHTTPOptions{}))),
)

// pipeListener connects in memory, since the fake clock stands still while a socket is being read.
type pipeListener chan net.Conn

func (l pipeListener) dial(context.Context, string, string) (net.Conn, error) {
	client, server := net.Pipe()
	l <- server
	return client, nil
}

func (l pipeListener) Accept() (net.Conn, error) {
	if conn, open := <-l; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l pipeListener) Close() error {
	close(l)
	return nil
}

func (pipeListener) Addr() net.Addr { return &net.UnixAddr{Name: "pipe"} }
