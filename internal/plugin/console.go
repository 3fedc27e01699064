package plugin

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/offstage-dev/offstage/client"
	"github.com/offstage-dev/offstage/internal/plugin/locate"
)

const (
	signInPath = "/sign-in"
	// proxyHeader tells the console that a refusal is about the kubeconfig's credentials.
	proxyHeader = "Offstage-Console-Proxy"

	howToSignIn = "Sign in to the cluster again, until kubectl works with the same context, and then try again here. " +
		"If you gave --token, start kubectl offstage console anew."
	howToOpen = "To open this page as yourself, run kubectl offstage console 'URL' with the page's whole address."
)

// browsers holds the command that opens a link, where that is not xdg-open.
var browsers = map[string]string{"darwin": "open", "windows": "explorer"}

var errLinkReused = errors.New("the link was opened a second time, by another browser or user, so the console has stopped; start it again for a new link")

func (a *app) consoleCommand() *cobra.Command {
	var port uint16
	var open bool
	cmd := &cobra.Command{
		Use:   "console [URL]",
		Short: "Open the web console with your own identity, or a page of it that somebody passed on",
		Args:  arguments(0, 1), ValidArgsFunction: cobra.NoFileCompletions,
		RunE: a.action(func(ctx context.Context, args []string) error {
			page, err := a.firstPage(args)
			if err != nil {
				return err
			}
			// A terminal is a better place than a browser to learn that signing in fails.
			_, err = a.client.ListRuns(ctx, client.RunFilter{Page: client.Page{Size: 1}})
			if err != nil && !errors.Is(err, client.ErrForbidden) {
				return err
			}
			return a.serveConsole(ctx, port, open, page)
		}),
	}
	cmd.Flags().Uint16Var(&port, "port", 0, "The port on 127.0.0.1. Default: any that is free")
	cmd.Flags().BoolVar(&open, "open", true, "Open the link in a browser")
	return cmd
}

// firstPage returns the part of the console's address after #. Of a URL that was passed on, nothing else is used.
func (a *app) firstPage(args []string) (string, error) {
	if len(args) == 0 {
		return "/inbox?" + url.Values{"namespace": {a.gateway.Namespace}}.Encode(), nil
	}
	address, err := url.Parse(args[0])
	if err != nil || !strings.HasPrefix(address.Fragment, "/") {
		return "", errors.New("URL: must be the address of a page of the console, which ends like /console/#/runs")
	}
	return address.EscapedFragment(), nil
}

func (a *app) serveConsole(ctx context.Context, port uint16, open bool, page string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", fmt.Sprintf("127.0.0.1:%d", port))
	if err != nil {
		return fmt.Errorf("--port: %w", err)
	}
	serving, stop := context.WithCancelCause(ctx)
	guard := &consoleGuard{
		host: listener.Addr().String(), key: rand.Text(), session: rand.Text(), stop: stop,
		home: "/console/#" + page, next: newProxy(a.gateway),
	}
	server := &http.Server{Handler: guard, ReadHeaderTimeout: time.Minute}
	defer server.Close()
	go func() { stop(server.Serve(listener)) }()

	link := "http://" + guard.host + signInPath + "?key=" + guard.key
	remark("This link works once. The console acts as you until Ctrl-C.")
	fmt.Println(link)
	if open {
		// Where there is no browser, the user can follow the printed link.
		go func() { _ = exec.Command(cmp.Or(browsers[runtime.GOOS], "xdg-open"), link).Run() }()
	}
	<-serving.Done()
	if ctx.Err() != nil {
		return nil
	}
	return context.Cause(serving)
}

func newProxy(gateway *locate.Gateway) http.Handler {
	return &httputil.ReverseProxy{
		Transport: &renewingTransport{gateway: gateway},
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(gateway.URL)
			for _, name := range []string{"Authorization", "Cookie", "Origin"} {
				r.Out.Header.Del(name)
			}
		},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, err error) {
			if errors.Is(err, errSignedOut) {
				// After a 401 the console would ask for a token, which this proxy would not pass on.
				w.Header().Set(proxyHeader, "credentials")
				http.Error(w, "Signed out: "+err.Error()+". "+howToSignIn, http.StatusForbidden)
				return
			}
			http.Error(w, "cannot reach the gateway: "+err.Error(), http.StatusBadGateway)
		},
	}
}
