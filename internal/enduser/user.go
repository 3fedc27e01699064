// Package enduser says what belongs to a person who signed in to an application, and what they are shown of it.
//
// Each id that such a user chooses is stored behind a prefix that comes from their issuer and subject. So it
// collides with nobody else's, and every other id is out of their reach.
package enduser

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/store"
)

// Claims are those of a token that has been verified.
type Claims map[string]json.RawMessage

// id returns a claim that identifies somebody. Some issuers write those as numbers.
func (c Claims) id(name string) (string, error) {
	var text string
	var number json.Number
	if json.Unmarshal(c[name], &text) != nil && json.Unmarshal(c[name], &number) == nil {
		text = number.String()
	}
	// Every lone surrogate decodes to U+FFFD, and the database stores U+0000 as U+FFFF.
	if text == "" || utf8.RuneCountInString(text) > maxClaimLength || strings.ContainsAny(text, "\ufffd\uffff") {
		return "", fmt.Errorf("the token's claim %q must be a text of 1 to %d characters", name, maxClaimLength)
	}
	return text, nil
}

// User is an end user within one namespace.
//
// A nil User stands for staff: its methods change no id and hide nothing.
type User struct {
	Issuer, Subject string
	prefix          string
	// identities holds one for each agent that takes the user's token.
	identities map[string]Identity
}

// Identity is who a user is to one agent.
type Identity struct {
	// Resource is as it is stored.
	Resource string
	// Context is a JSON object, or nil.
	Context json.RawMessage
}

// New returns the user whom a token stands for. They can use no agent yet.
func New(issuer string, claims Claims) (*User, error) {
	subject, err := claims.id("sub")
	if err != nil {
		return nil, err
	}
	return &User{
		Issuer: strings.TrimSuffix(issuer, "/"), Subject: subject,
		prefix: newPrefix(issuer, subject), identities: map[string]Identity{},
	}, nil
}

// Allow lets the user use an agent whose issuer has vouched for the claims.
func (u *User) Allow(agent *v1alpha1.Agent, claims Claims) error {
	settings := agent.Spec.EndUsers
	claim := u.Subject
	if settings.ResourceClaim != "" {
		var err error
		if claim, err = claims.id(settings.ResourceClaim); err != nil {
			return err
		}
	}
	identity := Identity{Resource: Resource(u.Issuer, claim)}
	context := Claims{}
	for _, name := range settings.ContextClaims {
		if value, found := claims[name]; found {
			context[name] = value
		}
	}
	if len(context) > 0 {
		identity.Context = jsonvalue.Encode(context)
	}
	u.identities[agent.Name] = identity
	return nil
}

// Name is recorded with what the user answers or cancels.
func (u *User) Name() string { return Resource(u.Issuer, u.Subject) }

// Agents returns the names of the agents that the user may use, in order.
func (u *User) Agents() []string { return slices.Sorted(maps.Keys(u.identities)) }

// Identity returns who the user is to an agent, and whether they may use it.
func (u *User) Identity(agent string) (Identity, bool) {
	identity, allowed := u.identities[agent]
	return identity, allowed
}

// StoredID returns the id under which a run or thread that the user names is stored. An empty id stays empty.
func (u *User) StoredID(id string) string {
	if u == nil || id == "" {
		return id
	}
	return u.prefix + id
}

// OwnID undoes StoredID.
func (u *User) OwnID(stored string) string {
	if u == nil {
		return stored
	}
	return strings.TrimPrefix(stored, u.prefix)
}

// Owner returns the filter for all that is the user's. It is the same test as that of the Owns methods.
func (u *User) Owner() *store.Owner {
	if u == nil {
		return nil
	}
	owner := &store.Owner{IDPrefix: u.prefix, Resources: map[string]string{}}
	for agent, identity := range u.identities {
		owner.Resources[agent] = identity.Resource
	}
	return owner
}

// OwnsRun reports whether the user may reach a run.
func (u *User) OwnsRun(run *store.Run) bool { return u.owns(run.RunID, run.Agent, run.Thread.Resource) }

// OwnsCall reports whether the user may reach a call.
func (u *User) OwnsCall(call *store.Call) bool {
	return u.owns(call.Origin.RunID, call.Origin.Agent, call.Thread.Resource)
}

// OwnsThread reports whether the user may reach a thread.
func (u *User) OwnsThread(thread *store.Thread) bool {
	return u.owns(thread.Name, thread.Agent, thread.Resource)
}

func (u *User) owns(id, agent, resource string) bool {
	if u == nil {
		return true
	}
	identity, allowed := u.identities[agent]
	return allowed && identity.Resource == resource && strings.HasPrefix(id, u.prefix)
}
