// Package schema checks JSON values against JSON Schemas that users wrote.
package schema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

const (
	location      = "mem:///schema"
	maxViolations = 8
	maxLength     = 512
)

// Schema is a compiled JSON Schema. A nil Schema accepts everything.
type Schema struct {
	compiled *jsonschema.Schema
}

// Compile returns nil for a nil source.
func Compile(source *apiextensionsv1.JSON) (*Schema, error) {
	if source == nil {
		return nil, nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(source.Raw))
	if err != nil {
		return nil, err
	}
	compiled, err := compile(document)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		return nil, describe(invalid.Err)
	}
	if unloaded, ok := errors.AsType[*jsonschema.LoadURLError](err); ok {
		return nil, fmt.Errorf("%q is outside this schema, and is not fetched", unloaded.URL)
	}
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(err.Error(), location, ""))
	}
	return &Schema{compiled}, nil
}

func compile(document any) (*jsonschema.Schema, error) {
	compiler := jsonschema.NewCompiler()
	// The default loader would let a $ref read the manager's files.
	compiler.UseLoader(jsonschema.SchemeURLLoader{})
	compiler.UseRegexpEngine(compilePattern)
	if err := compiler.AddResource(location, document); err != nil {
		return nil, err
	}
	return compiler.Compile(location)
}

// Check returns an error that names each place where value breaks the schema.
func (s *Schema) Check(value json.RawMessage) error {
	return describe(s.validate(value))
}

func (s *Schema) validate(value json.RawMessage) error {
	if s == nil {
		return nil
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(value))
	if err != nil {
		return fmt.Errorf("not JSON: %w", err)
	}
	return s.compiled.Validate(document)
}

func describe(err error) error {
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return err
	}
	found := violations(invalid)
	if len(found) > maxViolations {
		found = append(found[:maxViolations], fmt.Sprintf("and %d more", len(found)-maxViolations))
	}
	return errors.New(strings.Join(found, "; "))
}

func violations(err *jsonschema.ValidationError) []string {
	if len(err.Causes) == 0 {
		return []string{jsonvalue.Shorten(strings.TrimPrefix(err.Error(), "at '': "), maxLength)}
	}
	var found []string
	for _, cause := range err.Causes {
		found = append(found, violations(cause)...)
	}
	return found
}
