package controlplane

import (
	"io"
	"testing"

	"github.com/pkg/errors"
	"k8s.io/apiextensions-apiserver/pkg/apihelpers"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	extclient "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset"
	extscheme "k8s.io/apiextensions-apiserver/pkg/client/clientset/clientset/scheme"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apiserver/pkg/storage/storagebackend"
	"k8s.io/apiserver/pkg/storage/storagebackend/factory"
	"sigs.k8s.io/yaml"
)

// installingCRD is what a server leaves that dies after accepting a CRD's names.
const installingCRD = `
metadata: {name: gears.example.org, uid: 0c1f6f0e-6a41-4c58-9d0b-3f1d2a7b5e11, generation: 1}
spec:
  group: example.org
  scope: Cluster
  names: &names {kind: Gear, listKind: GearList, plural: gears, singular: gear}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
status:
  acceptedNames: *names
  storedVersions: [v1]
  conditions:
  - {type: NamesAccepted, status: "True", reason: NoConflicts}
  - {type: Established, status: "False", reason: Installing, message: the initial names have been accepted}
`

// store writes a CRD to a directory's etcd, while no API server runs.
func store(t *testing.T, path string, crd *extv1.CustomResourceDefinition) {
	t.Helper()
	dir, err := openStateDir(path)
	must(t, err)
	cp := &ControlPlane{dir: dir, done: make(chan struct{})}
	cp.onStop(dir.close)
	defer cp.Stop()
	endpoint, err := cp.startEtcd(t.Context(), io.Discard, true)
	must(t, err)

	config := storagebackend.NewDefaultConfig("/registry", extscheme.Codecs.LegacyCodec(extv1.SchemeGroupVersion))
	config.Transport.ServerList = []string{endpoint}
	const prefix = "/apiextensions.k8s.io/customresourcedefinitions"
	crds, destroy, err := factory.Create(*config.ForResource(schema.GroupResource{Resource: "customresourcedefinitions"}),
		func() runtime.Object { return &extv1.CustomResourceDefinition{} },
		func() runtime.Object { return &extv1.CustomResourceDefinitionList{} }, prefix)
	must(t, err)
	defer destroy()
	must(t, crds.Create(t.Context(), prefix+"/"+crd.Name, crd, nil, 0))
}

func TestCRDLeftInstallingIsEstablishedAtTheNextStart(t *testing.T) {
	t.Parallel()
	dir, crd := t.TempDir(), &extv1.CustomResourceDefinition{}
	must(t, yaml.Unmarshal([]byte(installingCRD), crd))
	store(t, dir, crd)

	crds := extclient.NewForConfigOrDie(start(t, dir).Config()).ApiextensionsV1().CustomResourceDefinitions()
	eventually(t, func() error {
		live, err := crds.Get(t.Context(), crd.Name, metav1.GetOptions{})
		if err == nil && !apihelpers.IsCRDConditionTrue(live, extv1.Established) {
			return errors.Errorf("the CRD's conditions are %+v", live.Status.Conditions)
		}
		return err
	})
}
