package model

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// Validate checks what the CRD cannot: that the provider has each option and setting.
func Validate(spec v1alpha1.Model) error {
	_, err := newTarget(spec, v1alpha1.ModelSettings{}, quirks{})
	return err
}

// A region is part of a host's name, and must not lead the manager's credentials
// elsewhere: with the region s3, Bedrock's host would be somebody's bucket.
var (
	awsRegion    = regexp.MustCompile(`^([a-z]+(-[a-z]+)+-[0-9]+)?$`)
	googleRegion = regexp.MustCompile(`^[-a-z0-9]*$`)
)

func (t *target) validate() error {
	spec := t.spec
	for _, option := range []struct {
		name      string
		set       bool
		providers []string
	}{
		{"api", spec.API != "", []string{providerOpenAI, providerAzure, providerCompatible}},
		{"apiVersion", spec.APIVersion != "", []string{providerAzure}},
		{"region", spec.Region != "", []string{providerBedrock, providerGoogle}},
		{"project", spec.Project != "", []string{providerGoogle}},
		{"alternateRoles", spec.AlternateRoles != nil, []string{providerCompatible}},
	} {
		if option.set && !slices.Contains(option.providers, t.provider) {
			return fmt.Errorf("model.%s: the provider %s has no such option", option.name, t.provider)
		}
	}
	switch {
	case slices.Contains(strings.Split(t.model, "/"), ".."):
		return fmt.Errorf("model.name: %q is not the name of a model", spec.Name)
	case !googleRegion.MatchString(spec.Region), t.provider == providerBedrock && !awsRegion.MatchString(spec.Region):
		return fmt.Errorf("model.region: %q is not a region", spec.Region)
	case t.provider == providerBedrock && spec.Region == "" && spec.BaseURL == "":
		return errors.New("model.region: a bedrock model needs one")
	case t.provider == providerGoogle && spec.Region != "" && spec.Project == "":
		return errors.New("model.region: a Vertex AI location needs model.project")
	}
	return t.validateBodyChanges()
}

// ownFields of a request carry the conversation, or shape the stream.
var ownFields = []string{
	"model", "messages", "input", "contents", "system", "systemInstruction", "instructions", "tools", "stream", "n",
}

func (t *target) validateBodyChanges() error {
	for _, path := range t.spec.OmitFields {
		if name, _, _ := strings.Cut(path, "."); slices.Contains(ownFields, name) {
			return fmt.Errorf("model.omitFields: Offstage needs the field %s", name)
		}
	}
	if t.spec.ExtraBody == nil {
		return nil
	}
	var fields map[string]json.RawMessage
	if json.Unmarshal(t.spec.ExtraBody.Raw, &fields) != nil || fields == nil {
		return errors.New("model.extraBody: must be an object")
	}
	for _, name := range ownFields {
		if _, set := fields[name]; set {
			return fmt.Errorf("model.extraBody.%s: Offstage sets this field itself", name)
		}
	}
	return nil
}

// setting is the name of one of ModelSettings.
type setting string

const (
	topK             setting = "topK"
	presencePenalty  setting = "presencePenalty"
	frequencyPenalty setting = "frequencyPenalty"
	stopSequences    setting = "stopSequences"
	seed             setting = "seed"
	reasoningBudget  setting = "reasoning.budgetTokens"
)

// refuse returns an error if any of the settings is set.
func (t *target) refuse(settings ...setting) error {
	isSet := map[setting]bool{
		topK:             t.spec.TopK != nil,
		presencePenalty:  t.spec.PresencePenalty != nil,
		frequencyPenalty: t.spec.FrequencyPenalty != nil,
		stopSequences:    len(t.spec.StopSequences) > 0,
		seed:             t.spec.Seed != nil,
		reasoningBudget:  t.reasoning.BudgetTokens != 0,
	}
	for _, name := range settings {
		if isSet[name] {
			return fmt.Errorf("%s: %s has no such setting in %s", name, t.spec.Name, t.protocol.name)
		}
	}
	return nil
}
