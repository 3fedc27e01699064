package v1alpha1

// HTTPJob describes how a service runs a call as a job. One that responds with 202 and Location needs none.
// Its expressions are over a response's status, headers and body.
type HTTPJob struct {
	// Disabled takes every 2xx response for the result, even a 202 with Location.
	// +optional
	Disabled bool `json:"disabled,omitempty"`

	// StatusURL gives the address to poll, from the first response. An empty string makes that one the result.
	// It may name another origin, which gets none of the Tool's headers. Default: the Location of a 202 or,
	// if done is set, of any 2xx.
	// +optional
	StatusURL Expression `json:"statusURL,omitempty"`

	// Done says whether a poll shows that the job has ended. Default: status != 202.
	// +optional
	Done Expression `json:"done,omitempty"`

	// Error gives the message of a job that has failed, and otherwise an empty string.
	// +optional
	Error Expression `json:"error,omitempty"`

	// Result gives the result of a job that is done. Default: body.
	// +optional
	Result Expression `json:"result,omitempty"`

	// Progress gives the output of a job that is not done, which is published when it changes. Default: body.
	// +optional
	Progress Expression `json:"progress,omitempty"`

	// Interval is the time between polls, unless a response has Retry-After.
	// Default: a tenth of the job's age, from 1s to 30s.
	// +optional
	Interval Duration `json:"interval,omitempty"`

	// Cancel is the request that stops a job. Default: DELETE of the status URL.
	// +optional
	Cancel *JobCancel `json:"cancel,omitempty"`
}

// JobCancel is the request that stops a job.
type JobCancel struct {
	// Method of the request. Default: DELETE.
	// +kubebuilder:validation:Enum=DELETE;POST;PUT;PATCH
	// +optional
	Method string `json:"method,omitempty"`

	// URL gives the address, from statusURL and the first response. Default: statusURL.
	// +optional
	URL Expression `json:"url,omitempty"`
}
