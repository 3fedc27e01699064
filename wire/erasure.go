package wire

// Erasure says what the deletion of a thread or resource erased.
type Erasure struct {
	Result  string `json:"result"`
	Threads int    `json:"threads"`
	Runs    int    `json:"runs"`
	Tasks   int    `json:"tasks"`
	// Applied names the objects that users applied. Their specs still hold text, and they never run again.
	Applied []ObjectRef `json:"applied,omitempty"`
}

// ObjectRef names an object in the request's namespace.
type ObjectRef struct {
	Kind string `json:"kind"`
	Name string `json:"name"`
}

// Adoption says what a namespace took over from an earlier one with its name.
type Adoption struct {
	// UID is that of the earlier namespace.
	UID     string `json:"uid"`
	Threads int    `json:"threads"`
	// Skipped holds the ids that the namespace has used since. Those threads stay aside.
	Skipped []string `json:"skipped,omitempty"`
	// OtherUIDs are those of further namespaces with the name whose threads are aside, the latest first.
	OtherUIDs []string `json:"otherUids,omitempty"`
}
