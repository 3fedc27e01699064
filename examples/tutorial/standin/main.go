// Command standin plays the model and the tools of the tutorial and the guides, so that they need no API key and
// deploy nothing. It is one file with no dependencies, which a pod can run from a ConfigMap.
package main

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"regexp"
	"strings"
	"sync"
	"time"
)

type object = map[string]any

var (
	deployPrompt = regexp.MustCompile(`(?i)deploy (\S+) to (\w+)`)
	exportPrompt = regexp.MustCompile(`(?i)export the (\w+)`)
)

func main() {
	address := flag.String("listen", "127.0.0.1:8092", "Address to serve on.")
	flag.Parse()
	listener, err := net.Listen("tcp", *address)
	if err != nil {
		log.Fatal(err)
	}
	http.HandleFunc("POST /deploy", deploy)
	jobs := &exports{byKey: map[string]*export{}}
	http.HandleFunc("POST /exports", jobs.start)
	http.HandleFunc("GET /exports/{key}", jobs.poll)
	http.HandleFunc("DELETE /exports/{key}", jobs.stop)
	http.HandleFunc("POST /notify", notify)
	http.HandleFunc("POST /v1/chat/completions", model)
	log.Printf("Serving http://%s", listener.Addr())
	log.Fatal((&http.Server{ReadHeaderTimeout: time.Minute}).Serve(listener))
}

// deploy is an HTTP tool that streams its progress.
func deploy(w http.ResponseWriter, r *http.Request) {
	var args struct{ Version, Environment string }
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	log.Printf("Deploying %q to %q", args.Version, args.Environment)
	for replica := 1; replica <= 3; replica++ {
		send(w, "output", fmt.Sprintf("%d of 3 replicas updated", replica))
		time.Sleep(time.Second)
	}
	send(w, "result", args.Version+" is live in "+args.Environment)
}

// exports is an HTTP tool that works as a job. It names each job by its idempotency key, so a retry starts no other.
type exports struct {
	sync.Mutex
	byKey map[string]*export
}

type export struct {
	table   string
	percent int
}

func (e *exports) start(w http.ResponseWriter, r *http.Request) {
	var args struct{ Table string }
	if err := json.NewDecoder(r.Body).Decode(&args); err != nil {
		http.Error(w, err.Error(), http.StatusBadRequest)
		return
	}
	key := r.Header.Get("Idempotency-Key")
	e.Lock()
	defer e.Unlock()
	if e.byKey[key] == nil {
		log.Printf("Exporting %q", args.Table)
		e.byKey[key] = &export{table: args.Table}
	}
	w.Header().Set("Location", "/exports/"+url.PathEscape(key))
	w.WriteHeader(http.StatusAccepted)
}

// poll does a quarter of the work each time that it is asked.
func (e *exports) poll(w http.ResponseWriter, r *http.Request) {
	e.Lock()
	defer e.Unlock()
	job := e.byKey[r.PathValue("key")]
	switch {
	case job == nil:
		http.NotFound(w, r)
	case job.percent < 100:
		job.percent += 25
		w.Header().Set("Retry-After", "1")
		w.WriteHeader(http.StatusAccepted)
		fmt.Fprintf(w, `{"percent": %d}`, job.percent)
	default:
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(job.table + ".csv is ready")
	}
}

func (e *exports) stop(_ http.ResponseWriter, r *http.Request) {
	e.Lock()
	defer e.Unlock()
	delete(e.byKey, r.PathValue("key"))
}

// notify receives callbacks.
func notify(_ http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	log.Printf("Notified: %s", body)
}

// model speaks just enough of the Chat Completions API to reply to the last message.
func model(w http.ResponseWriter, r *http.Request) {
	var request struct {
		Messages []struct{ Role, Content string }
	}
	if err := json.NewDecoder(r.Body).Decode(&request); err != nil || len(request.Messages) == 0 {
		http.Error(w, "the stand-in takes only messages of plain text", http.StatusBadRequest)
		return
	}
	last := request.Messages[len(request.Messages)-1]
	deployment, table := deployPrompt.FindStringSubmatch(last.Content), exportPrompt.FindStringSubmatch(last.Content)
	var choice object
	switch {
	case last.Role == "tool":
		choice = say("I have asked for that, and will tell you how it ends.")
	case strings.HasPrefix(last.Content, "<background-task-outcome"):
		choice = say(report(last.Content))
	case deployment != nil:
		choice = call("deploy", object{"version": deployment[1], "environment": deployment[2]})
	case table != nil:
		choice = call("export", object{"table": table[1]})
	default:
		choice = say(`I am a script. Try "Deploy v2 to production."`)
	}
	send(w, "message", object{"choices": []object{choice}})
	fmt.Fprint(w, "data: [DONE]\n\n")
}

func say(text string) object {
	return object{"delta": object{"content": text}, "finish_reason": "stop"}
}

func call(tool string, args object) object {
	arguments, _ := json.Marshal(args)
	function := object{"name": tool, "arguments": string(arguments)}
	calls := []object{{"index": 0, "id": rand.Text(), "type": "function", "function": function}}
	return object{"delta": object{"tool_calls": calls}, "finish_reason": "tool_calls"}
}

// report puts a task's outcome, which is JSON on the line after its tag, into words.
func report(message string) string {
	var outcome struct{ ToolName, Status, Result, Error string }
	_, data, _ := strings.Cut(message, "\n")
	if err := json.NewDecoder(strings.NewReader(data)).Decode(&outcome); err != nil {
		return "I cannot read this outcome."
	}
	return fmt.Sprintf("The %s %s: %s", outcome.ToolName, outcome.Status, cmp.Or(outcome.Result, outcome.Error))
}

func send(w http.ResponseWriter, event string, value any) {
	data, _ := json.Marshal(value)
	w.Header().Set("Content-Type", "text/event-stream")
	fmt.Fprintf(w, "event: %s\ndata: %s\n\n", event, data)
	_ = http.NewResponseController(w).Flush()
}
