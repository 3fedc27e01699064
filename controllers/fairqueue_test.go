package controllers

import (
	"fmt"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

func TestControllers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Controllers")
}

var _ = It("serves the namespaces in turn, and each one's requests in order", func() {
	queue := newFairQueue("", mirrorOptions().RateLimiter).(*fairQueue)
	defer queue.ShutDown()
	add := func(namespace string, count int) {
		for n := range count {
			queue.Add(reconcile.Request{NamespacedName: types.NamespacedName{Namespace: namespace, Name: fmt.Sprint(n)}})
		}
	}
	add("busy", 100)
	add("quiet", 2)
	Eventually(func() int {
		queue.mutex.Lock()
		defer queue.mutex.Unlock()
		return len(queue.waiting)
	}, "1m").Should(Equal(102))

	var served []string
	for range 6 {
		request, _ := queue.Get()
		served = append(served, request.String())
	}
	Expect(served).To(HaveExactElements("busy/0", "quiet/0", "busy/1", "quiet/1", "busy/2", "busy/3"))
})
