package pod

import (
	"flag"
	"fmt"
	"net"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/certs"
	"github.com/offstage-dev/offstage/runner"
)

// Options configure the Runner. Pod tools are off unless ShimImage and AdvertiseAddress are both set.
type Options struct {
	// ShimImage is the image from which each pod copies the shim.
	ShimImage string
	// BindAddress is where the manager listens for shims.
	BindAddress string
	// AdvertiseAddress is the host:port at which pods reach BindAddress. It must outlive a restart.
	AdvertiseAddress string
	// Certificate must cover the host of AdvertiseAddress. Without one, shims use plain HTTP.
	Certificate certs.Source
}

// BindFlags sets the defaults and registers a flag for each option.
func (o *Options) BindFlags(flags *flag.FlagSet) {
	flags.StringVar(&o.ShimImage, "shim-image", "",
		"Image from which the pods of pod tools copy the shim. Pod tools need it.")
	flags.StringVar(&o.BindAddress, "shim-bind-address", ":8083",
		"Address on which to listen for the pods of pod tools.")
	flags.StringVar(&o.AdvertiseAddress, "shim-advertise-address", "",
		"The host:port at which pods reach --shim-bind-address, such as a Service's. Pod tools need it.")
}

// missing returns why pod tools are off, or nil.
func (o *Options) missing() error {
	var flags []string
	if o.ShimImage == "" {
		flags = append(flags, "--shim-image")
	}
	if o.AdvertiseAddress == "" {
		flags = append(flags, "--shim-advertise-address")
	}
	if len(flags) == 0 {
		return nil
	}
	return &runner.Error{
		Reason:    v1alpha1.ReasonToolNotReady,
		Message:   "pod tools are off: start the manager with " + strings.Join(flags, " and "),
		Permanent: true,
	}
}

func (o *Options) validate() error {
	host, port, err := net.SplitHostPort(o.AdvertiseAddress)
	if err != nil || host == "" || port == "" || strings.Contains(port, "/") {
		return fmt.Errorf("--shim-advertise-address: %q is not a host:port", o.AdvertiseAddress)
	}
	if _, _, err := net.SplitHostPort(o.BindAddress); err != nil {
		return fmt.Errorf("--shim-bind-address: %w", err)
	}
	return nil
}
