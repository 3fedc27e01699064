package expression_test

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/expression"
	"github.com/offstage-dev/offstage/test/fuzz"
)

// FuzzExpression checks that an expression gives JSON or an error that names its field. The input is the expression,
// a line break and the body.
func FuzzExpression(f *testing.F) {
	scope := expression.NewScope(expression.Variables{"body": expression.Any})
	field := expression.Field{Path: "result", Scope: scope, Result: expression.Any}
	fuzz.Parser(f, func(t testing.TB, input []byte) bool {
		source, body, _ := bytes.Cut(input, []byte("\n"))
		value, err := field.JSON(v1alpha1.Expression(source), expression.Values{"body": expression.FromJSON(body)})
		if err != nil && !strings.HasPrefix(err.Error(), "result: ") {
			t.Fatalf("%q gave the error %q", input, err)
		}
		if err == nil && (!json.Valid(value) || !utf8.Valid(value)) {
			t.Fatalf("%q gave %q", input, value)
		}
		return err == nil
	},
		"{'id': body.id + 1, 2: body.tags.map(t, t.upperAscii())}\n"+`{"id": 9007199254740993, "tags": ["a"]}`,
		"body.?a.orValue([1.5, null, duration('1s'), b'x'])\n{}")
}
