package schema_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/schema"
)

var _ = DescribeTable("A pattern that Go's engine lacks", func(pattern, good, bad string) {
	s, err := compile(`{"pattern":` + string(jsonvalue.Encode(pattern)) + `}`)
	Expect(err).NotTo(HaveOccurred())
	Expect(s.Check(jsonvalue.Encode(good))).To(Succeed())
	Expect(s.Check(jsonvalue.Encode(bad))).NotTo(Succeed())
},
	Entry("may look ahead", `^(?=.{1,9}$)[a-z.]+$`, "a.test", "much.too.long"),
	Entry("may look behind", `(?<!-)x$`, "ax", "-x"),
	Entry("may refer back", `^(['"]).*\1$`, `'a'`, `'a"`),
	Entry("may have JavaScript's escapes", `^[\u0041-\u005a]{1,2000}$`, "AZ", "az"),
	Entry("may have Unicode classes", `^(?!x)\p{L}+$`, "é", "1"),
	Entry("may be Python's", `\A(?!x)(?P<word>\w+)\Z`, "ab", "xb"),
	Entry("gives up on a value that takes too long", `^(?=a)(a+)+$`, "aaa", strings.Repeat("a", 64)+"!"),
)

var _ = DescribeTable("A server's schema", func(source, good, bad string) {
	s, err := schema.Compile(schema.Normalize(&apiextensionsv1.JSON{Raw: []byte(source)}))
	Expect(err).NotTo(HaveOccurred())
	Expect(s.Check(json.RawMessage(good))).To(Succeed())
	Expect(s.Check(json.RawMessage(bad))).NotTo(Succeed())
},
	Entry("may name an unknown dialect", `{"$schema":"https://spec.test/own","type":"object"}`, `{}`, `1`),
	Entry("may be draft 3", `{"properties":{"a":{"type":"any","required":true}}}`, `{"a":1}`, `{}`),
	Entry("may be draft 4", `{"id":"a","minimum":0,"exclusiveMinimum":true,"exclusiveMaximum":false}`, `1`, `0`),
	Entry("may have a draft 7 tuple", `{"items":[{"type":"string"}],"additionalItems":false}`, `["a"]`, `["a",1]`),
	Entry("may have a draft 7 anchor", `{"$ref":"#n","definitions":{"n":{"$id":"#n","type":"number"}}}`, `1`, `"a"`),
	Entry("may be OpenAPI", `{"type":"string","enum":["a"],"nullable":true}`, `null`, `"b"`),
	Entry("may have other names for types", `{"type":"OBJECT","properties":{"n":"int"}}`, `{"n":1}`, `{"n":"a"}`),
	Entry("may refer to nothing", `{"required":["a"],"properties":{"a":{"$ref":"#/$defs/gone"}}}`, `{"a":1}`, `{}`),
	Entry("may refer elsewhere", `{"type":"array","items":{"$ref":"https://spec.test/a"}}`, `[1]`, `1`),
	Entry("may refer to itself", `{"type":"array","items":{"$ref":"#"}}`, `[[]]`, `[1]`),
	Entry("may have keywords of the wrong type",
		`{"type":"object","properties":[],"required":null,"description":null,"anyOf":[]}`, `{}`, `1`),
	Entry("may have a pattern that nothing reads",
		`{"properties":{"a":{"type":"string","pattern":"("}},"patternProperties":{"(":{}}}`, `{"a":"b"}`, `{"a":1}`),
	Entry("may have properties that are named like keywords",
		`{"properties":{"id":{"type":"string"},"nullable":{"const":9007199254740993}}}`,
		`{"id":"a","nullable":9007199254740993}`, `{"nullable":9007199254740992}`),
)

var _ = Describe("A slip in arguments", func() {
	const source = `{"required":["id"],"properties":{
		"id":{"type":"integer"}, "note":{"type":"string"}, "a.b":{"type":"string"}, "sure":{"type":"boolean"},
		"tags":{"type":"array","items":{"type":"string"}}, "size":{"enum":["small","Big","big"]},
		"page":{"anyOf":[{"type":"integer"},{"type":"null"}]},
		"ids":{"anyOf":[{"type":"integer"},{"type":"array"}]},
		"where":{"$ref":"#/$defs/where"}, "stops":{"type":"array","items":{"$ref":"#/$defs/where"}}},
		"$defs":{"where":{"type":"object","properties":{"zip":{"type":"string"},"km":{"type":"number"}}}}}`
	repair := func(args string) (string, error) {
		s, err := compile(source)
		Expect(err).NotTo(HaveOccurred())
		repaired, err := s.Repair(json.RawMessage(args))
		return string(repaired), err
	}

	DescribeTable("is repaired if it has one reading", func(args, want string) {
		Expect(repair(args)).To(Equal(want))
	},
		EntryDescription("%[1]s"),
		Entry(nil, `{"page":null,"id":1.0}`, `{"page":null,"id":1.0}`),
		Entry(nil, `{"z":1.10,"note":null,"id":9007199254740993,"a.b":null}`, `{"z":1.10,"id":9007199254740993}`),
		Entry(nil, `{"id":"9007199254740993","page":"2","sure":"False"}`,
			`{"id":9007199254740993,"page":2,"sure":false}`),
		Entry(nil, `{"id":1,"tags":"[\"a\", \"b\"]"}`, `{"id":1,"tags":["a","b"]}`),
		Entry(nil, `{"id":1,"tags":"a","size":"SMALL"}`, `{"id":1,"tags":["a"],"size":"small"}`),
		Entry(nil, `{"id":1,"where":"{\"zip\":null,\"km\":\"1.50\"}"}`, `{"id":1,"where":{"km":1.50}}`),
		Entry(nil, `{"id":1,"stops":[{},{"zip":null}]}`, `{"id":1,"stops":[{},{}]}`),
	)

	DescribeTable("is otherwise reported as it was made", func(args, place string) {
		Expect(repair(args)).Error().To(MatchError(ContainSubstring(place)))
	},
		EntryDescription("%[1]s"),
		Entry(nil, `{"id":null}`, "/id"),
		Entry(nil, `{"id":1.5}`, "/id"),
		Entry(nil, `{"id":"1.5"}`, "got string"),
		Entry(nil, `{"id":"007"}`, "/id"),
		Entry(nil, `{"note":null}`, "'id'"),
		Entry(nil, `{"id":1,"note":7}`, "/note"),
		Entry(nil, `{"id":1,"sure":"yes"}`, "/sure"),
		Entry(nil, `{"id":1,"tags":"a, b"}`, "/tags"),
		Entry(nil, `{"id":1,"tags":[null]}`, "/tags/0"),
		Entry(nil, `{"id":1,"size":"BIG"}`, "/size"),
		Entry(nil, `{"id":1,"ids":"5"}`, "/ids"),
	)
})
