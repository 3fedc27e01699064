package service

import (
	"context"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/util/wait"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

const (
	// withdrawWait is how long a refusal waits for its object to go, and withdrawTimeout how long that is tried.
	withdrawWait    = 2 * time.Second
	withdrawTimeout = 10 * time.Minute
)

// withdraw deletes the object of a run that is about to be refused, which a leader would otherwise admit later.
func (s *Service) withdraw(ctx context.Context, object *v1alpha1.AgentRun) {
	ctx = context.WithoutCancel(ctx)
	done := make(chan struct{})
	go func() {
		defer close(done)
		var err error
		if wait.PollUntilContextTimeout(ctx, time.Second, withdrawTimeout, true, func(ctx context.Context) (bool, error) {
			err = s.Client.Delete(ctx, object, client.Preconditions{UID: &object.UID})
			return err == nil || absent(err) || apierrors.IsConflict(err), nil
		}) != nil {
			log.FromContext(ctx).Error(err, "Could not delete the object of a refused run",
				"namespace", object.Namespace, "run", object.Name)
		}
	}()
	select {
	case <-done:
	case <-time.After(withdrawWait):
	}
}
