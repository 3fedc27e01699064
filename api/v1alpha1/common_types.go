package v1alpha1

import "time"

// The schema takes an integer only so that the rule can refuse it in words. API servers before 1.34 ignore the
// length of such a field when they estimate a rule's cost, so it has nothing whose cost grows with that length.

// Duration is a length of time such as 90s, 10m or 1h30m. It stays a string so
// that what is stored never differs from what is in Git.
// +kubebuilder:validation:Type=""
// +kubebuilder:validation:XIntOrString
// +kubebuilder:validation:MaxLength=32
// +kubebuilder:validation:XValidation:rule="('%s'.format([self]).endsWith('s') || '%s'.format([self]).endsWith('m') || '%s'.format([self]).endsWith('h')) && duration(self) >= duration('0s')",message="must be a duration with a unit (ms, s, m or h), such as 90s, 10m or 1h30m"
type Duration string

// Or returns the duration, or fallback if it is not set.
func (d Duration) Or(fallback time.Duration) time.Duration {
	parsed, err := time.ParseDuration(string(d))
	if err != nil {
		return fallback
	}
	return parsed
}

// URL is an absolute http or https URL.
// +kubebuilder:validation:MaxLength=2048
// +kubebuilder:validation:XValidation:rule="isURL(self) && url(self).getScheme() in ['http', 'https'] && url(self).getHostname().size() > 0",message="must be an absolute http or https URL"
type URL string

// Expression is written in CEL. A bad one makes its object not ready.
// +kubebuilder:validation:MaxLength=4096
type Expression string

// ObjectName is the name of an object in the same namespace.
// +kubebuilder:validation:MinLength=1
// +kubebuilder:validation:MaxLength=253
// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[a-z0-9]([-a-z0-9.]*[a-z0-9])?$')`,message="must be the name of an object in this namespace: lowercase letters, digits, '-' and '.', such as get-order"
type ObjectName string

// SecretKeyRef selects one key of a Secret in the same namespace.
type SecretKeyRef struct {
	// Name of the Secret.
	Name ObjectName `json:"name"`

	// Key within the Secret.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// ConfigMapKeyRef selects one key of a ConfigMap in the same namespace.
type ConfigMapKeyRef struct {
	// Name of the ConfigMap.
	Name ObjectName `json:"name"`

	// Key within the ConfigMap.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Key string `json:"key"`
}

// Header is an HTTP header whose value is given in place or kept in a Secret.
// +kubebuilder:validation:XValidation:rule="has(self.value) != has(self.valueFrom)",message="set exactly one of value and valueFrom"
type Header struct {
	// Name of the header.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[-A-Za-z0-9_.]+$')`,message="must be a header's name without a colon, such as X-Api-Key"
	Name string `json:"name"`

	// Value of the header.
	// +kubebuilder:validation:MaxLength=8192
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[^\r\n]*\s*$')`,message="must be one line"
	// +optional
	Value string `json:"value,omitempty"`

	// ValueFrom reads the value each time it is needed.
	// +optional
	ValueFrom *ValueSource `json:"valueFrom,omitempty"`
}

// ValueSource says where a value is kept.
type ValueSource struct {
	// SecretKeyRef selects a key of a Secret in the same namespace.
	SecretKeyRef SecretKeyRef `json:"secretKeyRef"`
}

// Callback is told of an event at least once, across restarts.
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.__function__)",message="set exactly one of url and function"
// +kubebuilder:validation:XValidation:rule="has(self.url) || !has(self.signingSecretRef)",message="signingSecretRef goes with url"
// +kubebuilder:validation:XValidation:rule="has(self.url) || !has(self.body)",message="body goes with url"
type Callback struct {
	// URL receives a POST in the Standard Webhooks format.
	// +optional
	URL URL `json:"url,omitempty"`

	// Body is CEL over event, and gives the JSON to send, such as a chat service's message. Default: the event itself.
	// +optional
	Body Expression `json:"body,omitempty"`

	// SigningSecretRef holds the key that signs each POST: whsec_ followed by
	// base64, or any other text, which is used as it is.
	// +optional
	SigningSecretRef *SecretKeyRef `json:"signingSecretRef,omitempty"`

	// Function is a Go callback registered in your own build of the manager.
	// +optional
	Function *FunctionRef `json:"function,omitempty"`
}

// FunctionRef names a Go function registered in your own build of the manager.
type FunctionRef struct {
	// Name that the function was registered under.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=253
	Name string `json:"name"`
}

// Preview stands in for a value too large to keep in an object. The gateway
// serves the whole value.
type Preview struct {
	// Start is the beginning of the value.
	Start string `json:"start"`

	// Bytes is the size of the whole value.
	Bytes int64 `json:"bytes"`
}
