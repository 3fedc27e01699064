// Package browser starts a headless Chromium that reaches nothing but loopback.
package browser

import (
	"cmp"
	"os"
	"os/exec"

	"github.com/go-rod/rod"
	"github.com/go-rod/rod/lib/launcher"
)

// Start returns the browser that CHROMIUM names, or else chromium, and what ends it.
func Start() (browser *rod.Browser, stop func(), err error) {
	// Left to itself, the launcher would download a browser.
	binary, err := exec.LookPath(cmp.Or(os.Getenv("CHROMIUM"), "chromium"))
	if err != nil {
		return nil, nil, err
	}
	chromium := launcher.New().Bin(binary).Leakless(false).NoSandbox(os.Geteuid() == 0).
		Set("disable-gpu").Set("disable-quic").Set("disable-component-update").Set("no-proxy-server").
		Set("hide-scrollbars").Set("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1")
	url, err := chromium.Launch()
	if err != nil {
		return nil, nil, err
	}
	stop = func() {
		chromium.Kill()
		chromium.Cleanup()
	}
	browser = rod.New().ControlURL(url).NoDefaultDevice()
	if err := browser.Connect(); err != nil {
		stop()
		return nil, nil, err
	}
	return browser, stop, nil
}
