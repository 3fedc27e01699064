package stack

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"
)

// Manager runs a manager binary, any number of times, on the same ports and database. Set its
// fields between runs.
type Manager struct {
	// Binary is the path of the program.
	Binary string
	// URL is the gateway's, with no path.
	URL string
	// HealthURL serves /readyz and /healthz.
	HealthURL string
	// Database is a SQLite file or a PostgreSQL URL. Give two managers the same one to have them compete for it.
	Database string
	// Env adds NAME=value pairs to the environment that the process inherits.
	Env []string
	// Output, if set, gets a copy of the log as it is written.
	Output io.Writer

	kubeconfig      string
	gateway, health port
	log             logBuffer
	latest          atomic.Pointer[process]
}

// process is one run of a Manager.
type process struct {
	*os.Process
	exited chan struct{}
	// err is how it ended. Read it after exited is closed.
	err error
	led atomic.Bool
}

// Write looks for the line with which a manager says that it leads.
func (p *process) Write(log []byte) (int, error) {
	if bytes.Contains(log, []byte("Leading")) {
		p.led.Store(true)
	}
	return len(log), nil
}

// NewManager prepares a manager that runs as ServiceAccount. [Stack.Stop] closes it.
func (s *Stack) NewManager(binary string) (*Manager, error) {
	m, err := NewManager(binary, s.ServiceAccount.Kubeconfig, s.Dir)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.managers = append(s.managers, m)
	return m, nil
}

// NewManager prepares a manager for any cluster, with an empty database below scratch. It may call
// loopback URLs and serves no metrics.
func NewManager(binary, kubeconfig, scratch string) (*Manager, error) {
	binary, err := exec.LookPath(binary)
	if err != nil {
		return nil, fmt.Errorf("finding the manager (make sets OFFSTAGE_MANAGER to it): %w", err)
	}
	dir, err := os.MkdirTemp(scratch, "manager-")
	if err != nil {
		return nil, err
	}
	m := &Manager{Binary: binary, kubeconfig: kubeconfig, Database: filepath.Join(dir, "offstage.db")}
	if m.gateway, err = reservePort(); err != nil {
		return nil, err
	}
	if m.health, err = reservePort(); err != nil {
		m.gateway.release()
		return nil, err
	}
	m.URL, m.HealthURL = "http://"+m.gateway.address, "http://"+m.health.address
	return m, nil
}

// Start launches the manager and waits until it is ready; ctx bounds the wait, not the process.
// The flags hold for this run alone, and override the stack's own.
func (m *Manager) Start(ctx context.Context, flags ...string) error {
	if err := m.Launch(flags...); err != nil {
		return err
	}
	if err := m.WaitReady(ctx); err != nil {
		m.Kill()
		return err
	}
	return nil
}

// Launch is Start without the wait, for a manager that is not expected to be ready yet.
func (m *Manager) Launch(flags ...string) error {
	if m.Running() {
		return errors.New("the manager is already running")
	}
	argv := tethered(m.Binary, append([]string{
		"--kubeconfig=" + m.kubeconfig,
		"--database=" + m.Database,
		"--gateway-bind-address=" + m.gateway.address,
		"--health-probe-bind-address=" + m.health.address,
		"--metrics-bind-address=0",
		"--allow-loopback-urls",
	}, flags...)...)
	cmd := exec.Command(argv[0], argv[1:]...)
	cmd.Env = append(os.Environ(), m.Env...)
	p := &process{exited: make(chan struct{})}
	cmd.Stdout = io.MultiWriter(&m.log, p, cmp.Or(m.Output, io.Discard))
	cmd.Stderr = cmd.Stdout
	// In a group of its own it misses the terminal's Ctrl-C, and so gets one signal, from Stop.
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	if err := cmd.Start(); err != nil {
		return err
	}

	p.Process = cmd.Process
	m.latest.Store(p)
	go func() {
		p.err = cmd.Wait()
		close(p.exited)
	}()
	return nil
}

// WaitReady waits until /readyz succeeds, and fails as soon as the manager exits.
func (m *Manager) WaitReady(ctx context.Context) error {
	err := poll(ctx, 20*time.Millisecond, func(ctx context.Context) (bool, error) {
		if !m.Running() {
			return false, errors.Join(errors.New("it is not running"), m.Wait())
		}
		return m.Ready(ctx), nil
	})
	if err != nil {
		return fmt.Errorf("waiting for the manager to be ready: %w\n%s", err, m.log.tail())
	}
	return nil
}

// Ready reports whether /readyz succeeds now.
func (m *Manager) Ready(ctx context.Context) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, m.HealthURL+"/readyz", nil)
	if err != nil {
		return false
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	defer response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// Running reports whether the latest process is alive.
func (m *Manager) Running() bool {
	select {
	case <-m.Exited():
		return false
	default:
		return m.latest.Load() != nil
	}
}

// Leading reports whether the latest process is alive and has taken the lead, which it may since have lost.
func (m *Manager) Leading() bool {
	return m.Running() && m.latest.Load().led.Load()
}

// Pause freezes the process until Wake.
func (m *Manager) Pause() { m.signal(syscall.SIGSTOP) }

// Wake lets a paused process go on.
func (m *Manager) Wake() { m.signal(syscall.SIGCONT) }

// Exited is closed when the latest process has ended. It is nil before the first.
func (m *Manager) Exited() <-chan struct{} {
	if p := m.latest.Load(); p != nil {
		return p.exited
	}
	return nil
}

// PID identifies the latest process. It is 0 before the first.
func (m *Manager) PID() int {
	if p := m.latest.Load(); p != nil {
		return p.Pid
	}
	return 0
}

// Wait blocks until the latest process has ended, and returns an error unless its status was 0.
func (m *Manager) Wait() error {
	p := m.latest.Load()
	if p == nil {
		return nil
	}
	<-p.exited
	return p.err
}

// Kill sends SIGKILL and waits for the process to end. It does nothing if none runs.
func (m *Manager) Kill() {
	m.signal(syscall.SIGKILL)
	_ = m.Wait()
}

// Terminate sends SIGTERM, and does not wait.
func (m *Manager) Terminate() { m.signal(syscall.SIGTERM) }

// Stop sends SIGTERM and returns what Wait does. If ctx ends first, the process is killed.
func (m *Manager) Stop(ctx context.Context) error {
	if !m.Running() {
		return nil
	}
	defer context.AfterFunc(ctx, m.Kill)()
	m.Terminate()
	if err := m.Wait(); err != nil {
		return fmt.Errorf("stopping the manager: %w\n%s", err, m.log.tail())
	}
	return nil
}

// Log returns what all of this manager's runs have printed, up to the last 8 MiB.
func (m *Manager) Log() string {
	return m.log.String()
}

// LogTail returns enough of the log's end to explain a failure.
func (m *Manager) LogTail() string {
	return m.log.tail()
}

func (m *Manager) signal(signal os.Signal) {
	if p := m.latest.Load(); p != nil {
		// This fails only if the process has ended already.
		_ = p.Signal(signal)
	}
}

// Close kills the manager and gives up its ports.
func (m *Manager) Close() {
	m.Kill()
	m.gateway.release()
	m.health.release()
}
