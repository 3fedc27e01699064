package operator

import (
	"context"
	"crypto/tls"
	"errors"
	"flag"
	"fmt"
	"net"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/apiserver/pkg/server/dynamiccertificates"
	"k8s.io/client-go/kubernetes"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/offstage-dev/offstage/internal/certs"
	"github.com/offstage-dev/offstage/internal/commalist"
)

// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=extension-apiserver-authentication,verbs=get;list;watch

// Where the API server publishes the authority of its client certificates.
const (
	clientCAConfigMap = "extension-apiserver-authentication"
	clientCAKey       = "client-ca-file"
)

type tlsOptions struct {
	gatewayAddress, certDir string
	secret                  types.NamespacedName
	hosts                   []string
}

func (t *tlsOptions) bindFlags(flags *flag.FlagSet) {
	flags.StringVar(&t.gatewayAddress, "gateway-tls-bind-address", "", "Address of the HTTP API over TLS. It needs --tls-secret or --tls-cert-dir.")
	flags.StringVar(&t.certDir, "tls-cert-dir", "",
		"Directory with your tls.crt and tls.key, for the gateway. Without --tls-secret they serve tool pods too, which then trust its ca.crt.")
	flags.Func("tls-secret", "NAMESPACE/NAME of the Secret in which the manager keeps a certificate authority of its own.", t.setSecret)
	flags.Func("tls-hosts", "Comma-separated names and IPs for the manager's own certificate, besides loopback and the shim's address.", t.addHosts)
}

func (t *tlsOptions) setSecret(text string) error {
	t.secret.Namespace, t.secret.Name, _ = strings.Cut(text, "/")
	if len(validation.IsDNS1123Label(t.secret.Namespace))+len(validation.IsDNS1123Subdomain(t.secret.Name)) > 0 {
		return errors.New("must be NAMESPACE/NAME")
	}
	return nil
}

func (t *tlsOptions) addHosts(list string) error {
	for _, host := range commalist.Split(strings.ToLower(list)) {
		if net.ParseIP(host) == nil && len(validation.IsDNS1123Subdomain(strings.TrimPrefix(host, "*."))) > 0 {
			return fmt.Errorf("%q is not a DNS name or an IP; give no scheme and no port", host)
		}
		t.hosts = append(t.hosts, host)
	}
	return nil
}

// loadCertificates finds the certificates of the gateway and of the listener for shims. Given both
// kinds, shims get the manager's own: a running pod could not follow a user's to another authority.
func (p *parts) loadCertificates(ctx context.Context) error {
	shimHost, _, _ := net.SplitHostPort(p.pod.AdvertiseAddress)
	if p.tls.secret.Name != "" {
		authority, err := p.newAuthority(ctx, shimHost)
		if err != nil {
			return fmt.Errorf("--tls-secret: %w", err)
		}
		p.certificate, p.pod.Certificate = authority, authority
	}
	if p.tls.certDir != "" {
		files, err := certs.OpenFiles(p.tls.certDir)
		if err == nil {
			err = p.manager.Add(everyReplica(files.Start))
		}
		if err != nil {
			return fmt.Errorf("--tls-cert-dir: %w", err)
		}
		p.certificate = files
		if shimHost != "" && p.pod.Certificate == nil {
			if err := certs.Verify(files, shimHost); err != nil {
				return fmt.Errorf("--tls-cert-dir: tool pods would not trust this certificate (with --tls-secret they get another): %w", err)
			}
			p.pod.Certificate = files
		}
	}

	if p.certificate == nil && p.tls.gatewayAddress != "" {
		return errors.New("--gateway-tls-bind-address: needs --tls-secret or --tls-cert-dir")
	}
	if p.certificate == nil && shimHost != "" {
		ctrl.LoggerFrom(ctx).Info("Tool pods will use plain HTTP; set --tls-secret or --tls-cert-dir")
	}
	return nil
}

func (p *parts) newAuthority(ctx context.Context, shimHost string) (*certs.Authority, error) {
	// The manager's client would read Secrets from a cache, and only in the namespaces that it serves.
	live, err := client.New(p.manager.GetConfig(), client.Options{HTTPClient: p.manager.GetHTTPClient(), Mapper: p.manager.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	authority := &certs.Authority{
		Client: live, Secret: p.tls.secret, Clock: clock.RealClock{},
		Hosts: append([]string{"localhost", "127.0.0.1", "::1"}, p.tls.hosts...),
	}
	if shimHost != "" {
		authority.Hosts = append(authority.Hosts, shimHost)
	}
	return authority, errors.Join(authority.Refresh(ctx), p.manager.Add(everyReplica(authority.Start)))
}

// clientCA follows the authority of the cluster's client certificates until alive ends. It returns
// nil if the gateway has no TLS port, or the cluster has no such authority.
func (p *parts) clientCA(ctx, alive context.Context) (dynamiccertificates.CAContentProvider, error) {
	if p.tls.gatewayAddress == "" {
		return nil, nil
	}
	cluster, err := kubernetes.NewForConfigAndClient(p.manager.GetConfig(), p.manager.GetHTTPClient())
	if err != nil {
		return nil, err
	}
	published, err := cluster.CoreV1().ConfigMaps(metav1.NamespaceSystem).Get(ctx, clientCAConfigMap, metav1.GetOptions{})
	if err != nil && !apierrors.IsNotFound(err) {
		return nil, fmt.Errorf("reading the cluster's client CA: %w", err)
	} else if err != nil || published.Data[clientCAKey] == "" {
		ctrl.LoggerFrom(ctx).Info("The cluster publishes no client CA, so the gateway takes only tokens")
		return nil, nil
	}
	authority, err := dynamiccertificates.NewDynamicCAFromConfigMapController("client-ca", metav1.NamespaceSystem, clientCAConfigMap, clientCAKey, cluster)
	if err != nil {
		return nil, err
	}
	go authority.Run(alive, 1)
	// Until it is loaded, a good certificate would get a 401.
	if err := wait.PollUntilContextTimeout(ctx, 10*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		return len(authority.CurrentCABundleContent()) > 0, nil
	}); err != nil {
		return nil, fmt.Errorf("watching the cluster's client CA: %w", err)
	}
	return authority, nil
}

// serveTLS adds a server of the gateway on the TLS port, if there is one.
func (p *parts) serveTLS(ctx context.Context, server *manager.Server) error {
	if p.tls.gatewayAddress == "" {
		return nil
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", p.tls.gatewayAddress)
	if err != nil {
		return fmt.Errorf("--gateway-tls-bind-address: %w", err)
	}
	server.Name, server.Listener = "gateway-tls", tls.NewListener(listener, &tls.Config{
		GetCertificate: p.certificate.GetCertificate,
		// The gateway checks the certificate, so that a caller with a foreign one can still use a token.
		ClientAuth: tls.RequestClientCert,
		// A browser opens only six HTTP/1 streams to a host.
		NextProtos: []string{"h2", "http/1.1"},
	})
	return p.manager.Add(everyReplica(server.Start))
}
