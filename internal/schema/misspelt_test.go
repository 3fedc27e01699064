package schema_test

import (
	"fmt"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/schema"
)

var _ = Describe("Misspellings", func() {
	in := func(source string) []string {
		return schema.Misspellings("inputSchema", &apiextensionsv1.JSON{Raw: []byte(source)})
	}

	DescribeTable("names the keyword that was meant, at any depth",
		func(written, meant string) {
			Expect(in(fmt.Sprintf(`{"properties": {"a": {"items": {"anyOf": [{%q: 1}]}}}}`, written))).To(HaveExactElements(
				fmt.Sprintf("inputSchema: the unknown keyword %q is ignored; did you mean %q?", written, meant)))
		},
		EntryDescription("%s"),
		Entry(nil, "propertys", "properties"),
		Entry(nil, "property", "properties"),
		Entry(nil, "reqiured", "required"),
		Entry(nil, "tpye", "type"),
		Entry(nil, "Type", "type"),
		Entry(nil, "max_length", "maxLength"),
		Entry(nil, "minLenght", "minLength"),
		Entry(nil, "ref", "$ref"),
		Entry(nil, "enums", "enum"),
	)

	DescribeTable("has nothing against",
		func(source string) { Expect(in(source)).To(BeEmpty()) },
		Entry("the names of properties", `{"properties": {"tpye": {}, "propertys": {}}, "$defs": {"item": {}}}`),
		Entry("values", `{"default": {"tpye": 1}, "enum": [{"reqiured": 1}], "const": {"item": 1}}`),
		Entry("extensions", `{"x-type": 1, "nullable": true, "example": 1, "discriminator": {}, "name": "a", "in": "b"}`),
	)
})
