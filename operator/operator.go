// Package operator is the Offstage manager. Use it to build one with your own Go tools, callbacks and output
// processors:
//
//	func main() {
//		var op operator.Operator
//		function.Register(&op.Functions, "summarize", "Summarizes a text.", summarize)
//		op.Main()
//	}
package operator

import (
	"flag"
	"fmt"
	"os"
	"runtime"

	"go.uber.org/zap/zapcore"
	"k8s.io/klog/v2"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/hook"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/runner/function"
)

const ballastBytes = 32 << 20

// Operator is a manager that has yet to run. Its zero value is the stock manager.
type Operator struct {
	// Functions are the Go functions that Tools can name.
	Functions function.Registry
	// Hooks are the callbacks and output processors that manifests and requests can name.
	Hooks hook.Registry

	options options
}

// OnTaskComplete has the callback with a name in Hooks told of every task that completes.
func (o *Operator) OnTaskComplete(name string) { addFunction(&o.options.onComplete, name) }

// OnTaskFailed has the callback with a name in Hooks told of every task that fails.
func (o *Operator) OnTaskFailed(name string) { addFunction(&o.options.onFailed, name) }

// OnTaskSuspended has the callback with a name in Hooks told of every suspension.
func (o *Operator) OnTaskSuspended(name string) { addFunction(&o.options.onSuspended, name) }

// OnTaskCancelled has the callback with a name in Hooks told of every task that is cancelled.
func (o *Operator) OnTaskCancelled(name string) { addFunction(&o.options.onCancelled, name) }

func addFunction(callbacks *[]v1alpha1.Callback, name string) {
	*callbacks = append(*callbacks, v1alpha1.Callback{Function: &v1alpha1.FunctionRef{Name: name}})
}

// Main reads the command line, and runs until SIGTERM or SIGINT. It exits the process if that fails.
func (o *Operator) Main() {
	var logging zap.Options
	logging.BindFlags(flag.CommandLine)
	o.BindFlags(flag.CommandLine)
	flag.Parse()
	logger := zap.New(zap.UseFlagOptions(&logging), func(options *zap.Options) {
		if options.StacktraceLevel == nil {
			options.StacktraceLevel = zapcore.PanicLevel
		}
	})
	ctrl.SetLogger(logger)
	klog.SetLogger(logger)

	if err := o.main(); err != nil {
		fmt.Fprintln(os.Stderr, "offstage:", err)
		os.Exit(1)
	}
}

func (o *Operator) main() error {
	if flag.Arg(0) == "backup" {
		return backup(append([]string{"--database=" + o.options.database}, flag.Args()[1:]...))
	}
	if flag.NArg() > 0 {
		// Most often a value given to a boolean flag without =, after which no flag is read.
		return fmt.Errorf("%q is not a flag; write a flag's value as --name=value", flag.Arg(0))
	}
	config, err := ctrl.GetConfig()
	if err != nil {
		return err
	}
	// The collector runs whenever the heap has doubled, which for a small one is many times a second. Nothing
	// writes to the ballast, so it takes no memory itself.
	ballast := make([]byte, ballastBytes)
	defer runtime.KeepAlive(ballast)
	memory.LeaveHeadroom()
	return o.Run(ctrl.SetupSignalHandler(), config)
}
