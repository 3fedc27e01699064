package gateway

import (
	"context"
	"errors"
	"flag"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/go-logr/logr/funcr"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"github.com/tidwall/gjson"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/store"
)

func TestGateway(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Gateway internals")
}

// test/gateway checks replies and permissions against the document.
var _ = Describe("The OpenAPI document", func() {
	var document gjson.Result
	BeforeEach(func() {
		raw, err := openAPI()
		Expect(err).NotTo(HaveOccurred())
		document = gjson.ParseBytes(raw)
	})

	It("has each route, and no other", func() {
		documented, served := map[string]bool{}, map[string]bool{}
		for path, item := range document.Get("paths").ForEach {
			for method, operation := range item.ForEach {
				if method.Str != "parameters" {
					documented[strings.ToUpper(method.Str)+" "+path.Str] = operation.Get("x-all-namespaces").Bool()
				}
			}
		}
		for _, route := range routes {
			served[route.method+" "+route.path] = route.anyNamespace
		}
		Expect(documented).To(Equal(served))
	})

	It("says which routes have a credential of their own", func() {
		for _, route := range routes {
			operation := document.Get("paths").Map()[route.path].Get(strings.ToLower(route.method))
			Expect(operation.Get("security").Exists()).To(Equal(route.ownCredential), route.path)
		}
	})

	DescribeTable("has each field that a handler uses, and no other", func(schema string, known readers) {
		maps.DeleteFunc(known, func(_ string, read func(field) error) bool {
			err := read(field{Result: gjson.Parse("1")})
			return reflect.ValueOf(read).Pointer() == reflect.ValueOf(ignore).Pointer() || err != nil && strings.Contains(err.Error(), "is not supported")
		})
		Expect(document.Get("components.schemas." + schema + ".properties.@keys").Value()).To(ConsistOf(slices.Collect(maps.Keys(known))))
	},
		Entry(nil, "RunRequest", new(runRequest).readers()),
		Entry(nil, "Answer", answerReaders(new(service.Answer))),
		Entry(nil, "ObserveRequest", new(observeRequest).readers()),
		Entry(nil, "ThreadChange", threadReaders(new(service.ThreadRequest))),
		Entry(nil, "NewThread", newThreadReaders(new(service.ThreadRequest))),
	)
})

var _ = It("answers 503, not 401, while the API server cannot check a token", func() {
	cluster := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(http.StatusBadGateway) }))
	defer cluster.Close()
	access, err := NewAccess(&rest.Config{Host: cluster.URL}, cluster.Client(), nil)
	Expect(err).NotTo(HaveOccurred())
	status := func() int {
		request, response := httptest.NewRequest(http.MethodGet, "/api/runs", nil), httptest.NewRecorder()
		request.Header.Set("Authorization", "Bearer token")
		(&Gateway{Access: access}).handle(route{})(response, request)
		return response.Code
	}
	Expect(status()).To(Equal(http.StatusServiceUnavailable))
	cluster.Close()
	Expect(status()).To(Equal(http.StatusServiceUnavailable))
})

var _ = DescribeTable("An error after a response's headers", func(fail func(*exchange) error, logged bool) {
	var lines []string
	logger := funcr.New(func(_, line string) { lines = append(lines, line) }, funcr.Options{})
	request := httptest.NewRequestWithContext(log.IntoContext(context.Background(), logger), http.MethodGet, "/", nil)
	response := httptest.NewRecorder()
	x := &exchange{Request: request, response: response}
	x.fail(request.Context(), "/stream", x.serveEvents(0, func(to *eventStream) error {
		to.Begin()
		return fail(x)
	}))

	Expect(response).To(And(HaveHTTPStatus(http.StatusOK), HaveHTTPBody(BeEmpty())))
	if logged {
		Expect(lines).To(ConsistOf(And(ContainSubstring("the database failed"), ContainSubstring("/stream"))))
	} else {
		Expect(lines).To(BeEmpty())
	}
},
	Entry("is logged", func(*exchange) error { return store.ErrFailed }, true),
	Entry("is not logged if the manager stops", func(*exchange) error { return store.ErrClosed }, false),
	Entry("is not logged if the client leaves", func(*exchange) error { return context.Canceled }, false),
	// A recorder takes no deadline, so each write to it fails.
	Entry("is not logged if a write fails", func(x *exchange) error { return x.write([]byte("data")) }, false),
)

var _ = DescribeTable("The API server's refusal of a run", func(refusal error, status int) {
	Expect(asProblem(refusal).status).To(Equal(status))
},
	Entry("is the caller's for a quota", forbidden("exceeded quota: runs"), http.StatusForbidden),
	Entry("is an outage for the manager's own rights", forbidden(`User "manager" cannot create resource "agentruns"`), http.StatusServiceUnavailable),
	Entry("is an outage before the resource is served",
		apierrors.NewGenericServerResponse(http.StatusNotFound, http.MethodPost, schema.GroupResource{}, "first", "404 page not found", 0, true), http.StatusServiceUnavailable),
)

func forbidden(why string) error {
	return apierrors.NewForbidden(schema.GroupResource{}, "first", errors.New(why))
}

var _ = Describe("--gateway-allowed-origins", func() {
	DescribeTable("refuses what no browser would send, or what would allow everybody", func(origin string) {
		flags := flag.NewFlagSet("", flag.ContinueOnError)
		flags.SetOutput(io.Discard)
		new(Options).BindFlags(flags)
		Expect(flags.Parse([]string{"--gateway-allowed-origins=" + origin})).To(MatchError(ContainSubstring("is not an origin")))
	}, Entry(nil, "*"), Entry(nil, "https://*"), Entry(nil, "app.example.test"), Entry(nil, "https://app.example.test/chat"))

	It("allows no origin by default", func() {
		request, response := httptest.NewRequest(http.MethodGet, "/", nil), httptest.NewRecorder()
		request.Header.Set("Origin", "https://app.example.test")
		new(Gateway).allowOrigins(http.NotFoundHandler()).ServeHTTP(response, request)
		Expect(response.Header()).NotTo(HaveKey("Access-Control-Allow-Origin"))
	})
})
