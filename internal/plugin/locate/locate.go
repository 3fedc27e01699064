// Package locate finds the gateway that belongs to a kubeconfig, and signs in there as its user.
//
// Whoever gets the user's token can act as the user. So the gateway's place is taken only from the
// user, or from an object that none but a cluster's admins can write.
package locate

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"time"

	"github.com/spf13/pflag"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/transport"
)

// Extension is the name under which a kubeconfig's cluster may hold a [Place].
const Extension = "offstage.dev/gateway"

// Place says where a gateway is. The empty one is looked up in the cluster.
type Place struct {
	URL string `json:"url,omitempty"`
	// CertificateAuthority is the file that vouches for URL. Default: the system's authorities.
	CertificateAuthority string `json:"certificate-authority,omitempty"`
	// Namespace is that of the manager, which is then reached through the API server.
	Namespace string `json:"namespace,omitempty"`
}

// Flags are kubectl's flags for choosing a cluster and a user, and those for a [Place].
type Flags struct {
	rules     *clientcmd.ClientConfigLoadingRules
	overrides clientcmd.ConfigOverrides
	place     Place
}

// Gateway is a way to a gateway.
type Gateway struct {
	URL *url.URL
	// Transport adds the user's credentials to every request, so it must not follow redirects.
	Transport http.RoundTripper
	// Namespace is the one that the user works in.
	Namespace string
	// Timeout is that of --request-timeout.
	Timeout time.Duration

	// flags lead here again, and cluster is the address of the API server that they named.
	flags   Flags
	cluster string
}

// Renew returns a way to the same gateway with the credentials that the kubeconfig has now. It keeps to the context
// that was current at first, so that a user who has moved on to another cluster does not act there unawares.
func (g *Gateway) Renew(ctx context.Context) (*Gateway, error) {
	renewed, err := g.flags.Find(ctx)
	if err == nil && (renewed.cluster != g.cluster || renewed.URL.String() != g.URL.String()) {
		return nil, errors.New("the kubeconfig now leads to another cluster or gateway")
	}
	return renewed, err
}

// Bind adds the flags.
func (f *Flags) Bind(flags *pflag.FlagSet) {
	f.rules = clientcmd.NewDefaultClientConfigLoadingRules()
	flags.StringVar(&f.rules.ExplicitPath, clientcmd.RecommendedConfigPathFlag, "", "Path of the kubeconfig to use")
	names := clientcmd.RecommendedConfigOverrideFlags("")
	names.ClusterOverrideFlags.APIServer.ShortName = "s"
	clientcmd.BindOverrideFlags(&f.overrides, flags, names)
	flags.StringVar(&f.place.URL, "gateway-url", "", "Address of the gateway, which gets your credentials. Default: found through the kubeconfig")
	flags.StringVar(&f.place.CertificateAuthority, "gateway-certificate-authority", "", "Path of the certificate that vouches for the gateway's URL")
	flags.StringVar(&f.place.Namespace, "gateway-namespace", "", "Namespace of the manager, whose pod gets your credentials")
}

// ForKubectl returns the flags with which kubectl itself reaches the same cluster, in a namespace.
// It leaves out credentials.
func (f *Flags) ForKubectl(namespace string) []string {
	return given([][2]string{
		{"--kubeconfig", f.rules.ExplicitPath},
		{"--context", f.overrides.CurrentContext},
		{"--cluster", f.overrides.Context.Cluster},
		{"--user", f.overrides.Context.AuthInfo},
		{"--server", f.overrides.ClusterInfo.Server},
		{"-n", cmp.Or(namespace, f.overrides.Context.Namespace)},
	})
}

// ForPlugin adds the flags with which another command of the plugin reaches the same gateway.
func (f *Flags) ForPlugin(namespace string) []string {
	return append(f.ForKubectl(namespace), given([][2]string{
		{"--gateway-url", f.place.URL},
		{"--gateway-certificate-authority", f.place.CertificateAuthority},
		{"--gateway-namespace", f.place.Namespace},
	})...)
}

