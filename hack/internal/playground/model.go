package playground

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Model is the user's choice of a real model. The zero Model is the scripted one.
type Model struct {
	Name    string
	BaseURL string
	APIKey  string
}

// ModelFromEnv reads MODEL, MODEL_BASE_URL and MODEL_API_KEY.
func ModelFromEnv(getenv func(string) string) (Model, error) {
	model := Model{Name: getenv("MODEL"), BaseURL: getenv("MODEL_BASE_URL"), APIKey: getenv("MODEL_API_KEY")}
	provider, name, _ := strings.Cut(model.Name, "/")
	switch {
	case model.Name == "" && model.BaseURL == "":
		return Model{}, nil
	case model.Name == localModel:
		return Model{Name: localModel}, nil
	case provider == "" || name == "":
		return Model{}, fmt.Errorf("MODEL: %q is not provider/model, such as openai/gpt-5-mini", model.Name)
	case model.BaseURL != "":
		// A provider's key is for that provider alone.
		return model, nil
	case provider == "openai-compatible":
		return Model{}, errors.New("MODEL_BASE_URL: an openai-compatible model needs one")
	}
	variable := strings.ToUpper(provider) + "_API_KEY"
	model.APIKey = cmp.Or(model.APIKey, getenv(variable))
	if model.APIKey == "" {
		return Model{}, fmt.Errorf("MODEL: %s needs a key in %s or MODEL_API_KEY", model.Name, variable)
	}
	return model, nil
}

// String tells the user who answers.
func (m Model) String() string {
	return cmp.Or(m.Name, "a script behind real HTTP, not an LLM (MODEL=local or openai/NAME uses a real one)")
}
