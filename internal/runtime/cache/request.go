package cache

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/dynamic"
	"k8s.io/client-go/rest"
)

func jsonConfig(cfg *rest.Config) *rest.Config {
	cfg = dynamic.ConfigFor(cfg)
	cfg.ContentType, cfg.AcceptContentTypes = runtime.ContentTypeJSON, runtime.ContentTypeJSON
	return cfg
}

// read begins a request for the store's kind. Unlike the dynamic client's, its
// response is left as JSON.
func (s *Store) read(namespace string, options runtime.Object) *rest.Request {
	kind, root := s.Kind(), "/apis"
	if kind.Resource.Group == "" {
		root = "/api"
	}
	return s.api.Get().
		AbsPath(root, kind.Resource.Group, kind.Resource.Version).
		NamespaceIfScoped(namespace, kind.Namespaced && namespace != "").
		Resource(kind.Resource.Resource).
		SpecificallyVersionedParams(options, metav1.ParameterCodec, metav1.SchemeGroupVersion)
}

func bodyOf(result rest.Result) ([]byte, error) {
	// Only Error reads the server's own words from a refusal.
	if err := result.Error(); err != nil {
		return nil, err
	}
	return result.Raw()
}
