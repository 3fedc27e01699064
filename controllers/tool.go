package controllers

import (
	"context"
	"slices"

	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/source"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/schema"
)

// +kubebuilder:rbac:groups=offstage.dev,resources=tools/status,verbs=update

// maxDefinitionsBytes keeps a Tool with a large MCP server well within what etcd takes.
const maxDefinitionsBytes = 256 << 10

// ToolReconciler keeps the status of Tools current.
type ToolReconciler struct {
	Catalog *catalog.Catalog
	Clock   clock.PassiveClock

	mirror
	enqueuer
}

// SetupWithManager adds the reconciler to a manager that has not started.
func (r *ToolReconciler) SetupWithManager(mgr ctrl.Manager) error {
	r.connect(mgr, r.Clock)
	r.Catalog.ToolChanged = r.enqueue
	return ctrl.NewControllerManagedBy(mgr).
		For(&v1alpha1.Tool{}).
		WatchesMetadata(catalog.SecretMetadata(), handler.EnqueueRequestsFromMapFunc(r.usersOf)).
		WatchesRawSource(source.Func(r.start)).
		Complete(r)
}

func (r *ToolReconciler) usersOf(ctx context.Context, secret client.Object) (requests []ctrl.Request) {
	var tools v1alpha1.ToolList
	if err := r.client.List(ctx, &tools, client.InNamespace(secret.GetNamespace()), client.UnsafeDisableDeepCopy); err != nil {
		ctrl.LoggerFrom(ctx).Error(err, "Could not list tools")
	}
	for i := range tools.Items {
		if tool := &tools.Items[i]; slices.Contains(secretsOf(&tool.Spec), v1alpha1.ObjectName(secret.GetName())) {
			requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(tool)})
		}
	}
	return requests
}

func secretsOf(spec *v1alpha1.ToolSpec) (names []v1alpha1.ObjectName) {
	for _, header := range spec.Headers() {
		if header.ValueFrom != nil {
			names = append(names, header.ValueFrom.SecretKeyRef.Name)
		}
	}
	if background := spec.Background; background != nil {
		for _, callback := range background.Callbacks() {
			if callback != nil && callback.SigningSecretRef != nil {
				names = append(names, callback.SigningSecretRef.Name)
			}
		}
	}
	return names
}

// Reconcile checks one Tool.
func (r *ToolReconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	tool := &v1alpha1.Tool{}
	if err := r.client.Get(ctx, request.NamespacedName, tool); apierrors.IsNotFound(err) {
		r.memos.Delete(request.NamespacedName)
		return ctrl.Result{}, nil
	} else if err != nil {
		return ctrl.Result{}, err
	}
	before := tool.Status.DeepCopy()
	listing, checked := r.Catalog.CheckTool(ctx, tool)
	tool.Status.Runner, tool.Status.Tools = tool.Spec.Runner(), abridge(listing.Tools)
	tool.Status.SkippedTools = listing.Skipped
	tool.Status.Warnings = slices.Concat(
		schema.Misspellings("inputSchema", tool.Spec.InputSchema),
		schema.Misspellings("outputSchema", tool.Spec.OutputSchema))
	err := setReady(&tool.Status.Readiness, tool.Generation, checked)
	showWarnings(&tool.Status.Readiness, tool.Status.Warnings)
	if err != nil || equality.Semantic.DeepEqual(*before, tool.Status) {
		return ctrl.Result{}, err
	}
	return ctrl.Result{}, r.writeStatus(ctx, tool)
}

// abridge keeps only the names and the start of the descriptions of definitions that are too large for a status.
func abridge(definitions []v1alpha1.ToolDefinition) []v1alpha1.ToolDefinition {
	if len(jsonvalue.Encode(definitions)) <= maxDefinitionsBytes {
		return definitions
	}
	abridged := make([]v1alpha1.ToolDefinition, len(definitions))
	for i, definition := range definitions {
		room := min(payload.InlineBytes, maxDefinitionsBytes/len(definitions))
		abridged[i] = v1alpha1.ToolDefinition{Name: definition.Name, Description: jsonvalue.Head(definition.Description, room)}
	}
	return abridged
}