// given returns the name and value of each flag that has a value.
func given(pairs [][2]string) (flags []string) {
	for _, flag := range pairs {
		if flag[1] != "" {
			flags = append(flags, flag[:]...)
		}
	}
	return flags
}

// Find returns the gateway.
func (f *Flags) Find(ctx context.Context) (*Gateway, error) {
	kubeconfig := clientcmd.NewNonInteractiveDeferredLoadingClientConfig(f.rules, &f.overrides)
	config, err := kubeconfig.ClientConfig()
	if clientcmd.IsEmptyConfig(err) {
		return nil, errors.New("no kubeconfig was found: set KUBECONFIG or --kubeconfig")
	} else if err != nil {
		return nil, err
	}
	if as := config.Impersonate; as.UserName != "" || as.UID != "" || len(as.Groups) > 0 {
		return nil, errors.New("--as: the gateway does not impersonate, and would act with your own rights")
	}
	raw, err := kubeconfig.RawConfig()
	if err != nil {
		return nil, err
	}
	gateway := &Gateway{Timeout: config.Timeout, flags: *f, cluster: config.Host}
	gateway.flags.overrides.CurrentContext = cmp.Or(f.overrides.CurrentContext, raw.CurrentContext)
	if gateway.Namespace, _, err = kubeconfig.Namespace(); err != nil {
		return nil, err
	}
	place, err := f.choosePlace(kubeconfig)
	if err != nil {
		return nil, err
	}
	return gateway, gateway.connect(ctx, config, place)
}

func (f *Flags) choosePlace(kubeconfig clientcmd.ClientConfig) (place Place, err error) {
	// With --server the credentials may be for another cluster than the kubeconfig's.
	if f.place.URL != "" || f.place.Namespace != "" || f.overrides.ClusterInfo.Server != "" {
		return f.place, nil
	}
	raw, err := kubeconfig.RawConfig()
	if err != nil {
		return place, err
	}
	name := f.overrides.Context.Cluster
	if current := raw.Contexts[cmp.Or(f.overrides.CurrentContext, raw.CurrentContext)]; current != nil {
		name = cmp.Or(name, current.Cluster)
	}
	if cluster := raw.Clusters[name]; cluster != nil {
		if extension, ok := cluster.Extensions[Extension].(*runtime.Unknown); ok {
			if err := json.Unmarshal(extension.Raw, &place); err != nil {
				return place, fmt.Errorf("the extension %s of cluster %q: %w", Extension, name, err)
			}
		}
	}
	place.CertificateAuthority = cmp.Or(f.place.CertificateAuthority, place.CertificateAuthority)
	return place, nil
}

// connect keeps the user's half of the cluster's config, and replaces the server's.
func (g *Gateway) connect(ctx context.Context, cluster *rest.Config, place Place) error {
	config, err := cluster.TransportConfig()
	if err != nil {
		return err
	}
	config.Proxy = nil
	config.TLS.CAFile, config.TLS.CAData, config.TLS.ServerName, config.TLS.Insecure = "", nil, "", false
	if place.URL != "" {
		config.TLS.CAFile = place.CertificateAuthority
		if g.URL, err = parseURL(place.URL); err != nil {
			return err
		}
	} else {
		tunnel, err := newTunnel(ctx, cluster, place.Namespace)
		if err != nil {
			return err
		}
		// The API server vouches for the tunnel's far end. TLS is inside it to carry a client certificate.
		config.TLS.Insecure = true
		config.DialHolder, config.Proxy = &transport.DialHolder{Dial: tunnel.dial}, http.ProxyURL(nil)
		g.URL = &url.URL{Scheme: "https", Host: "offstage." + tunnel.namespace + ".svc"}
	}
	g.Transport, err = transport.New(config)
	return err
}

func parseURL(text string) (*url.URL, error) {
	address, err := url.Parse(text)
	if err != nil || address.Host == "" || address.Scheme != "http" && address.Scheme != "https" {
		return nil, errors.New("the gateway's URL must be like https://offstage.example.com")
	}
	if host := address.Hostname(); address.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		return nil, fmt.Errorf("the gateway's URL must be https: your credentials would travel to %s in the clear", host)
	}
	return address, nil
}
