package credentials

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

func template(t *testing.T) (out map[string]any) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(`
metadata: {labels: {app: a}}
spec:
  future: kept
  initContainers: [{name: init}]
  containers:
  - {name: app, env: [{name: SERVICE_BINDING_ROOT, value: /etc/b}, {name: HOST, value: mine}], volumeMounts: [{name: data, mountPath: /etc/b/taken}]}
  volumes: [{name: data}]
`), &out); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestFiles(t *testing.T) {
	got := template(t)
	if err := Inject(got, "db", &Injection{Secret: "s", Revision: "1"}); err != nil {
		t.Fatal(err)
	}
	for list, want := range map[string]string{"initContainers": "/bindings/db", "containers": "/etc/b/db"} {
		container, _ := object.Slice(got, "spec", list)[0].(map[string]any)
		mounts := object.Slice(container, "volumeMounts")
		if mount, _ := mounts[len(mounts)-1].(map[string]any); mount["mountPath"] != want || mount["readOnly"] != true {
			t.Errorf("%s: got %v, want it at %s", list, mount, want)
		}
	}
}

func TestWhatIsThereStays(t *testing.T) {
	env := v1alpha1.Workload{As: v1alpha1.InjectEnv}
	for want, in := range map[string]*Injection{
		"another volume at /etc/b/taken": {},
		"variable HOST already":          {Workload: env, Keys: []string{"host"}},
		"both be the variable A_B":       {Workload: env, Keys: []string{"a-b", "a.b"}},
		"none of the containers":         {Workload: v1alpha1.Workload{Containers: []string{"typo"}}},
	} {
		if err := Inject(template(t), "taken", in); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// TestAnyHistoryIsUndone also checks that no Binding disturbs another.
func TestAnyHistoryIsUndone(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2)) //nolint:gosec // A repeatable test.
	names := []string{"a", "b", "c"}
	for range 100 {
		got, state := template(t), map[string]*Injection{}
		inject := func(name string, in *Injection) {
			if err := Inject(got, name, in); err != nil {
				t.Fatal(err)
			}
		}
		for range 8 {
			name := names[random.IntN(len(names))]
			state[name] = &Injection{Secret: name, Revision: "r", Keys: []string{"x", "y", "z"}[random.IntN(3):],
				Workload: v1alpha1.Workload{
					As: []v1alpha1.Injection{"", v1alpha1.InjectEnv}[random.IntN(2)], EnvPrefix: name,
					Containers: []string{"app", "init"}[random.IntN(3):],
				}}
			inject(name, state[name])
			settled := runtime.DeepCopyJSON(got)
			for _, name := range names {
				inject(name, state[name])
			}
			if diff := cmp.Diff(settled, got); diff != "" {
				t.Fatalf("another pass changed the template:\n%s", diff)
			}
		}
		for _, i := range random.Perm(len(names)) {
			inject(names[i], nil)
		}
		if diff := cmp.Diff(template(t), got); diff != "" {
			t.Fatalf("something is left (-want +got):\n%s", diff)
		}
	}
}
