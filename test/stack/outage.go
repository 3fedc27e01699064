package stack

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strconv"
	"strings"
	"syscall"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// launched returns the pid and the arguments with which kube-apiserver was last started.
func (s *Stack) launched() (pid int, args []string, err error) {
	text, err := os.ReadFile(s.launchFile("kube-apiserver"))
	if err != nil {
		return 0, nil, err
	}
	lines := strings.Split(strings.TrimSuffix(string(text), "\n"), "\n")
	pid, err = strconv.Atoi(lines[0])
	return pid, lines[1:], err
}

// KillAPIServer ends a running kube-apiserver with SIGKILL. etcd goes on.
func (s *Stack) KillAPIServer() error {
	if s.restarted != nil {
		kill(s.restarted)
		return nil
	}
	pid, _, err := s.launched()
	if err != nil {
		return err
	}
	err = syscall.Kill(pid, syscall.SIGKILL)
	// Stop is called only to wait for the exit. It fails if the process exits just before Stop signals it.
	_ = s.env.ControlPlane.APIServer.Stop()
	return err
}

// StartAPIServer starts a killed kube-apiserver as it was, and waits until it serves the manager.
// envtest would wait for /healthz, which under load can take minutes longer.
func (s *Stack) StartAPIServer(ctx context.Context) error {
	_, args, err := s.launched()
	if err != nil {
		return err
	}
	config := rest.CopyConfig(s.Config)
	config.BearerToken = s.ServiceAccount.Token
	asManager, err := newClient(config)
	if err != nil {
		return err
	}
	server := exec.Command(s.env.ControlPlane.APIServer.Path, args...)
	server.Stderr = &s.apiLog
	if err := server.Start(); err != nil {
		return err
	}
	s.restarted = server
	serves := func(ctx context.Context) (bool, error) {
		return asManager.List(ctx, &v1alpha1.BackgroundTaskList{}, client.Limit(1)) == nil, nil
	}
	if err := wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, startTimeout, false, serves); err != nil {
		return fmt.Errorf("waiting for the API server: %w\n%s", err, s.apiLog.tail())
	}
	return nil
}
