package operator

import (
	"errors"
	"flag"
	"strconv"

	"github.com/offstage-dev/offstage/internal/dispatch"
)

// The limits on tasks that apply unless flags give others.
const (
	defaultTasks        = 1000
	defaultPods         = 100
	defaultPerNamespace = 10
)

// bindSharedLimits adds the limits that namespaces share. Each stays 0 unless it is given.
func bindSharedLimits(flags *flag.FlagSet, limits *dispatch.Limits) {
	flags.Func("global-concurrency",
		"Background tasks that may run at once, not counting pods. Default: 1000.", positive(&limits.Global))
	flags.Func("namespace-concurrency",
		"Background tasks of one namespace that may run at once, not counting pods. "+
			"Default: 10, or --global-concurrency if that is given.",
		positive(&limits.PerNamespace))
	flags.Func("pod-concurrency", "Background tasks that may run as pods at once. Default: 100.", positive(&limits.Pods))
	flags.Func("namespace-pod-concurrency",
		"Background tasks of one namespace that may run as pods at once. "+
			"Default: 10, or --pod-concurrency if that is given.",
		positive(&limits.PodsPerNamespace))
}

func positive(target *int) func(string) error {
	return func(text string) error {
		number, err := strconv.ParseInt(text, 0, 32)
		if err != nil || number < 1 {
			return errors.New("must be at least 1")
		}
		*target = int(number)
		return nil
	}
}

// completeSharedLimits applies the defaults. A total that was given is open to any one namespace, unless a share
// was given too.
func completeSharedLimits(limits *dispatch.Limits) {
	complete := func(total, share *int, defaultTotal int) {
		if *total != 0 {
			return
		}
		*total = defaultTotal
		if *share == 0 {
			*share = defaultPerNamespace
		}
	}
	complete(&limits.Global, &limits.PerNamespace, defaultTasks)
	complete(&limits.Pods, &limits.PodsPerNamespace, defaultPods)
}
