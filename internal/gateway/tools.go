package gateway

import (
	"cmp"
	"net/http"
	"slices"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/wire"
)

func (g *Gateway) listTools(x *exchange) error {
	if err := x.authorizeList(service.Tools); err != nil {
		return err
	}
	var objects v1alpha1.ToolList
	if err := g.listObjects(x, &objects); err != nil {
		return err
	}
	tools := make([]wire.Tool, len(objects.Items))
	for i := range objects.Items {
		tools[i] = describeTool(&objects.Items[i])
	}
	slices.SortFunc(tools, func(a, b wire.Tool) int {
		return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
	})
	return x.reply(http.StatusOK, wire.ToolList{Tools: tools})
}

func describeTool(object *v1alpha1.Tool) wire.Tool {
	tool := wire.Tool{
		Name: object.Name, Namespace: object.Namespace, Description: object.Spec.Description,
		Type: string(object.Spec.Runner()), Message: "the manager has yet to look at this spec",
	}
	ready := meta.FindStatusCondition(object.Status.Conditions, v1alpha1.ConditionReady)
	if ready != nil && object.Status.ObservedGeneration == object.Generation {
		tool.Ready, tool.Reason, tool.Message = ready.Status == metav1.ConditionTrue, ready.Reason, ready.Message
	}
	return tool
}
