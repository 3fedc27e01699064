// Package stack runs Offstage for tests, the demo and development: a real etcd and kube-apiserver
// on loopback, and the real manager binary under its own role. There is no kubelet and no garbage
// collector.
package stack

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"time"

	"github.com/go-logr/logr"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	logf "sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

const (
	managerNamespace = "offstage-system"
	// startTimeout is generous because suites start their stacks side by side on small machines.
	startTimeout = 2 * time.Minute
)

// Options adjust a stack.
type Options struct {
	// Audit logs writes to offstage.dev resources, for [Stack.Writes].
	Audit bool
	// APIServerFlags replace or add to kube-apiserver's flags. Names have no leading dashes.
	APIServerFlags map[string]string
	// Bare leaves out Offstage's CRDs, namespace and roles, for a test that installs them.
	Bare bool
}

// Stack is a running control plane with Offstage's CRDs and RBAC installed.
type Stack struct {
	// Admin may do anything.
	Admin Identity
	// User may do nothing until it is granted rights.
	User Identity
	// ServiceAccount is the manager's identity. It has the rights in config/rbac alone.
	ServiceAccount Identity

	// Client acts as Admin and has no cache.
	Client client.WithWatch
	// Config is Admin's.
	Config *rest.Config
	// Assets is the directory that holds kubectl.
	Assets string
	// Dir is scratch space that Stop removes.
	Dir string

	env     *envtest.Environment
	apiPort port
	apiLog  logBuffer
	// restarted is the API server, once the one that envtest started has been replaced.
	restarted *exec.Cmd

	mu       sync.Mutex
	managers []*Manager
}

// Start runs the binaries in $KUBEBUILDER_ASSETS and installs the manifests of the checkout that
// holds the working directory.
func Start(ctx context.Context, options Options) (*Stack, error) {
	assets := os.Getenv("KUBEBUILDER_ASSETS")
	if assets == "" {
		return nil, errors.New("KUBEBUILDER_ASSETS is not set: " +
			"use make test, or set it to the directory that make assets prints")
	}
	assets, err := filepath.Abs(assets)
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "offstage-stack-")
	if err != nil {
		return nil, err
	}
	// Without a logger controller-runtime prints a stack trace. One that was set earlier stays.
	logf.SetLogger(logr.Discard())

	s := &Stack{
		Admin:          newIdentity(dir, "admin", "system:masters"),
		User:           newIdentity(dir, "user"),
		ServiceAccount: newIdentity(dir, ManagerUser, "system:serviceaccounts"),
		Assets:         assets,
		Dir:            dir,
		// Left unset, this would follow USE_EXISTING_CLUSTER to somebody's real cluster.
		env: &envtest.Environment{UseExistingCluster: new(false)},
	}
	if err := s.start(ctx, options); err != nil {
		return nil, errors.Join(err, s.Stop())
	}
	return s, nil
}

func (s *Stack) start(ctx context.Context, options Options) error {
	root, err := Root()
	if err != nil {
		return err
	}
	if err := s.configureControlPlane(options); err != nil {
		return err
	}
	s.env.ControlPlane.APIServer.Err = &s.apiLog
	s.env.ControlPlaneStartTimeout = startTimeout
	if !options.Bare {
		s.env.CRDDirectoryPaths = []string{filepath.Join(root, "config", "crd", "bases")}
	}
	s.env.CRDInstallOptions.MaxTime = startTimeout
	s.env.ErrorIfCRDPathMissing = true
	server, err := s.env.Start()
	if err != nil {
		return fmt.Errorf("starting the control plane: %w\n%s", err, s.apiLog.tail())
	}

	for _, identity := range s.identities() {
		if err := identity.writeKubeconfig(server); err != nil {
			return err
		}
	}
	s.Config = rest.AnonymousClientConfig(server)
	s.Config.BearerToken = s.Admin.Token
	if s.Client, err = newClient(s.Config); err != nil {
		return err
	}
	if options.Bare {
		return nil
	}

	if err := s.Client.Create(ctx, &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{Name: managerNamespace}}); err != nil {
		return err
	}
	_, err = s.Kubectl(ctx, "", "create", "--validate=false", "--kustomize", filepath.Join(root, "config", "rbac"))
	return err
}

func (s *Stack) configureControlPlane(options Options) (err error) {
	plane := &s.env.ControlPlane
	plane.KubectlPath = filepath.Join(s.Assets, "kubectl")
	plane.Etcd = &envtest.Etcd{DataDir: filepath.Join(s.Dir, "etcd")}
	if plane.Etcd.Path, err = s.tetheredAsset("etcd"); err != nil {
		return err
	}
	server := plane.GetAPIServer()
	server.CertDir = s.Dir
	if s.apiPort, err = reservePort(); err != nil {
		return err
	}
	server.Address, server.Port, _ = net.SplitHostPort(s.apiPort.address)
	if server.Path, err = s.tetheredAsset("kube-apiserver"); err != nil {
		return err
	}

	tokens := filepath.Join(s.Dir, "tokens.csv")
	if err := writeTokenFile(tokens, s.identities()); err != nil {
		return err
	}
	flags := server.Configure().
		Set("token-auth-file", tokens).
		// Nothing here needs the kubernetes Service, and finding its address needs a default route.
		Set("advertise-address", "127.0.0.1").
		Set("endpoint-reconciler-type", "none").
		// Fair queueing costs CPU on each request, and there is nobody to be fair to.
		Set("enable-priority-and-fairness", "false").
		// Otherwise an open watch holds up the shutdown for a minute.
		Set("shutdown-send-retry-after", "true")
	if options.Audit {
		if err := s.configureAudit(flags); err != nil {
			return err
		}
	}
	for name, value := range options.APIServerFlags {
		flags.Set(name, value)
	}
	return nil
}

func newClient(config *rest.Config) (client.WithWatch, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(clientgoscheme.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	return client.NewWithWatch(config, client.Options{Scheme: scheme})
}

// NewNamespace creates a namespace with a fresh name, which keeps one test's objects from another's.
func (s *Stack) NewNamespace(ctx context.Context) (string, error) {
	namespace := &corev1.Namespace{ObjectMeta: metav1.ObjectMeta{GenerateName: "test-"}}
	err := s.Client.Create(ctx, namespace)
	return namespace.Name, err
}

// Stop kills the stack's managers, ends the control plane and removes their files.
func (s *Stack) Stop() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, manager := range s.managers {
		manager.Close()
	}
	var err error
	if s.restarted != nil {
		err = s.KillAPIServer()
	}
	if s.env.ControlPlane.Etcd != nil {
		err = errors.Join(err, s.env.Stop())
	}
	s.apiPort.release()
	return errors.Join(err, os.RemoveAll(s.Dir))
}

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	dir, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for ; dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "PROJECT")); err == nil {
			return dir, nil
		}
	}
	return "", errors.New("the working directory is not inside a checkout of Offstage")
}
