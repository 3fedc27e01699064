package gateway

import (
	"maps"
	"net/url"
	"regexp"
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

// parametersOf returns the query parameters that a route takes: those in the OpenAPI document, and Mastra's.
func parametersOf(r route) (names []string) {
	// The document is built in, and a spec checks that it parses.
	document, _ := openAPI()
	path := gjson.GetBytes(document, "paths").Map()[r.path]
	for _, described := range []gjson.Result{path, path.Get(strings.ToLower(r.method))} {
		for _, parameter := range described.Get(`parameters.#(in=="query")#`).Array() {
			name := parameter.Get("name").Str
			if names = append(names, name); name == "orderBy" {
				names = append(names, "orderBy[field]", "orderBy[direction]")
			}
		}
	}
	for prefix, ignored := range mastraParameters {
		if strings.HasPrefix(r.path, prefix) {
			names = append(names, ignored...)
		}
	}
	return names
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

// escapes matches a pair of surrogates, a lone one, or any other escape of a JSON string.
var escapes = regexp.MustCompile(`(?i)\\ud[89ab]..\\ud[c-f]..|(\\ud[89a-f])|\\.`)

// checkID refuses an id in a body that could be taken for another. Every lone surrogate decodes to U+FFFD.
func (f field) checkID(id string) error {
	if err := ledger.CheckID(id); err != nil {
		return f.refuse("%v", err)
	}
	if !strings.Contains(id, "\ufffd") {
		return nil
	}
	for _, match := range escapes.FindAllStringSubmatch(f.Raw, -1) {
		if match[1] != "" {
			return f.refuse("must not contain a lone surrogate")
		}
	}
	return nil
}
