package wire

// Caller is who makes a request, and what they may do.
type Caller struct {
	User string `json:"user"`
	// Namespaces are those with Offstage's objects, and the default one, in which the caller may list something.
	Namespaces []string `json:"namespaces"`
	// AllNamespaces says that they may do so in all at once.
	AllNamespaces    bool   `json:"allNamespaces"`
	DefaultNamespace string `json:"defaultNamespace"`
	// Rights holds the verbs that they have in the request's namespace, by resource.
	Rights map[string][]string `json:"rights"`
}
