// Package browser starts a headless Chromium that can reach only this machine.
package browser

import (
	"cmp"
	"errors"
	"os"
	"os/exec"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
)

// Browser is a running Chromium.
type Browser struct {
	*rod.Browser

	process *launcher.Launcher
}

// Start runs the browser in $CHROMIUM, or chromium from PATH.
func Start() (*Browser, error) {
	// Left to itself, the launcher would download a browser.
	binary, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		return nil, err
	}
	process := launcher.New().Bin(binary).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("no-proxy-server").
		Set("hide-scrollbars").Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	address, err := process.Launch()
	if err != nil {
		return nil, err
	}
	started := &Browser{Browser: rod.New().ControlURL(address).NoDefaultDevice(), process: process}
	if err := started.Connect(); err != nil {
		started.Stop()
		return nil, errors.Join(errors.New("connecting to Chromium"), err)
	}
	return started, nil
}

// Stop ends the browser and removes its profile.
func (b *Browser) Stop() {
	b.process.Kill()
	b.process.Cleanup()
}
