package v1alpha1

import "k8s.io/apimachinery/pkg/runtime"

// Model names a language model and says how to reach it.
// +kubebuilder:validation:XValidation:rule="!self.name.startsWith('openai-compatible/') || has(self.baseURL)",message="an openai-compatible model needs a baseURL"
// +kubebuilder:validation:XValidation:rule="!self.name.startsWith('azure/') || has(self.baseURL)",message="an azure model needs a baseURL, such as https://NAME.openai.azure.com"
// +kubebuilder:validation:XValidation:rule="!self.name.startsWith('bedrock/') || has(self.region) || has(self.baseURL)",message="a bedrock model needs a region"
type Model struct {
	// Name is provider/model, such as openai/gpt-5 or openai-compatible/qwen3.
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="self.matches('^(openai|anthropic|google|azure|bedrock|openrouter|openai-compatible)/[^[:space:]]+$')",message="must be provider/model, where provider is openai, anthropic, google, azure, bedrock, openrouter or openai-compatible"
	Name string `json:"name"`

	// BaseURL replaces the provider's own endpoint.
	// +optional
	BaseURL URL `json:"baseURL,omitempty"`

	// APIKeySecretRef holds the API key.
	// +optional
	APIKeySecretRef *SecretKeyRef `json:"apiKeySecretRef,omitempty"`

	// Headers to add to each request.
	// +kubebuilder:validation:MaxItems=32
	// +listType=atomic
	// +optional
	Headers []Header `json:"headers,omitempty"`

	// CABundleRef holds PEM certificates of authorities to trust for this model, besides the system's.
	// +optional
	CABundleRef *ConfigMapKeyRef `json:"caBundleRef,omitempty"`

	// ContextTokens is the size of the model's context. Omitted: it is learnt from the provider's first refusal.
	// +kubebuilder:validation:Minimum=1
	// +optional
	ContextTokens int64 `json:"contextTokens,omitempty"`

	// PromptCache marks requests for the prompt cache, where a provider needs marks:
	// for Claude at Anthropic, on Bedrock and through OpenRouter. Omitted: true.
	// +optional
	PromptCache *bool `json:"promptCache,omitempty"`

	// API chooses between OpenAI's two APIs, for openai, azure and
	// openai-compatible. By default the model's name and baseURL decide.
	// +optional
	API ModelAPI `json:"api,omitempty"`

	// APIVersion selects a dated version of Azure's API in place of v1.
	// +kubebuilder:validation:MaxLength=32
	// +optional
	APIVersion string `json:"apiVersion,omitempty"`

	// Region is the AWS region for bedrock, or the Vertex AI location for google.
	// +kubebuilder:validation:MaxLength=63
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[a-z][-a-z0-9]*$')`,message="must be a region's id, such as us-east-1 or europe-west4"
	// +optional
	Region string `json:"region,omitempty"`

	// Project is a Google Cloud project. With it, a google model is reached through Vertex AI.
	// +kubebuilder:validation:MaxLength=128
	// +kubebuilder:validation:XValidation:rule=`self.matches(r'^[a-z0-9][-a-z0-9.:]*$')`,message="must be a project's id or number, such as my-project-123"
	// +optional
	Project string `json:"project,omitempty"`

	// AlternateRoles is for an openai-compatible server whose chat template
	// wants user and assistant to take turns. By default it is on for the
	// Mistral and Gemma families.
	// +optional
	AlternateRoles *bool `json:"alternateRoles,omitempty"`

	// ExtraBody is merged into each request, for options that only one provider has.
	// +kubebuilder:pruning:PreserveUnknownFields
	// +optional
	ExtraBody *runtime.RawExtension `json:"extraBody,omitempty"`

	// OmitFields are left out of each request, for a server that refuses them.
	// Each is a path with dots, such as stream_options or reasoning.summary.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MaxLength=128
	// +kubebuilder:validation:items:XValidation:rule=`self.matches(r'^\w+(\.\w+)*$')`,message="must be a field's name or a path with dots, such as reasoning.summary"
	// +listType=atomic
	// +optional
	OmitFields []string `json:"omitFields,omitempty"`

	ModelSettings `json:",inline"`
}

// ModelAPI is one of OpenAI's two APIs.
// +kubebuilder:validation:Enum=ChatCompletions;Responses
type ModelAPI string

// OpenAI's APIs.
const (
	ModelAPIChatCompletions ModelAPI = "ChatCompletions"
	ModelAPIResponses       ModelAPI = "Responses"
)

// ModelSettings tune a model's replies. One that is omitted is left to the
// provider, and one that the provider lacks is an error.
type ModelSettings struct {
	// Temperature makes replies more varied as it rises.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=2
	// +optional
	Temperature *float64 `json:"temperature,omitempty"`

	// MaxOutputTokens bounds the length of one step's reply.
	// +kubebuilder:validation:Minimum=1
	// +optional
	MaxOutputTokens *int64 `json:"maxOutputTokens,omitempty"`

	// TopP samples from the likeliest tokens whose probabilities add up to it.
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1
	// +optional
	TopP *float64 `json:"topP,omitempty"`

	// TopK samples from that many of the likeliest tokens.
	// +kubebuilder:validation:Minimum=0
	// +optional
	TopK *int64 `json:"topK,omitempty"`

	// PresencePenalty discourages tokens that have appeared at all.
	// +kubebuilder:validation:Minimum=-2
	// +kubebuilder:validation:Maximum=2
	// +optional
	PresencePenalty *float64 `json:"presencePenalty,omitempty"`

	// FrequencyPenalty discourages tokens by how often they have appeared.
	// +kubebuilder:validation:Minimum=-2
	// +kubebuilder:validation:Maximum=2
	// +optional
	FrequencyPenalty *float64 `json:"frequencyPenalty,omitempty"`

	// StopSequences end the reply where one of them would appear.
	// +kubebuilder:validation:MaxItems=16
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	// +listType=atomic
	// +optional
	StopSequences []string `json:"stopSequences,omitempty"`

	// Seed makes sampling repeatable, as far as the provider can.
	// +optional
	Seed *int64 `json:"seed,omitempty"`

	// Reasoning says how much the model thinks before it replies.
	// +optional
	Reasoning *Reasoning `json:"reasoning,omitempty"`
}

// Reasoning is an amount of thinking, as a level or in tokens.
// +kubebuilder:validation:XValidation:rule="has(self.effort) != has(self.budgetTokens)",message="set exactly one of effort and budgetTokens"
type Reasoning struct {
	// Effort is a level. Which levels there are depends on the model.
	// +kubebuilder:validation:Enum=none;minimal;low;medium;high;xhigh;max
	// +optional
	Effort string `json:"effort,omitempty"`

	// BudgetTokens bounds the thinking of one step.
	// +kubebuilder:validation:Minimum=1
	// +optional
	BudgetTokens int64 `json:"budgetTokens,omitempty"`
}
