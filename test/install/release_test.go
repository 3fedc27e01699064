package install

import (
	"context"
	"encoding/json"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

var _ = Describe("The kustomize bases", func() {
	It("are what the chart renders", func() {
		dir := GinkgoT().TempDir()
		must(run("", "hack/release/bases.sh", dir))
		files := must(filepath.Glob(dir + "/*/*.yaml"))
		Expect(files).NotTo(BeEmpty())
		for _, file := range files {
			path := "config" + strings.TrimPrefix(file, dir)
			Expect(string(must(os.ReadFile(inCheckout(path))))).To(Equal(string(must(os.ReadFile(file)))), "%s is stale: run make bases", path)
		}
	})

	It("follow an overlay to another namespace", func() {
		dir := GinkgoT().TempDir()
		Expect(os.CopyFS(dir+"/config", os.DirFS(inCheckout("config")))).To(Succeed())
		Expect(os.WriteFile(dir+"/kustomization.yaml", []byte("{resources: [config/default], namespace: elsewhere}"), 0o600)).To(Succeed())
		Expect(run("", site.Stack.Assets+"/kubectl", "kustomize", dir)).To(And(ContainSubstring("namespace: elsewhere"), Not(ContainSubstring("offstage-system"))))
	})
})

var _ = Describe("A release", Ordered, func() {
	var manifest, packaged string
	BeforeAll(func() {
		dir := GinkgoT().TempDir()
		must(run("", "hack/release/manifests.sh", dir, "example.com:5000/you", "v1.2.3-rc.1"))
		manifest = string(must(os.ReadFile(dir + "/install.yaml")))
		packaged = must(run("", "helm", "template", "offstage", dir+"/offstage-1.2.3-rc.1.tgz", "--namespace=offstage-system"))
	})

	It("has a manifest and a chart with the same objects, which name its images", func() {
		plain, charted := parse(manifest), parse(packaged)
		Expect(slices.Collect(maps.Keys(plain))).To(ConsistOf(append(slices.Collect(maps.Keys(charted)), "Namespace/offstage-system")))
		for name, object := range charted {
			for _, field := range []string{"spec", "rules", "subjects"} {
				Expect(json.Marshal(plain[name].Object[field])).To(MatchJSON(must(json.Marshal(object.Object[field]))), name)
			}
		}
		manager := plain.deployment().Spec.Template.Spec.Containers[0]
		Expect(manager.Image).To(Equal("example.com:5000/you/manager:v1.2.3-rc.1"))
		Expect(manager.Env).To(ContainElement(HaveField("Value", "example.com:5000/you/shim:v1.2.3-rc.1")))
	})

	It("has CRDs that fit the annotation of a client-side apply, with room to grow, and that no uninstall deletes", func() {
		crds := parse(packaged)
		maps.DeleteFunc(crds, func(name string, _ *unstructured.Unstructured) bool {
			return !strings.HasPrefix(name, "CustomResourceDefinition/")
		})
		Expect(crds).To(HaveLen(5))
		for name, crd := range crds {
			Expect(len(must(crd.MarshalJSON()))).To(BeNumerically("<", validation.TotalAnnotationSizeLimitB/2), name)
			Expect(crd.GetAnnotations()).To(And(
				HaveKeyWithValue("helm.sh/resource-policy", "keep"),
				HaveKeyWithValue("argocd.argoproj.io/sync-options", "Prune=false,Delete=false")))
		}
	})

	It("applies on the client's side, changes nothing the second time, and uninstalls all but its state", func(ctx context.Context) {
		versions := func() string {
			return must(site.Stack.Kubectl(ctx, manifest, "get", "--filename=-", "--output=custom-columns=:metadata.name,:metadata.generation"))
		}
		must(site.Stack.Kubectl(ctx, manifest, "apply", "--filename=-"))
		before := versions()
		Expect(site.Stack.Kubectl(ctx, manifest, "diff", "--filename=-")).To(BeEmpty())
		must(site.Stack.Kubectl(ctx, manifest, "apply", "--filename=-"))
		Expect(versions()).To(Equal(before))

		deleted := must(site.Stack.Kubectl(ctx, manifest, "delete", "--filename=-", "--selector=app.kubernetes.io/component=manager", "--dry-run=client", "--output=name"))
		// The namespace, the claim and the five CRDs stay.
		Expect(strings.Fields(deleted)).To(HaveLen(len(parse(manifest)) - 7))
		Expect(deleted).NotTo(MatchRegexp("namespace/|persistentvolumeclaim/|customresourcedefinition"))
	})
})
