// Command webapp serves examples/webapp against make dev, with stand-ins for its issuer, its shop and its model.
package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/client-go/tools/clientcmd"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/hack/internal/playground"
	"github.com/offstage-dev/offstage/test/scripted"
	"github.com/offstage-dev/offstage/test/stack"
)

func main() { playground.Main(run) }

func run(ctx context.Context) error {
	// Without this, the manifests would go to whatever cluster kubectl has.
	gateway := os.Getenv("OFFSTAGE_URL")
	if gateway == "" || os.Getenv("OFFSTAGE_MANAGER_PID") == "" {
		return errors.New("start make dev in another terminal, and run source .dev/env in this one")
	}
	namespace, _, err := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(
		clientcmd.NewDefaultClientConfigLoadingRules(), nil).Namespace()
	if err != nil {
		return err
	}
	root, err := stack.Root()
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:"+cmp.Or(os.Getenv("PORT"), "5173"))
	if err != nil {
		return fmt.Errorf("PORT: %w", err)
	}
	issuer, err := stack.StartIssuer(ctx)
	if err != nil {
		return err
	}
	defer issuer.Close()
	model, shop := scripted.Start(assistant), httptest.NewServer(shopHandler())
	defer model.Close()
	defer shop.Close()
	defer shop.CloseClientConnections()

	origin := "http://" + listener.Addr().String()
	if err := apply(ctx, addresses{app: origin, issuer: issuer.URL, model: model.URL, shop: shop.URL}); err != nil {
		return err
	}
	mux := http.NewServeMux()
	mux.Handle("/", http.FileServer(http.Dir(filepath.Join(root, "examples", "webapp", "dist"))))
	mux.HandleFunc("/config.json", func(w http.ResponseWriter, _ *http.Request) {
		_ = json.NewEncoder(w).Encode(map[string]string{
			"issuer": issuer.URL, "clientId": "web", "api": gateway + "/namespaces/" + namespace + "/api/agents/shop/chat",
		})
	})
	app := &httptest.Server{Listener: listener, Config: &http.Server{Handler: mux}}
	app.Start()
	defer app.Close()
	fmt.Printf("Serving %s\nSign in with any name. The model is a script, not an LLM. Ctrl-C stops it.\n", origin)
	<-ctx.Done()
	return nil
}

type addresses struct{ app, issuer, model, shop string }

// apply applies the example's manifests, pointed at the stand-ins.
func apply(ctx context.Context, at addresses) error {
	dir, err := os.MkdirTemp("", "offstage-webapp-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	toShop := func(tool *v1alpha1.Tool) { tool.Spec.HTTP.URL = v1alpha1.URL(at.shop + "/" + tool.Name) }
	if err := errors.Join(
		playground.Adapt(dir, "webapp/export.yaml", toShop),
		playground.Adapt(dir, "webapp/refund.yaml", toShop),
		playground.Adapt(dir, "webapp/agent.yaml", func(agent *v1alpha1.Agent) {
			agent.Spec.Model = v1alpha1.Model{Name: "openai-compatible/scripted", BaseURL: v1alpha1.URL(at.model)}
			agent.Spec.EndUsers.Issuer, agent.Spec.EndUsers.AllowedOrigins = at.issuer, []string{at.app}
		}),
	); err != nil {
		return err
	}
	for _, args := range [][]string{{"apply", "--filename", dir}, {"wait", "--for=condition=Ready", "agent/shop"}} {
		kubectl := exec.CommandContext(ctx, "kubectl", args...)
		kubectl.Stdout, kubectl.Stderr = os.Stdout, os.Stderr
		if err := kubectl.Run(); err != nil {
			return fmt.Errorf("kubectl %s: %w", args[0], err)
		}
	}
	return nil
}
