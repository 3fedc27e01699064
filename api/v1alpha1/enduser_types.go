package v1alpha1

// EndUsers lets the people who sign in to an application call an agent with that application's tokens.
type EndUsers struct {
	// Issuer is the URL of an OpenID Connect issuer, as its tokens have it in iss. It must be https,
	// unless it is on loopback and the manager allows that.
	// +kubebuilder:validation:MaxLength=250
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/?#@ ]+(/[^?# ]*)?$')",message="must be a URL with no query, such as https://login.example.com"
	Issuer string `json:"issuer"`

	// Audience is a value that a token must have in aud.
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=512
	Audience string `json:"audience"`

	// ResourceClaim names the claim that becomes the resource of the user's threads and runs. Default: sub.
	// +kubebuilder:validation:MaxLength=256
	// +optional
	ResourceClaim string `json:"resourceClaim,omitempty"`

	// ContextClaims name the claims that reach tools as context. One that a token lacks is left out.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=set
	// +optional
	ContextClaims []string `json:"contextClaims,omitempty"`

	// AllowedOrigins are the sites whose pages may call this agent, such as https://shop.example.com
	// or https://*.example.com.
	// +kubebuilder:validation:MaxItems=32
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=set
	// +optional
	AllowedOrigins []string `json:"allowedOrigins,omitempty"`

	// CABundleRef holds PEM certificates of authorities to trust for the issuer, besides the system's.
	// +optional
	CABundleRef *ConfigMapKeyRef `json:"caBundleRef,omitempty"`
}

// Answerer says who may see and answer a tool's questions and approvals.
// +kubebuilder:validation:Enum=Staff;EndUser
type Answerer string

// The values of Answerer.
const (
	// AnsweredByStaff is those whom Kubernetes allows to patch the task.
	AnsweredByStaff Answerer = "Staff"
	// AnsweredByEndUser is the end user whose conversation it is, as well as staff.
	AnsweredByEndUser Answerer = "EndUser"
)
