package stack

import (
	"os"
	"os/exec"
	"path/filepath"
)

// AlertmanagerProgram is the name of Debian's build. make test puts it on PATH.
const AlertmanagerProgram = "prometheus-alertmanager"

// Alertmanager is a real Prometheus Alertmanager, with clustering turned off.
type Alertmanager struct {
	// URL has no path.
	URL string

	port    port
	process *exec.Cmd
	log     logBuffer
}

// StartAlertmanager launches an Alertmanager that keeps its files in dir. It does not wait for it to listen.
func StartAlertmanager(dir, config string) (a *Alertmanager, err error) {
	a = &Alertmanager{}
	if a.port, err = reservePort(); err != nil {
		return nil, err
	}
	a.URL = "http://" + a.port.address
	path := filepath.Join(dir, "alertmanager.yaml")
	argv := tethered(AlertmanagerProgram, "--config.file="+path, "--storage.path="+dir,
		"--web.listen-address="+a.port.address, "--cluster.listen-address=")
	a.process = exec.Command(argv[0], argv[1:]...)
	a.process.Stdout, a.process.Stderr = &a.log, &a.log
	if err = os.WriteFile(path, []byte(config), 0o600); err == nil {
		err = a.process.Start()
	}
	if err != nil {
		a.Close()
		return nil, err
	}
	return a, nil
}

// Log returns what it has printed.
func (a *Alertmanager) Log() string { return a.log.String() }

// Close kills the process and gives up its port.
func (a *Alertmanager) Close() {
	kill(a.process)
	a.port.release()
}
