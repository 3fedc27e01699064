package playground

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/offstage-dev/offstage/test/stack"
)

const (
	// localModel is the MODEL that stands for llama.cpp with the files that hack/llm.mk makes.
	localModel = "local"
	// LocalSlots is how many requests the local model takes at once, and LocalContext the tokens of each.
	LocalSlots   = 4
	LocalContext = 1536
)

// startLocalModel starts llama.cpp's server at the lowest priority, with $LLM_THREADS threads, and waits for it.
func startLocalModel(ctx context.Context) (_ Model, stop func(), err error) {
	root, err := stack.Root()
	if err != nil {
		return Model{}, nil, err
	}
	port, err := freePort()
	if err != nil {
		return Model{}, nil, err
	}
	dir := filepath.Join(root, "bin", "llm")
	logFile := filepath.Join(dir, "server-"+port+".log")
	fmt.Println("Starting llama.cpp.")
	server := exec.Command("nice", "-n", "19", filepath.Join(dir, "env", "bin", "llama-server"),
		"--model", filepath.Join(dir, "model.gguf"), "--port", port, "--log-file", logFile,
		"--jinja", "--chat-template-file", filepath.Join(root, "hack", "llm", "smollm2.jinja"),
		"--threads", cmp.Or(os.Getenv("LLM_THREADS"), "1"), "--temp", "0", "--predict", "200",
		"--parallel", strconv.Itoa(LocalSlots), "--ctx-size", strconv.Itoa(LocalSlots*LocalContext))
	if err := server.Start(); err != nil {
		return Model{}, nil, err
	}
	running, ended := context.WithCancel(context.Background())
	go func() {
		// However it ends, its log has the reason.
		_ = server.Wait()
		ended()
	}()
	kill := func() {
		_ = server.Process.Kill()
		<-running.Done()
	}

	url := "http://127.0.0.1:" + port
	err = wait.PollUntilContextCancel(ctx, 200*time.Millisecond, true, func(context.Context) (bool, error) {
		if running.Err() != nil {
			return false, errors.New("llama-server has ended: see " + logFile)
		}
		return isHealthy(url), nil
	})
	if err != nil {
		kill()
		return Model{}, nil, err
	}
	stop = func() {
		kill()
		_ = os.Remove(logFile)
	}
	return Model{Name: "openai-compatible/SmolLM2-1.7B-Instruct", BaseURL: url + "/v1"}, stop, nil
}

func isHealthy(url string) bool {
	response, err := http.Get(url + "/health")
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func freePort() (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	_, port, err := net.SplitHostPort(listener.Addr().String())
	return port, errors.Join(err, listener.Close())
}
