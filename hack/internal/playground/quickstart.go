package playground

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/test/stack"
)

// WriteQuickstart copies examples/quickstart to dir, pointed at the playground's tool and model,
// and returns its run. It applies nothing but the Secret of a real model, whose key stays off dir.
func (p *Playground) WriteQuickstart(ctx context.Context, dir string) (*v1alpha1.AgentRun, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	model, err := p.AgentModel(ctx)
	if err != nil {
		return nil, err
	}
	var run *v1alpha1.AgentRun
	err = errors.Join(
		Adapt(dir, "quickstart/tool.yaml", func(tool *v1alpha1.Tool) { tool.Spec.HTTP.URL = v1alpha1.URL(p.tool.URL) }),
		Adapt(dir, "quickstart/agent.yaml", func(agent *v1alpha1.Agent) { agent.Spec.Model = model }),
		Adapt(dir, "quickstart/run.yaml", func(example *v1alpha1.AgentRun) { run = example }),
	)
	return run, err
}

// AgentModel returns the playground's model for an Agent, after applying any Secret that it needs.
func (p *Playground) AgentModel(ctx context.Context) (v1alpha1.Model, error) {
	if p.Model == (Model{}) {
		return v1alpha1.Model{Name: "openai-compatible/scripted", BaseURL: v1alpha1.URL(p.script.URL)}, nil
	}
	model := v1alpha1.Model{Name: p.Model.Name, BaseURL: v1alpha1.URL(p.Model.BaseURL)}
	if p.Model.APIKey == "" {
		return model, nil
	}
	const secret, key = "model", "apiKey"
	model.APIKeySecretRef = &v1alpha1.SecretKeyRef{Name: secret, Key: key}
	return model, p.Client.Create(ctx, &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Namespace: metav1.NamespaceDefault, Name: secret},
		StringData: map[string]string{key: p.Model.APIKey},
	})
}

// Adapt writes a changed copy of a manifest below examples into dir.
func Adapt[T any](dir, file string, change func(*T)) error {
	root, err := stack.Root()
	if err != nil {
		return err
	}
	path := filepath.Join(root, "examples", file)
	manifest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var object T
	if err := yaml.UnmarshalStrict(manifest, &object); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	change(&object)
	if manifest, err = yaml.Marshal(object); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, filepath.Base(file)), manifest, 0o600)
}
