// Package v1alpha1 holds the kinds of the offstage.dev API group.
// +kubebuilder:object:generate=true
// +groupName=offstage.dev
package v1alpha1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "offstage.dev", Version: "v1alpha1"}

// AddToScheme registers this API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&Agent{}, &AgentList{},
		&Tool{}, &ToolList{},
		&AgentRun{}, &AgentRunList{},
		&AgentTrigger{}, &AgentTriggerList{},
		&BackgroundTask{}, &BackgroundTaskList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
