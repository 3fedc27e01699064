package mcp

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	sdk "github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/schema"
)

// The ways to answer a question.
const (
	actionAccept  = "accept"
	actionDecline = "decline"
	actionCancel  = "cancel"
)

// form is the schema of a question.
type form struct {
	source gjson.Result
	fields map[string]gjson.Result
}

// interpret reads resume data as the answer to q. An error says what to send instead.
func (q question) interpret(data json.RawMessage) (*sdk.ElicitResult, error) {
	f := form{source: gjson.ParseBytes(jsonvalue.Encode(q.Schema))}
	f.fields = f.source.Get("properties").Map()
	action, fields, err := f.read(bytes.TrimSpace(data))
	if err != nil {
		return nil, err
	}
	if action != actionAccept || q.URL != "" {
		return &sdk.ElicitResult{Action: action}, nil
	}
	content, err := f.fill(fields)
	if err != nil {
		return nil, err
	}
	return &sdk.ElicitResult{Action: actionAccept, Content: content}, nil
}

func (f *form) names() []string { return slices.Sorted(maps.Keys(f.fields)) }

func (f *form) typeOf(name string) string { return f.fields[name].Get("type").Str }

// read tells the short ways to answer from the protocol's own {"action", "content"}.
func (f *form) read(data json.RawMessage) (action string, fields map[string]json.RawMessage, err error) {
	if json.Unmarshal(data, &fields) == nil && fields != nil {
		action, fields = f.readObject(fields)
		return action, fields, nil
	}
	word, names := strings.ToLower(jsonvalue.Text(data)), f.names()
	switch {
	case len(names) == 1 && f.typeOf(names[0]) == "boolean" && (word == "true" || word == "false"):
		return actionAccept, map[string]json.RawMessage{names[0]: json.RawMessage(word)}, nil
	case word == "true":
		return actionAccept, nil, nil
	case word == "false":
		return actionDecline, nil, nil
	case isAction(word) && len(names) == 1 && f.typeOf(names[0]) == "string":
		return "", nil, fmt.Errorf(`%s could be a value or an action: answer {%q: %s} or {"action": %q}`,
			data, names[0], data, word)
	case isAction(word):
		return word, nil, nil
	case len(names) == 1:
		return actionAccept, map[string]json.RawMessage{names[0]: data}, nil
	case len(names) == 0:
		return "", nil, fmt.Errorf("answer true to accept or false to decline, not %s", jsonvalue.Shorten(string(data), 100))
	default:
		return "", nil, fmt.Errorf("answer false to decline, or an object with the fields %s", strings.Join(names, ", "))
	}
}

func (f *form) readObject(object map[string]json.RawMessage) (action string, fields map[string]json.RawMessage) {
	action, content := jsonvalue.Text(object["action"]), object["content"]
	onlyAction := len(object) == 1 && !f.fields["action"].Exists()
	withContent := len(object) == 2 && json.Unmarshal(content, &fields) == nil
	if (onlyAction || withContent) && isAction(action) {
		return action, fields
	}
	return actionAccept, object
}

func isAction(word string) bool {
	return word == actionAccept || word == actionDecline || word == actionCancel
}

// fill checks fields against the form, and adds its defaults.
func (f *form) fill(fields map[string]json.RawMessage) (map[string]any, error) {
	content := map[string]any{}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		// Otherwise {"approved": false} would accept a form that has no such field.
		if f.source.Get("type").Exists() && !f.fields[name].Exists() {
			return nil, fmt.Errorf("the form has no field %q; it has: %s",
				jsonvalue.Shorten(name, 100), cmp.Or(strings.Join(f.names(), ", "), "none, so answer true or false"))
		}
		var value any
		if err := json.Unmarshal(fields[name], &value); err != nil {
			return nil, fmt.Errorf("field %q: %w", name, err)
		}
		// People type a postcode, say, without quotes.
		if _, isNumber := value.(float64); isNumber && f.typeOf(name) == "string" {
			value = string(fields[name])
		}
		content[name] = value
	}
	if err := f.check(jsonvalue.Encode(content)); err != nil {
		return nil, fmt.Errorf("the answer does not fit the form: %s", jsonvalue.Shorten(err.Error(), 1<<10))
	}
	for name, field := range f.fields {
		if _, given := content[name]; !given && field.Get("default").Exists() {
			content[name] = json.RawMessage(field.Get("default").Raw)
		}
	}
	return content, nil
}

// check leaves it to the server to judge the answer to a form that is no valid schema.
func (f *form) check(content json.RawMessage) error {
	compiled, _ := schema.Compile(schema.Normalize(&apiextensionsv1.JSON{Raw: []byte(f.source.Raw)}))
	return compiled.Check(content)
}
