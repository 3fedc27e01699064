package v1alpha1_test

import (
	"os"
	"path/filepath"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

// eachField lets visit change every schema below one.
func eachField(parent *apiextensionsv1.JSONSchemaProps, path string, visit func(*apiextensionsv1.JSONSchemaProps, string)) {
	visit(parent, path)
	for name, field := range parent.Properties {
		eachField(&field, path+"."+name, visit)
		parent.Properties[name] = field
	}
	if parent.Items != nil {
		eachField(parent.Items.Schema, path+"[]", visit)
	}
	if values := parent.AdditionalProperties; values != nil && values.Schema != nil {
		eachField(values.Schema, path+".*", visit)
	}
}

var _ = Describe("The CRDs", func() {
	var crds []*apiextensionsv1.CustomResourceDefinition

	BeforeEach(func() {
		paths, _ := filepath.Glob("../../config/crd/bases/*.yaml")
		Expect(paths).NotTo(BeEmpty())
		crds = nil
		for _, path := range paths {
			source, err := os.ReadFile(path)
			Expect(err).NotTo(HaveOccurred())
			crd := &apiextensionsv1.CustomResourceDefinition{}
			Expect(yaml.Unmarshal(source, crd)).To(Succeed())
			crds = append(crds, crd)
		}
	})

	It("have no pattern in a spec, whose refusal would be a raw regular expression", func() {
		for _, crd := range crds {
			spec := crd.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
			eachField(&spec, crd.Spec.Names.Kind, func(field *apiextensionsv1.JSONSchemaProps, path string) {
				// Quantities are Kubernetes' own.
				if !field.XIntOrString {
					Expect(field.Pattern).To(BeEmpty(), path)
				}
			})
		}
	})

	It("escape CEL's reserved words in the names of fields, as API servers before 1.32 demand", func() {
		const unescaped = `\.(as|break|const|continue|else|for|function|if|import|let|loop|package|namespace|return|var|void|while)\b`
		for _, crd := range crds {
			eachField(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, crd.Name, func(field *apiextensionsv1.JSONSchemaProps, path string) {
				for _, rule := range field.XValidations {
					Expect(rule.Rule).NotTo(MatchRegexp(unescaped), path)
				}
			})
		}
	})

	It("fit the cost budget of API servers before 1.34, which ignore the length of an int-or-string", func(ctx SpecContext) {
		for _, crd := range crds {
			eachField(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, "", func(field *apiextensionsv1.JSONSchemaProps, _ string) {
				if field.XIntOrString {
					field.MaxLength = nil
				}
			})
			crd.Spec.Group = "older.example.com"
			crd.Name = crd.Spec.Names.Plural + "." + crd.Spec.Group
			manifest, err := yaml.Marshal(crd)
			Expect(err).NotTo(HaveOccurred())
			Expect(cluster.Kubectl(ctx, string(manifest), "create", "--dry-run=server", "--filename", "-")).
				To(ContainSubstring("created"))
		}
	})
})
