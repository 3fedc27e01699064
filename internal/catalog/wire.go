package catalog

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/policy"
)

const maxWireName = 64

var illegalInWireName = regexp.MustCompile(`[^a-zA-Z0-9_-]`)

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

// assignNames gives each tool a name that is legal for every provider and unique among them.
func assignNames(tools []*Offered) {
	wanted := map[string]int{}
	for _, tool := range tools {
		tool.Name = cmp.Or(tool.Member, tool.Ref)
		if tool.Tool == nil {
			tool.Name = "agent-" + tool.Ref
		}
		wanted[legalName(tool.Name)]++
	}
	for _, tool := range tools {
		legal := legalName(tool.Name)
		if wanted[legal] == 1 {
			tool.Name = legal
			continue
		}
		digest := sha256.Sum256([]byte(tool.Ref + "\x00" + tool.Name))
		suffix := fmt.Sprintf("_%x", digest[:4])
		tool.Name = jsonvalue.Head(legalName(tool.Ref), maxWireName-len(suffix)) + suffix
	}
}

func legalName(name string) string {
	name = illegalInWireName.ReplaceAllString(name, "_")
	if name == "" || name[0] == '-' || '0' <= name[0] && name[0] <= '9' {
		name = "_" + name
	}
	return jsonvalue.Head(name, maxWireName)
}
