// Command standin plays the on-call example's model, MCP server and chat service, so that it needs no API key and
// restarts nothing.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"log"
	"net"
	"net/http"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func main() {
	address := flag.String("listen", "127.0.0.1:8093", "Address to serve on.")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	server := mcp.NewServer(&mcp.Implementation{Name: "cluster", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "read_logs", Description: "Read the last lines of a service's log."}, readLogs)
	mcp.AddTool(server, &mcp.Tool{Name: "restart", Description: "Restart a service."}, restart)
	http.Handle("/mcp", mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil))
	http.HandleFunc("POST /chat", chat)
	http.HandleFunc("POST /v1/chat/completions", model)
	log.Printf("Serving http://%s", listener.Addr())
	log.Fatal((&http.Server{ReadHeaderTimeout: time.Minute}).Serve(listener))
}

type target struct {
	Service string `json:"service"`
}

func readLogs(_ context.Context, _ *mcp.CallToolRequest, args target) (*mcp.CallToolResult, any, error) {
	return textResult(args.Service + ": connection pool exhausted"), nil, nil
}

func restart(_ context.Context, _ *mcp.CallToolRequest, args target) (*mcp.CallToolResult, any, error) {
	log.Printf("Restarting %q", args.Service)
	return textResult(args.Service + " is up again"), nil, nil
}

func textResult(text string) *mcp.CallToolResult {
	return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}

// chat is a chat service's incoming webhook, which takes only its own kind of message.
func chat(w http.ResponseWriter, r *http.Request) {
	var message struct{ Text string }
	if err := json.NewDecoder(r.Body).Decode(&message); err != nil || message.Text == "" {
		http.Error(w, "a message needs text", http.StatusBadRequest)
		return
	}
	log.Printf("Chat: %q", message.Text)
}
