// Command crds finishes the CRDs that controller-gen wrote into a directory, with what its markers cannot say.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"
)

// definition is a CustomResourceDefinition without a status.
type definition struct {
	metav1.TypeMeta `json:",inline"`
	Metadata        metav1.ObjectMeta                            `json:"metadata"`
	Spec            apiextensionsv1.CustomResourceDefinitionSpec `json:"spec"`
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: crds DIRECTORY")
	}
	paths, err := filepath.Glob(filepath.Join(os.Args[1], "*.yaml"))
	if err != nil {
		log.Fatal(err)
	}
	for _, path := range paths {
		if err := finish(path); err != nil {
			log.Fatalf("%s: %v", path, err)
		}
	}
}

func finish(path string) error {
	generated, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd definition
	if err := yaml.UnmarshalStrict(generated, &crd); err != nil {
		return err
	}
	root := crd.Spec.Versions[0].Schema.OpenAPIV3Schema
	spec := root.Properties["spec"]
	if crd.Spec.Names.Kind == "Agent" {
		allowMembers(spec.Properties["tools"].Items.Schema)
	}
	hintWithin(&spec)
	finished, err := yaml.Marshal(crd)
	if err != nil {
		return err
	}
	return os.WriteFile(path, fmt.Appendf(nil, "---\n%s", finished), 0o644)
}

// allowMembers lets the name of a Tool be followed by the name of one tool of its MCP server.
// A type of its own would do that with markers, but Go programs build the list from ObjectNames.
func allowMembers(name *schema) {
	name.Description = ""
	name.MaxLength = new(int64(512))
	name.XValidations = apiextensionsv1.ValidationRules{{
		Rule: `self.matches('^[a-z0-9]([-a-z0-9.]*[a-z0-9])?(/.+)?$')`,
		Message: "must be the name of a Tool, such as get-order, " +
			"or tool/name for one tool of an MCP server, such as files/read_file",
	}}
}
