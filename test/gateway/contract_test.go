package gateway_test

import (
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/tidwall/gjson"
)

const documentURL = "mem:///openapi.json"

// contract is the OpenAPI document that the gateway serves.
type contract struct {
	compiler   *jsonschema.Compiler
	operations map[string]operation
	mux        *http.ServeMux
}

type operation struct {
	method, path string
	gjson.Result
}

var served *contract

func (s scene) contract() *contract {
	GinkgoHelper()
	if served != nil {
		return served
	}
	response := must(http.DefaultClient.Do(s.request(http.MethodGet, "/openapi.json", "")))
	defer response.Body.Close()
	Expect(response).To(HaveHTTPStatus(http.StatusOK))
	document := string(must(io.ReadAll(response.Body)))

	c := &contract{compiler: jsonschema.NewCompiler(), operations: map[string]operation{}, mux: http.NewServeMux()}
	c.compiler.AssertFormat()
	Expect(c.compiler.AddResource(documentURL, must(jsonschema.UnmarshalJSON(strings.NewReader(document))))).To(Succeed())
	for path, item := range gjson.Get(document, "paths").ForEach {
		for method, described := range item.ForEach {
			if method.Str != "parameters" {
				op := operation{strings.ToUpper(method.Str), path.Str, described}
				pattern := op.method + " /namespaces/{namespace}/api" + op.path
				c.operations[pattern] = op
				c.mux.Handle(pattern, http.NotFoundHandler())
			}
		}
	}
	served = c
	return c
}

// check fails on a reply that the document does not allow, and on a parameter that worked though it is not there.
func (c *contract) check(request *http.Request, got reply) {
	GinkgoHelper()
	if request.Method == http.MethodOptions {
		return
	}
	if got.Status >= http.StatusBadRequest && strings.Contains(request.URL.Path, "/api/v1/") {
		c.validate("/components/schemas/OpenAIError", got.Body)
		return
	}
	if got.Status >= http.StatusBadRequest {
		c.validate("/components/schemas/Problem", got.Body)
		return
	}
	_, pattern := c.mux.Handler(httptest.NewRequest(request.Method, request.URL.RequestURI(), nil))
	Expect(c.operations).To(HaveKey(pattern), "%s %s is not documented", request.Method, request.URL.Path)
	op, status := c.operations[pattern], strconv.Itoa(got.Status)
	Expect(op.Get("responses."+status).Exists()).To(BeTrue(), "status %s of %s is not documented", status, pattern)
	for name := range request.URL.Query() {
		name, _, _ = strings.Cut(name, "[")
		ofPath := name == "resourceId" || name == "issuer"
		Expect(ofPath || op.Get(`parameters.#(name=="`+name+`")`).Exists()).To(BeTrue(), "%s of %s is not documented", name, pattern)
	}

	switch got.Header.Get("Content-Type") {
	case "application/json":
		path := url.PathEscape(strings.ReplaceAll(op.path, "/", "~1"))
		c.validate("/paths/"+path+"/"+strings.ToLower(op.method)+"/responses/"+status+"/content/application~1json/schema", got.Body)
	case "text/event-stream":
		for line := range strings.Lines(got.Body) {
			if strings.HasPrefix(line, "data: {") {
				c.validate("/components/schemas/Chunk", strings.TrimPrefix(line, "data: "))
			}
		}
	default:
		Expect(got.Body).To(BeEmpty())
	}
}

func (c *contract) validate(pointer, value string) {
	GinkgoHelper()
	schema := must(c.compiler.Compile(documentURL + "#" + pointer))
	Expect(schema.Validate(must(jsonschema.UnmarshalJSON(strings.NewReader(value))))).To(Succeed())
}
