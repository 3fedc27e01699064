package intake

import (
	"context"
	"reflect"
	"strings"
	"sync"
	"unicode/utf8"

	"k8s.io/apiextensions-apiserver/pkg/apis/apiextensions"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	structuralschema "k8s.io/apiextensions-apiserver/pkg/apiserver/schema"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/schema/cel"
	"k8s.io/apiextensions-apiserver/pkg/apiserver/validation"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"
	celconfig "k8s.io/apiserver/pkg/apis/cel"
	"sigs.k8s.io/yaml"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/config/crd"
)

// MaxIDLength is the schema's bound on the ids of a run, a thread and a resource.
const MaxIDLength = 512

// specSchema checks a spec with the API server's own code.
type specSchema struct {
	structure *structuralschema.Structural
	fields    validation.SchemaValidator
	rules     *cel.Validator
}

var loadSchema = sync.OnceValues(func() (s specSchema, err error) {
	var definition apiextensionsv1.CustomResourceDefinition
	if err := yaml.Unmarshal(crd.AgentRuns, &definition); err != nil {
		return s, err
	}
	versioned := definition.Spec.Versions[0].Schema.OpenAPIV3Schema.Properties["spec"]
	var props apiextensions.JSONSchemaProps
	err = apiextensionsv1.Convert_v1_JSONSchemaProps_To_apiextensions_JSONSchemaProps(&versioned, &props, nil)
	if err != nil {
		return s, err
	}
	if s.structure, err = structuralschema.NewStructural(&props); err != nil {
		return s, err
	}
	s.rules = cel.NewValidator(s.structure, false, celconfig.PerCallLimit)
	s.fields, _, err = validation.NewSchemaValidator(&props)
	return s, err
})

// Validate refuses, with the error that the API server would give, a run that the API server will not see in time.
func Validate(ctx context.Context, run *v1alpha1.AgentRun) error {
	if isPlain(&run.Spec) {
		return nil
	}
	schema, err := loadSchema()
	if err != nil {
		return err
	}
	spec, err := runtime.DefaultUnstructuredConverter.ToUnstructured(&run.Spec)
	if err != nil {
		return err
	}
	path := field.NewPath("spec")
	problems := validation.ValidateCustomResource(path, spec, schema.fields)
	if len(problems) == 0 {
		problems, _ = schema.rules.Validate(ctx, path, schema.structure, spec, nil, celconfig.RuntimeCELCostBudget)
	}
	if len(problems) == 0 {
		return nil
	}
	return apierrors.NewInvalid(v1alpha1.GroupVersion.WithKind("AgentRun").GroupKind(), run.Name, problems)
}

// isPlain reports whether a spec is a message and no more, as most are. The schema has nothing against those.
func isPlain(spec *v1alpha1.AgentRunSpec) bool {
	ids := []string{spec.RunID}
	if spec.Memory != nil {
		ids = append(ids, spec.Memory.Thread, spec.Memory.Resource)
	}
	for _, id := range ids {
		if utf8.RuneCountInString(id) > MaxIDLength {
			return false
		}
	}
	hasMessage := spec.StoredInput != nil || strings.TrimSpace(spec.Prompt) != ""
	return hasMessage && spec.Timeout == "" && reflect.ValueOf(spec.RunOptions).IsZero()
}
