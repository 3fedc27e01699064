package controllers

import (
	"time"

	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/erasure"
	"github.com/offstage-dev/offstage/internal/ledger"
)

// callbackWait is how soon an object that is due to go is looked at again, while its callbacks are undelivered.
const callbackWait = 2 * time.Second

// lifeAfter returns how long a finished object stays, unless that is for ever.
func lifeAfter(
	retention ledger.Retention, object client.Object, ttl v1alpha1.Duration, phase v1alpha1.Phase,
) (life time.Duration, expires bool) {
	return ttl.Or(retention.Of(phase)), phase.Final() && (!erasure.IsApplied(object) || ttl != "")
}

// finishedAt prefers the record's time, since a status has only whole seconds.
func finishedAt(recorded time.Time, status v1alpha1.Progress) time.Time {
	if recorded.IsZero() && status.FinishedAt != nil {
		return status.FinishedAt.Time
	}
	return recorded
}
