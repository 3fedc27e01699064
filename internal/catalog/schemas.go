package catalog

import (
	"encoding/json"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/policy"
)

// modelSchemas returns copies of an input schema in the form that every provider takes.
func modelSchemas(source *apiextensionsv1.JSON) (plain, overridable json.RawMessage, err error) {
	keywords := map[string]json.RawMessage{}
	properties := map[string]json.RawMessage{}
	if source != nil {
		if err := json.Unmarshal(source.Raw, &keywords); err != nil {
			return nil, nil, err
		}
	}
	if given, ok := keywords["type"]; ok && !allowsObject(given) {
		return nil, nil, fmt.Errorf("arguments are an object, but type is %s", given)
	}
	keywords["type"] = json.RawMessage(`"object"`)
	if given, ok := keywords["properties"]; !ok {
		keywords["properties"] = json.RawMessage(`{}`)
	} else if err := json.Unmarshal(given, &properties); err != nil {
		return nil, nil, err
	}
	if _, taken := properties[policy.OverrideField]; taken {
		return nil, nil, fmt.Errorf("the property name %s is reserved", policy.OverrideField)
	}
	plain = jsonvalue.Encode(keywords)

	properties[policy.OverrideField] = json.RawMessage(policy.OverrideSchema)
	keywords["properties"] = jsonvalue.Encode(properties)
	return plain, jsonvalue.Encode(keywords), nil
}

// allowsObject takes the value of a type keyword.
func allowsObject(types json.RawMessage) bool {
	return slices.ContainsFunc(gjson.ParseBytes(types).Array(), func(name gjson.Result) bool {
		return name.Str == "object"
	})
}
