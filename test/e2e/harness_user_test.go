package e2e

import (
	"path/filepath"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	clientcmdapi "k8s.io/client-go/tools/clientcmd/api"

	"github.com/pkg/errors"

	"github.com/tenon-dev/tenon/internal/cli"
	"github.com/tenon-dev/tenon/internal/cli/up"
)

// asTenant returns the fixture as a user who may do anything to the resources
// of its API group, but only in its namespace, and nothing else.
func (f *fixture) asTenant(resources ...string) *fixture {
	f.t.Helper()
	user := f.ns + "-" + strings.Join(resources, "-")
	f.put(`
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata: {name: ` + user + `, namespace: NS}
rules: [{apiGroups: [GROUP], resources: [` + strings.Join(resources, ", ") + `], verbs: ["*"]}]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata: {name: ` + user + `, namespace: NS}
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: ` + user + `}
subjects: [{kind: User, name: ` + user + `}]
`)
	cfg := rest.CopyConfig(f.config)
	cfg.Impersonate.UserName = user
	reviews := kubernetes.NewForConfigOrDie(cfg).AuthorizationV1().SelfSubjectAccessReviews()
	eventually(f.t, func() error {
		review, err := reviews.Create(f.t.Context(),
			&authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{
				ResourceAttributes: &authorizationv1.ResourceAttributes{
					Namespace: f.ns, Verb: "create", Group: f.group, Resource: resources[0],
				},
			}}, metav1.CreateOptions{})
		if err == nil && !review.Status.Allowed {
			return errors.New("the role is not in force")
		}
		return err
	})
	return &fixture{cluster: connect(cfg), t: f.t, group: f.group, ns: f.ns}
}

// kubeconfig writes a file with the cluster's credentials, and returns its path.
func (c *cluster) kubeconfig(t *testing.T) string {
	t.Helper()
	cfg, path := c.config, filepath.Join(t.TempDir(), "kubeconfig")
	must(t, clientcmd.WriteToFile(clientcmdapi.Config{
		Clusters: map[string]*clientcmdapi.Cluster{"test": {Server: cfg.Host, CertificateAuthorityData: cfg.CAData}},
		AuthInfos: map[string]*clientcmdapi.AuthInfo{"test": {
			ClientCertificateData: cfg.CertData, ClientKeyData: cfg.KeyData, Token: cfg.BearerToken,
			Impersonate: cfg.Impersonate.UserName,
		}},
		Contexts:       map[string]*clientcmdapi.Context{"test": {Cluster: "test", AuthInfo: "test"}},
		CurrentContext: "test",
	}, path))
	return path
}

// An output is what a command printed, and its exit code.
type output struct {
	stdout, stderr string
	code           int
}

// expectOutput checks an exit code, and texts on either stream. It returns stdout.
func expectOutput(t *testing.T, got output, code int, texts ...string) string {
	t.Helper()
	all := got.stdout + got.stderr
	if got.code != code || containsAll(all, texts...) != nil {
		t.Fatalf("want exit code %d and %q, got %d and:\n%s", code, texts, got.code, all[max(0, len(all)-8000):])
	}
	return got.stdout
}

// tenonOffline runs a command line that needs no cluster.
func tenonOffline(t *testing.T, stdin string, args ...string) output {
	t.Helper()
	var stdout, stderr strings.Builder
	code := cli.Execute(t.Context(), up.NewRootCommand(), args, strings.NewReader(stdin), &stdout, &stderr)
	return output{stdout.String(), stderr.String(), code}
}

// tenon runs a command line against the cluster.
func (c *cluster) tenon(t *testing.T, stdin string, args ...string) output {
	t.Helper()
	return tenonOffline(t, stdin, append(args, "--kubeconfig", c.kubeconfig(t))...)
}
