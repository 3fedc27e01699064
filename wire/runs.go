package wire

// RunList is one page of runs.
type RunList struct {
	Runs []Run `json:"runs"`
	// Total counts the matching runs of all pages.
	Total int `json:"total"`
}

// Abort is the response to aborting a run.
type Abort struct {
	// Aborted is false if the run and its tasks had all finished.
	Aborted bool `json:"aborted"`
}
