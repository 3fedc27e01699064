package a2aserver

import (
	"cmp"
	"strconv"

	"github.com/a2aproject/a2a-go/v2/a2a"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

const (
	plainText = "text/plain"
	bearer    = a2a.SecuritySchemeName("bearer")
)

// Card describes an agent that is served at a URL. It shows no instructions and no tools.
func Card(agent *v1alpha1.Agent, url string) *a2a.AgentCard {
	description := cmp.Or(agent.Spec.Description, "The agent "+agent.Name+".")
	return &a2a.AgentCard{
		Name: agent.Name, Description: description, Version: strconv.FormatInt(agent.Generation, 10),
		SupportedInterfaces:  []*a2a.AgentInterface{a2a.NewAgentInterface(url, a2a.TransportProtocolJSONRPC)},
		Capabilities:         a2a.AgentCapabilities{Streaming: true},
		DefaultInputModes:    []string{plainText, "application/json"},
		DefaultOutputModes:   []string{plainText},
		SecuritySchemes:      a2a.NamedSecuritySchemes{bearer: a2a.HTTPAuthSecurityScheme{Scheme: "Bearer"}},
		SecurityRequirements: a2a.SecurityRequirementsOptions{{bearer: {}}},
		Skills: []a2a.AgentSkill{
			{ID: agent.Name, Name: agent.Name, Description: description, Tags: []string{"agent"}},
		},
	}
}
