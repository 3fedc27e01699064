package gateway

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/rest"
)

var _ = DescribeTable("A token is not refused when its review gives no verdict", func(review func(http.ResponseWriter, func())) {
	ctx, stopManager := context.WithCancel(context.Background())
	defer stopManager()
	apiServer := httptest.NewServer(http.HandlerFunc(func(response http.ResponseWriter, _ *http.Request) {
		review(response, stopManager)
	}))
	defer apiServer.Close()
	access, err := NewAccess(&rest.Config{Host: apiServer.URL}, apiServer.Client(), nil)
	Expect(err).NotTo(HaveOccurred())

	request := httptest.NewRequestWithContext(ctx, http.MethodGet, "/api/runs", nil)
	request.Header.Set("Authorization", "Bearer valid")
	_, err = (&Gateway{Access: access}).identify(request, "")
	Expect(asProblem(err).status).To(Equal(http.StatusServiceUnavailable))
},
	Entry("because the manager stops", func(response http.ResponseWriter, stopManager func()) {
		stopManager()
		response.WriteHeader(http.StatusInternalServerError)
	}),
	Entry("because the reply breaks off", func(response http.ResponseWriter, _ func()) {
		response.Header().Set("Content-Length", "100")
		_, _ = io.WriteString(response, "{")
	}),
)
