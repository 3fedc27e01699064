package gateway

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/ledger"
)

// mastraParameters are those that Mastra's client adds below a path, and that make no difference here.
var mastraParameters = map[string][]string{
	"/":               {"requestContext"},
	"/agents":         {"partial", "versionId", "status"},
	"/memory/threads": {"agentId"},

	"/memory/threads/{thread}/messages": {"include", "includeSystemReminders"},
}

// The parameters and parts of a path that hold an id.
var (
	idParameters = []string{"runId", "threadId", "resourceId", "issuer"}
	idSegments   = []string{"run", "thread", "resource"}
)

// routeRules is what the OpenAPI document decides about a route.
type routeRules struct {
	// parameters are those that its query may have.
	parameters []string
	// forEndUsers is the operation's x-end-users. Only a route that shows nothing but what the service returns for
	// its caller may have that.
	forEndUsers bool
}

func rulesOf(r route) routeRules {
	// The document is built in, and a spec checks that it parses.
	document, _ := openAPI()
	path := gjson.GetBytes(document, "paths").Map()[r.path]
	operation := path.Get(strings.ToLower(r.method))
	// Anyone may learn that there is no such route.
	rules := routeRules{forEndUsers: r.path == "" || operation.Get("x-end-users").Bool()}
	for _, described := range []gjson.Result{path, operation} {
		for _, parameter := range described.Get(`parameters.#(in=="query")#`).Array() {
			name := parameter.Get("name").Str
			rules.parameters = append(rules.parameters, name)
			if name == "orderBy" {
				rules.parameters = append(rules.parameters, "orderBy[field]", "orderBy[direction]")
			}
		}
	}
	for prefix, ignored := range mastraParameters {
		if strings.HasPrefix(r.path, prefix) {
			rules.parameters = append(rules.parameters, ignored...)
		}
	}
	return rules
}

// checkURL refuses a query that is not understood in full, since a filter that is ignored shows too much. It also
// refuses ids that could be taken for others.
func (x *exchange) checkURL(known []string) error {
	for _, name := range idSegments {
		if err := ledger.CheckID(x.PathValue(name)); err != nil {
			return badRequest(name, "%v", err)
		}
	}
	if x.URL.RawQuery == "" {
		return nil
	}
	query, err := url.ParseQuery(x.URL.RawQuery)
	if err != nil {
		return badRequest("query", "%v", err)
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if !slices.Contains(known, name) {
			return badRequest(jsonvalue.Shorten(name, 100), "is not a query parameter of this route")
		}
		if err := ledger.CheckID(query.Get(name)); err != nil && slices.Contains(idParameters, name) {
			return badRequest(name, "%v", err)
		}
	}
	if query.Get("issuer") != "" && query.Get("resourceId") == "" && x.PathValue("resource") == "" {
		return badRequest("issuer", "needs a resourceId")
	}
	return nil
}
