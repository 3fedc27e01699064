// Package plugintest sets the kubectl plugin up for tests and make dev.
package plugintest

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/plugin"
	"github.com/offstage-dev/offstage/internal/plugin/locate"
)

const binary = "kubectl-offstage"

// Install builds the plugin into a directory, with its link for shell completion.
func Install(ctx context.Context, dir string) error {
	const source = "github.com/offstage-dev/offstage/cmd/" + binary
	build := exec.CommandContext(ctx, "go", "build", "-o", filepath.Join(dir, binary), source)
	if output, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building the kubectl plugin: %w: %s", err, output)
	}
	if err := os.Symlink(binary, filepath.Join(dir, plugin.Completer)); !os.IsExist(err) {
		return err
	}
	return nil
}

// Record writes a gateway's place into every cluster of a kubeconfig.
func Record(kubeconfig string, place locate.Place) error {
	config, err := clientcmd.LoadFromFile(kubeconfig)
	if err != nil {
		return err
	}
	for _, cluster := range config.Clusters {
		cluster.Extensions[locate.Extension] = &runtime.Unknown{
			Raw:         jsonvalue.Encode(place),
			ContentType: runtime.ContentTypeJSON,
		}
	}
	return clientcmd.WriteToFile(*config, kubeconfig)
}
