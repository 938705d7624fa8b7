package rbac

import (
	"maps"
	"slices"
	"sync"

	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	kschema "k8s.io/apimachinery/pkg/runtime/schema"
	utilruntime "k8s.io/apimachinery/pkg/util/runtime"
	clientgoscheme "k8s.io/client-go/kubernetes/scheme"

	"github.com/tenon-dev/tenon/apis"
)

var builtinPlurals = sync.OnceValue(func() map[kschema.GroupKind]string {
	known := runtime.NewScheme()
	builder := runtime.NewSchemeBuilder(clientgoscheme.AddToScheme, extv1.AddToScheme, apis.AddToScheme)
	utilruntime.Must(builder.AddToScheme(known))
	plurals := map[kschema.GroupKind]string{{Group: "apiregistration.k8s.io", Kind: "APIService"}: "apiservices"}
	for gvk := range known.AllKnownTypes() {
		// It is no guess for these kinds: a test compares it with the server's word.
		plural, _ := meta.UnsafeGuessKindToResource(gvk)
		plurals[gvk.GroupKind()] = plural.Resource
	}
	return plurals
})

// BuiltinKinds returns the kinds of Kubernetes and of Tenon, in no order.
func BuiltinKinds() []kschema.GroupKind { return slices.Collect(maps.Keys(builtinPlurals())) }

// BuiltinPlural returns the plural of a kind of Kubernetes or of Tenon, or "".
func BuiltinPlural(gk kschema.GroupKind) string { return builtinPlurals()[gk] }
