package stack

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// ManagerUser is the name under which the API server knows the manager.
const ManagerUser = "system:serviceaccount:" + managerNamespace + ":offstage-manager"

// Identity is somebody whom the API server, and so the gateway, knows by a bearer token.
type Identity struct {
	Name  string
	Token string
	// Kubeconfig is the path of a file that signs in with Token.
	Kubeconfig string

	groups []string
}

func newIdentity(dir, name string, groups ...string) Identity {
	// A colon would split the path in $KUBECONFIG.
	file := strings.ReplaceAll(name, ":", "-") + ".kubeconfig"
	return Identity{Name: name, Token: rand.Text(), Kubeconfig: filepath.Join(dir, file), groups: groups}
}

func (s *Stack) identities() []Identity {
	return []Identity{s.Admin, s.User, s.ServiceAccount}
}

func writeTokenFile(path string, identities []Identity) error {
	var lines []byte
	for _, identity := range identities {
		lines = fmt.Appendf(lines, "%s,%s,%[2]s", identity.Token, identity.Name)
		if len(identity.groups) > 0 {
			lines = fmt.Appendf(lines, ",%q", strings.Join(identity.groups, ","))
		}
		lines = append(lines, '\n')
	}
	return os.WriteFile(path, lines, 0o600)
}

func (i Identity) writeKubeconfig(server *rest.Config) error {
	const name = "offstage"
	return clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{
			name: {Server: strings.TrimSuffix(server.Host, "/"), CertificateAuthorityData: server.CAData},
		},
		AuthInfos:      map[string]*clientcmdapi.AuthInfo{name: {Token: i.Token}},
		Contexts:       map[string]*clientcmdapi.Context{name: {Cluster: name, AuthInfo: name}},
		CurrentContext: name,
	}, i.Kubeconfig)
}

// Grant lets User apply the verbs to one offstage.dev resource, such as "agentruns", in a
// namespace. It returns once the API server honours the grant.
func (s *Stack) Grant(ctx context.Context, namespace, resource, verb string, moreVerbs ...string) error {
	group := v1alpha1.GroupVersion.Group
	role := &rbacv1.Role{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, GenerateName: "grant-"},
		Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{group}, Resources: []string{resource}, Verbs: append([]string{verb}, moreVerbs...)},
		},
	}
	if err := s.Client.Create(ctx, role); err != nil {
		return err
	}
	if err := s.Client.Create(ctx, &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Namespace: namespace, Name: role.Name},
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: role.Name},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.UserKind, Name: s.User.Name}},
	}); err != nil {
		return err
	}

	// The authorizer reads roles from a cache.
	return poll(ctx, 10*time.Millisecond, func(ctx context.Context) (bool, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: authorizationv1.SubjectAccessReviewSpec{
			User: s.User.Name,
			ResourceAttributes: &authorizationv1.ResourceAttributes{
				Namespace: namespace, Group: group, Resource: resource, Verb: verb,
			},
		}}
		err := s.Client.Create(ctx, review)
		return review.Status.Allowed, err
	})
}
