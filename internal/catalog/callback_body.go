package catalog

import (
	"encoding/json"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/expression"
)

var callbackBodyField = expression.Field{
	Path: "callback body", Result: expression.Any,
	Scope: expression.NewScope(expression.Variables{"event": expression.Any}),
}

// CallbackBody returns what a callback sends for an event.
func CallbackBody(callback *v1alpha1.Callback, event json.RawMessage) (json.RawMessage, error) {
	if callback.Body == "" {
		return event, nil
	}
	return callbackBodyField.JSON(callback.Body, expression.Values{"event": expression.FromJSON(event)})
}

func checkCallbackBody(callback *v1alpha1.Callback) error {
	if callback == nil {
		return nil
	}
	if err := callbackBodyField.Check(callback.Body); err != nil {
		return invalid(v1alpha1.ReasonInvalidSpec, "%v", err)
	}
	return nil
}
