// Package crd gives the manager the schemas of its own kinds.
package crd

import _ "embed"

// AgentRuns is the definition of that kind, in YAML.
//
//go:embed bases/offstage.dev_agentruns.yaml
var AgentRuns []byte
