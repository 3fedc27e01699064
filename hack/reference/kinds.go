package main

import (
	"fmt"
	"maps"
	"reflect"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

type schema = apiextensionsv1.JSONSchemaProps

// borrowed are the fields whose types are Kubernetes' own, and documented there.
var borrowed = []string{
	"spec.pod.env",
	"spec.pod.envFrom",
	"spec.pod.imagePullSecrets",
	"spec.pod.resources",
	"spec.pod.scheduling.nodeAffinity",
	"spec.pod.scheduling.tolerations",
	"spec.pod.securityContext",
	"spec.pod.volumeMounts",
	"spec.pod.volumes[].configMap",
	"spec.pod.volumes[].csi",
	"spec.pod.volumes[].emptyDir",
	"spec.pod.volumes[].persistentVolumeClaim",
	"spec.pod.volumes[].projected",
	"spec.pod.volumes[].secret",
	"status.conditions",
}

// object is a part of a schema that has fields, and so a section of its page.
type object struct {
	path   string
	schema schema
}

// outline holds the sections of a page that have been found so far.
type outline struct{ objects []object }

func kindPage(crd *apiextensionsv1.CustomResourceDefinition) string {
	names, version := crd.Spec.Names, crd.Spec.Versions[0]
	root := version.Schema.OpenAPIV3Schema

	var page strings.Builder
	fmt.Fprintf(&page, "# %s\n\n%s\n\n`apiVersion: %s/%s`. The [guide](../%s.md) says how to use it.\n",
		names.Kind, prose(root.Description), crd.Spec.Group, version.Name, names.Singular)
	for _, part := range []string{"spec", "status"} {
		found := outline{[]object{{part, root.Properties[part]}}}
		for i := 0; i < len(found.objects); i++ { //nolint:intrange // Each section can add further ones.
			page.WriteString(found.section(found.objects[i]))
		}
	}
	return page.String()
}

func (o *outline) section(of object) string {
	var text strings.Builder
	fmt.Fprintf(&text, "\n## %s\n\n%s", code(of.path), tableHead("Field", "Type", "Meaning", "Rules"))
	for _, name := range slices.Sorted(maps.Keys(of.schema.Properties)) {
		field := of.schema.Properties[name]
		limits := rules(field)
		if slices.Contains(of.schema.Required, name) {
			limits = slices.Insert(limits, 0, "required")
		}
		fieldType := o.typeOf(of.path+"."+name, field)
		text.WriteString(row(code(name), fieldType, prose(field.Description), strings.Join(limits, "; ")))
	}
	if len(of.schema.XValidations) > 0 {
		text.WriteString("\n")
	}
	for _, rule := range of.schema.XValidations {
		fmt.Fprintf(&text, "- Rule: %s.\n", prose(rule.Message))
	}
	return text.String()
}

func (o *outline) typeOf(path string, field schema) string {
	switch {
	case slices.Contains(borrowed, path):
		return field.Type + ", as in Kubernetes"
	case field.Items != nil:
		return "list of " + o.typeOf(path+"[]", *field.Items.Schema)
	case field.AdditionalProperties != nil && field.AdditionalProperties.Schema != nil:
		return "map of " + o.typeOf(path+".NAME", *field.AdditionalProperties.Schema)
	case len(field.Properties) > 0:
		return "[object](#" + anchor.Replace(strings.ToLower(o.sectionFor(path, field))) + ")"
	case field.Format == "date-time":
		return "time"
	case field.XIntOrString:
		// Outside the borrowed fields, only a duration has this type, and its rule refuses an integer.
		return "string"
	case field.Type == "":
		return "JSON"
	}
	return field.Type
}

var anchor = strings.NewReplacer(".", "", "[]", "")

// sectionFor gives the path that an object's section has. Objects with the same fields share one.
func (o *outline) sectionFor(path string, field schema) string {
	for _, known := range o.objects {
		if reflect.DeepEqual(known.schema.Properties, field.Properties) {
			return known.path
		}
	}
	o.objects = append(o.objects, object{path, field})
	return path
}

func rules(field schema) []string {
	var all []string
	if field.Default != nil {
		all = append(all, "default "+code(string(field.Default.Raw)))
	}
	if len(field.Enum) > 0 {
		var values []string
		for _, value := range field.Enum {
			values = append(values, code(strings.Trim(string(value.Raw), `"`)))
		}
		all = append(all, "one of "+strings.Join(values, ", "))
	}
	all = slices.Concat(all,
		bound("at least %v", field.Minimum), bound("at most %v", field.Maximum),
		bound("at most %v characters", field.MaxLength),
		bound("at most %v items", field.MaxItems), bound("at most %v entries", field.MaxProperties))
	if field.Pattern != "" {
		all = append(all, "matches "+code(field.Pattern))
	}
	// The rules of an object with fields stand in its section.
	if len(field.Properties) == 0 {
		for _, rule := range field.XValidations {
			all = append(all, prose(rule.Message))
		}
	}
	return all
}

func bound[N int64 | float64](format string, limit *N) []string {
	if limit == nil {
		return nil
	}
	return []string{fmt.Sprintf(format, *limit)}
}
