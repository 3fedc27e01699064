package telemetry

import (
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/store"
)

// logEnd logs failures, and at the debug level all ends.
// It leaves out the record's message, which may quote users' data.
func logEnd(what string, record *store.Lifecycle, keysAndValues ...any) {
	logger := log.Log
	if record.Phase != v1alpha1.PhaseFailed {
		logger = logger.V(1)
	}
	if logger.Enabled() {
		logger = logger.WithValues("namespace", record.Namespace, "name", record.Name,
			"phase", record.Phase, "reason", record.Reason)
		logger.Info(what, keysAndValues...)
	}
}
