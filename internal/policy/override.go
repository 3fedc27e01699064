package policy

import (
	"bytes"
	"encoding/json"
	"time"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// OverrideField is the argument with which a model changes one call.
const OverrideField = "_background"

// OverrideSchema describes OverrideField. It is short because it is repeated for each tool in each step.
const OverrideSchema = `{"type":"object","description":"Optional. Changes how this one call runs.",` +
	`"properties":{"enabled":{"type":"boolean"},"timeoutMs":{"type":"number"},"maxRetries":{"type":"number"}}}`

// Override is what a model asks for one call.
type Override struct {
	Enabled    *bool
	TimeoutMs  *float64
	MaxRetries *float64
}

// Strip takes OverrideField out of a call's arguments. Parts of it that make no sense are ignored.
func Strip(args json.RawMessage) (json.RawMessage, Override) {
	var fields map[string]json.RawMessage
	// A \u escape could spell the field's name.
	mayHaveField := bytes.Contains(args, []byte(OverrideField)) || bytes.Contains(args, []byte(`\u00`))
	if !mayHaveField || json.Unmarshal(args, &fields) != nil {
		return args, Override{}
	}
	given, found := fields[OverrideField]
	if !found {
		return args, Override{}
	}
	delete(fields, OverrideField)

	// Models sometimes write the object as a string, or give its first field alone.
	asked := decode[map[string]json.RawMessage](given)
	if asked == nil {
		return jsonvalue.Encode(fields), Override{Enabled: decode[bool](given)}
	}
	return jsonvalue.Encode(fields), Override{
		Enabled:    decode[bool]((*asked)["enabled"]),
		TimeoutMs:  decode[float64]((*asked)["timeoutMs"]),
		MaxRetries: decode[float64]((*asked)["maxRetries"]),
	}
}

// decode returns a T that may be wrapped in a string, or nil for anything else.
func decode[T any](value json.RawMessage) *T {
	var decoded *T
	if json.Unmarshal([]byte(jsonvalue.Text(value)), &decoded) != nil {
		return nil
	}
	return decoded
}

// Apply changes the settings of an opted-in tool as the model asks, within the
// ceilings. A ceiling never takes away what the manifests already grant.
func (m Manager) Apply(settings Settings, override Override, idempotent bool) Settings {
	if !settings.Background {
		return settings
	}
	if override.Enabled != nil {
		settings.Background = *override.Enabled
	}
	if asked := override.TimeoutMs; asked != nil && *asked >= 1 {
		ceiling := max(m.MaxTimeout, settings.Timeout)
		settings.Timeout = time.Duration(min(*asked*float64(time.Millisecond), float64(ceiling)))
	}
	if asked := override.MaxRetries; asked != nil && *asked >= 0 {
		ceiling := settings.MaxRetries
		if idempotent {
			ceiling = max(ceiling, m.MaxRetries)
		}
		settings.MaxRetries = int32(min(*asked, float64(ceiling)))
	}
	return settings
}
