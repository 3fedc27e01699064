package wire

// Tool describes a Tool to a front end.
type Tool struct {
	Name        string `json:"name"`
	Namespace   string `json:"namespace"`
	Description string `json:"description"`
	// Type is http, pod, mcp or function.
	Type string `json:"type"`
	// Ready, Reason and Message are those of the condition Ready.
	Ready   bool   `json:"ready"`
	Reason  string `json:"reason,omitempty"`
	Message string `json:"message,omitempty"`
}

// ToolList holds tools in the order of their namespaces and names.
type ToolList struct {
	Tools []Tool `json:"tools"`
}
