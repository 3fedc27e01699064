// Package pod runs each attempt of a tool as a pod.
//
// The pod's shim fetches the work and reports the outcome over HTTP. All that a
// later manager needs is on the pod: labels name its attempt, its status holds
// the fingerprint of the shim's token, and a finalizer keeps it until the end of
// the attempt is stored, so that an attempt with no pod never had one.
package pod

import (
	"context"
	"errors"
	"net/http"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	toolscache "k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/events"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/runner"
)

// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch;create;patch;delete
// +kubebuilder:rbac:groups="",resources=secrets,verbs=get
// +kubebuilder:rbac:groups="",resources=events,verbs=list
// +kubebuilder:rbac:groups=events.k8s.io,resources=events,verbs=create;patch
// +kubebuilder:rbac:groups=offstage.dev,resources=tools;backgroundtasks,verbs=get;list;watch

// Runner runs pod tools.
type Runner struct {
	options Options
	// client reads from the manager's cache, and live from the API server.
	client   client.Client
	live     client.Reader
	recorder events.EventRecorder
	sessions sessions
	changes  changes
}

var (
	_ runner.Durable = (*Runner)(nil)
	_ runner.Keeper  = (*Runner)(nil)
)

// Setup returns a Runner, and adds to mgr the listener for shims and the
// controllers of pods and warm pools. It adds nothing if pod tools are off.
func Setup(mgr ctrl.Manager, options Options) (*Runner, error) {
	r := &Runner{options: options}
	if off := options.missing() != nil; off {
		return r, nil
	}
	if err := options.validate(); err != nil {
		return nil, err
	}
	r.client, r.live, r.recorder = mgr.GetClient(), mgr.GetAPIReader(), mgr.GetEventRecorder("offstage")

	pods, err := mgr.GetCache().GetInformer(context.Background(), &corev1.Pod{})
	if err != nil {
		return nil, err
	}
	changed := func(pod any) {
		if name, err := toolscache.DeletionHandlingObjectToName(pod); err == nil {
			r.changes.notify(name.AsNamespacedName())
		}
	}
	_, err = pods.AddEventHandler(toolscache.ResourceEventHandlerFuncs{
		AddFunc:    changed,
		UpdateFunc: func(_, pod any) { changed(pod) },
		DeleteFunc: changed,
	})
	if err := errors.Join(err, mgr.Add(r.server()), r.setupReaper(mgr), r.setupPools(mgr)); err != nil {
		return nil, err
	}
	return r, nil
}

// Run gives the attempt a pod, or finds the one that it has, and waits for the shim's report.
func (r *Runner) Run(ctx context.Context, attempt *runner.Attempt) (runner.Outcome, error) {
	if err := r.options.missing(); err != nil {
		return runner.Outcome{}, err
	}
	timer := r.newStartTimer(attempt)
	pod, err := r.acquire(ctx, attempt, timer)
	if err != nil {
		return runner.Outcome{}, err
	}

	session := newSession(attempt, pod)
	session.claim = memory.ClaimOf(ctx)
	r.sessions.open(session)
	r.changes.notify(session.pod)
	defer func() {
		session.withdraw()
		if errors.Is(context.Cause(ctx), runner.ErrShutdown) {
			r.sessions.abandon(session)
		}
	}()
	return r.await(ctx, session, timer)
}

// Release acknowledges the shim's report and removes the pod. What fails here is left to the reaper.
func (r *Runner) Release(ctx context.Context, attempt *runner.Attempt) {
	if r.options.missing() != nil {
		return
	}
	var err error
	if session := r.sessions.release(idOf(attempt)); session != nil {
		var keep time.Duration
		if spec := attempt.Tool.Spec.Pod; spec != nil && session.commandEnded() {
			keep = spec.KeepFinished.Or(0)
		}
		err = r.retire(ctx, session.pod, session.podUID, keep)
	} else {
		var pod *corev1.Pod
		if pod, err = r.find(ctx, attempt); pod != nil {
			err = r.retire(ctx, client.ObjectKeyFromObject(pod), pod.UID, 0)
		}
	}
	if err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not remove the pod of an attempt", "task", attempt.Task)
	}
}

// Sync reports whether the tool can run. Its warm pool follows the Tool by a watch of its own.
func (r *Runner) Sync(
	_ context.Context, tool *v1alpha1.Tool, _ http.Header, _ func(),
) ([]v1alpha1.ToolDefinition, error) {
	return nil, r.check(tool)
}

// Forget has nothing to drop: the pods of a warm pool are owned by their Tool.
func (r *Runner) Forget(context.Context, types.NamespacedName) error { return nil }

func (r *Runner) check(tool *v1alpha1.Tool) error {
	if err := r.options.missing(); err != nil {
		return err
	}
	if err := validate(tool.Spec.Pod); err != nil {
		return &runner.Error{Reason: v1alpha1.ReasonInvalidSpec, Message: err.Error(), Permanent: true}
	}
	return nil
}
