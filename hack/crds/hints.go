package main

import (
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

type schema = apiextensionsv1.JSONSchemaProps

// isObject passes objects and nothing else, where a schema may not name a type: no object can meet the two bounds,
// and they do not apply to other values.
var isObject = schema{Not: &schema{MinProperties: new(int64(1)), MaxProperties: new(int64(0))}}

// hintWithin gives a hint to each object below a schema.
func hintWithin(parent *schema) {
	for name, field := range parent.Properties {
		// Offstage writes these itself.
		if name == "origin" || name == "storedInput" {
			continue
		}
		hint(&field)
		// Most fields of a pod are Kubernetes' own, and behave as they do there.
		if name != "pod" {
			hintWithin(&field)
		}
		parent.Properties[name] = field
	}
	if parent.Items != nil {
		hint(parent.Items.Schema)
		hintWithin(parent.Items.Schema)
	}
	if values := parent.AdditionalProperties; values != nil && values.Schema != nil {
		hint(values.Schema)
		hintWithin(values.Schema)
	}
}

// hint makes the API server show an object's form to someone who wrote another type in its place, as in
// "background: true". No CEL rule runs after a type error, but the values of an enum are still listed.
func hint(object *schema) {
	if form := formOf(object); form != "" {
		words := apiextensionsv1.JSON{Raw: jsonvalue.Encode("an object such as {" + form + "}")}
		object.AnyOf = []schema{{Enum: []apiextensionsv1.JSON{words}}, isObject}
	}
}

// formOf returns the fields that most uses of an object have, or "" if its schema does not show which those are.
func formOf(object *schema) string {
	has := func(name string) bool {
		_, found := object.Properties[name]
		return found
	}
	switch {
	case len(object.Required) > 0:
		return strings.Join(object.Required, ": ..., ") + ": ..."
	case has("enabled"):
		return "enabled: true"
	case has("effort"):
		return "effort: low"
	case has("url"):
		return "url: ..."
	}
	return ""
}
