package model

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"k8s.io/utils/lru"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// portableTools spares each step the rewriting of schemas that seldom change.
var portableTools = lru.New(1024)

// portable returns the tool with a schema that every provider accepts. It may
// allow more than the tool's own, against which arguments are still checked.
func (t Tool) portable() Tool {
	key := [...]string{t.Name, t.Description, string(t.InputSchema)}
	if known, ok := portableTools.Get(key); ok {
		return known.(Tool)
	}
	t = t.makePortable()
	portableTools.Add(key, t)
	return t
}

func (t Tool) makePortable() Tool {
	root := gjson.ParseBytes(t.InputSchema)
	var schema, lifted object
	properties := membersOf(root.Get("properties"))
	for _, member := range membersOf(root) {
		switch member.key {
		case "$schema", "properties":
		case "anyOf", "oneOf", "allOf", "not", "enum", "const":
			// OpenAI and Anthropic refuse these at the top, so the model is told of them in words.
			lifted = append(lifted, member)
			properties = properties.with(branchProperties(root, member.value))
		default:
			schema = append(schema, member)
		}
	}
	if lifted != nil {
		note := "The arguments must also match this JSON Schema: " + lifted.encode().Raw
		t.Description = strings.TrimSpace(t.Description + "\n\n" + note)
	}
	t.InputSchema = json.RawMessage(portableSchema(append(schema, member{"properties", properties.encode()}).encode()).Raw)
	return t
}

func branchProperties(root, branches gjson.Result) object {
	var properties object
	if !branches.IsArray() {
		return nil
	}
	for _, branch := range branches.ForEach {
		if pointer, local := strings.CutPrefix(branch.Get("$ref").Str, "#/"); local {
			branch = root
			for key := range strings.SplitSeq(pointer, "/") {
				branch = branch.Get(gjson.Escape(key))
			}
		}
		for _, property := range membersOf(branch.Get("properties")) {
			// Branches differ on the property that tells them apart, so it may be any of theirs.
			if at := properties.index(property.key); at < 0 {
				properties = append(properties, property)
			} else if other := properties[at].value; other.Raw != property.value.Raw {
				properties[at].value = anyOf(other, property.value)
			}
		}
	}
	return properties
}

var backtracks = regexp.MustCompile(`\(\?<?[=!]|\\[1-9k]`)

// portableSchema gives every array one schema for its items: OpenAI refuses
// an array without, and Anthropic the list that older drafts use for a tuple.
// It drops a pattern with a lookaround or the like, which providers that compile a schema to a grammar refuse.
func portableSchema(schema gjson.Result) gjson.Result {
	if !strings.Contains(schema.Raw, `"array"`) && !strings.Contains(schema.Raw, `"pattern"`) {
		return schema
	}
	if schema.IsArray() {
		items := schema.Array()
		for i, item := range items {
			items[i] = portableSchema(item)
		}
		return list(items...)
	}
	if !schema.IsObject() {
		return schema
	}
	members := slices.DeleteFunc(membersOf(schema), func(m member) bool {
		return m.key == "pattern" && backtracks.MatchString(m.value.Str)
	})
	for i, m := range members {
		switch m.key {
		case "properties", "patternProperties", "$defs", "definitions":
			named := membersOf(m.value)
			for j := range named {
				named[j].value = portableSchema(named[j].value)
			}
			members[i].value = named.encode()
		case "items":
			if m.value.IsArray() {
				m.value = anyOf(m.value.Array()...)
			}
			members[i].value = portableSchema(m.value)
		case "anyOf", "oneOf", "allOf", "prefixItems", "additionalProperties", "propertyNames":
			members[i].value = portableSchema(m.value)
		}
	}
	if slices.ContainsFunc(schema.Get("type").Array(), func(kind gjson.Result) bool { return kind.Str == "array" }) {
		members = members.with(object{{"items", anyOf()}})
	}
	return members.encode()
}

// object is a JSON object that keeps its order, since models write arguments in the order of their schema.
type object []member

type member struct {
	key   string
	value gjson.Result
}

func membersOf(value gjson.Result) object {
	var members object
	if value.IsObject() {
		for key, value := range value.ForEach {
			members = append(members, member{key.Str, value})
		}
	}
	return members
}

func (o object) index(key string) int {
	return slices.IndexFunc(o, func(m member) bool { return m.key == key })
}

// with adds those of others that the object lacks.
func (o object) with(others object) object {
	for _, other := range others {
		if o.index(other.key) < 0 {
			o = append(o, other)
		}
	}
	return o
}

func (o object) encode() gjson.Result {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = string(jsonvalue.Encode(m.key)) + ":" + m.value.Raw
	}
	return gjson.Parse("{" + strings.Join(members, ",") + "}")
}

func list(values ...gjson.Result) gjson.Result {
	items := make([]string, len(values))
	for i, value := range values {
		items[i] = value.Raw
	}
	return gjson.Parse("[" + strings.Join(items, ",") + "]")
}

// anyOf with no schemas allows anything.
func anyOf(schemas ...gjson.Result) gjson.Result {
	if len(schemas) == 0 {
		return object{}.encode()
	}
	return object{{"anyOf", list(schemas...)}}.encode()
}
