package v1alpha1

// AgentBudget bounds the tokens that an agent uses, those of its subagents included. A budget is spent when usage
// reaches it, and is checked before each step. One that is omitted sets no bound.
type AgentBudget struct {
	// TokensPerRun fails a run that needs another step after it has used this many.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TokensPerRun int64 `json:"tokensPerRun,omitempty"`

	// TokensPerDay bounds all runs of the last 24 hours. Past it new requests are refused, and other runs wait.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TokensPerDay int64 `json:"tokensPerDay,omitempty"`

	// TokensPerResourcePerDay is tokensPerDay for the runs of each resource. It does not bound runs that have none.
	// +kubebuilder:validation:Minimum=1
	// +optional
	TokensPerResourcePerDay int64 `json:"tokensPerResourcePerDay,omitempty"`
}
