package expression_test

import (
	"net/http"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/expression"
)

func TestExpression(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Expressions")
}

var _ = Describe("An expression", func() {
	scope := expression.NewScope(expression.Variables{"body": expression.Any, "headers": expression.Headers})
	when := expression.Field{Path: "when", Scope: scope, Result: expression.Bool}
	result := expression.Field{Path: "result", Scope: scope, Result: expression.Any}
	over := func(body string) expression.Values {
		return expression.Values{
			"body": expression.FromJSON([]byte(body)), "headers": expression.FromHeader(http.Header{"X-Job": {"7"}}),
		}
	}

	DescribeTable("is refused, with the position of the mistake", func(source, want string) {
		Expect(when.Check(v1alpha1.Expression(source))).To(MatchError(HavePrefix(want)))
	},
		Entry("for its syntax", "body.a >\n  > 1", "when: at 2:3: Syntax error"),
		Entry("for an unknown name", "true && bdy.a", "when: at 1:9: undeclared reference to 'bdy'"),
		Entry("for its type", `"yes"`, "when: at 1:1: the expression gives string, and must give bool"),
	)

	DescribeTable("gives JSON", func(source, body, want string) {
		Expect(result.JSON(v1alpha1.Expression(source), over(body))).To(BeEquivalentTo(want))
	},
		Entry("with large integers whole", "body", `{"a":[9007199254740993,null]}`, `{"a":[9007199254740993,null]}`),
		Entry("comparing any numbers", "[body[0] > 100, body[1] > 99.5]", `[100.5, 100]`, `[true,true]`),
		Entry("of headers", `{"a": headers["x-job"] + headers["X-Job"]}`, ``, `{"a":"77"}`),
		Entry("with a default", `body.?name.orValue("none")`, `{}`, `"none"`),
	)

	It("fails for a missing key, or a value of the wrong type", func() {
		Expect(when.Bool("body.a", over(`{}`))).Error().To(MatchError("when: no such key: a"))
		Expect(when.Bool("body.a", over(`{"a":1}`))).Error().To(MatchError(ContainSubstring("gives int")))
	})

	It("is stopped at its limits", func() {
		list := "[" + strings.Repeat("1,", 200) + "1]"
		Expect(when.Bool("body.all(a, body.all(b, body.all(c, a == c)))", over(list))).Error().
			To(MatchError(ContainSubstring("cost limit exceeded")))
		large := `{"list":` + list + `,"text":"` + strings.Repeat("x", 1<<20) + `"}`
		Expect(result.JSON("body.list.map(a, body.text)", over(large))).Error().
			To(MatchError("result: the value is over 32 MiB"))
	})
})
