package catalog

import (
	"context"
	"net/http"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// JobTool returns the tool through which to reach a job, whether or not that is ready, and fills in its headers.
// started is the spec that started the job. It stands in for a Tool that was deleted or now has another URL, whose
// headers are not for the job's service.
func (c *Catalog) JobTool(
	ctx context.Context, namespace, ref string, started v1alpha1.ToolSpec,
) (*Callable, http.Header, error) {
	name, member, _ := strings.Cut(ref, "/")
	isSameService := func(tool *v1alpha1.Tool) bool {
		return tool.Spec.Runner() == started.Runner() && urlOf(&tool.Spec) == urlOf(&started)
	}
	if callable, header, err := c.Callable(ctx, namespace, ref); err == nil && isSameService(callable.Tool) {
		return callable, header, nil
	}
	tool := &v1alpha1.Tool{}
	key := types.NamespacedName{Namespace: namespace, Name: name}
	if c.get(ctx, key, tool, "Tool", "") != nil || !isSameService(tool) {
		tool = &v1alpha1.Tool{ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: name}, Spec: started}
	}
	caBundle, err := c.caBundle(ctx, namespace, tool.Spec.CABundleRef())
	if err != nil {
		return nil, nil, within("Tool", name, err)
	}
	header, err := c.Header(ctx, namespace, tool.Spec.Headers())
	return &Callable{Ref: ref, Tool: tool, Member: member, CABundle: caBundle}, header, within("Tool", name, err)
}

func urlOf(spec *v1alpha1.ToolSpec) v1alpha1.URL {
	switch {
	case spec.HTTP != nil:
		return spec.HTTP.URL
	case spec.MCP != nil:
		return spec.MCP.URL
	default:
		return ""
	}
}
