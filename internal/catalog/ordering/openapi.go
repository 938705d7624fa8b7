package ordering

import (
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/pkg/errors"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/util/retry"

	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/kube"
)

// apiSchemas are those of one API version, by kind.
type apiSchemas map[string]*extv1.JSONSchemaProps

// schemaOf returns a kind's description, and the schema of its parameters. It reads them from the
// server's OpenAPI documents, which every user may read, unlike XRDs.
func (c *Client) schemaOf(ctx context.Context, k kube.Kind) (description string, parameters map[string]any) {
	gv := k.Resource.GroupVersion()
	if _, tried := c.schemas[gv]; !tried {
		schemas, err := c.readSchemas(ctx, gv)
		if c.schemas[gv] = schemas; err != nil {
			c.skip("the schemas of "+gv.String(), err)
		}
	}
	root := c.schemas[gv][k.Name]
	if root == nil {
		return "", nil
	}
	spec := root.Properties["spec"]
	return root.Description, offering.CreateSchema(&spec)
}

func (c *Client) readSchemas(ctx context.Context, gv schema.GroupVersion) (apiSchemas, error) {
	// The server publishes a new group's document a moment after its kinds.
	var raw []byte
	err := retry.OnError(wait.Backoff{Steps: 15, Duration: 200 * time.Millisecond}, apierrors.IsNotFound, func() (err error) {
		raw, err = c.kube.REST.Get().AbsPath("/openapi/v3/apis", gv.Group, gv.Version).SetHeader("Accept", "application/json").Do(ctx).Raw()
		return err
	})
	if err != nil {
		return nil, err
	}
	var document struct {
		Components struct {
			Schemas map[string]struct {
				extv1.JSONSchemaProps
				Kinds []metav1.GroupVersionKind `json:"x-kubernetes-group-version-kind"`
			} `json:"schemas"`
		} `json:"components"`
	}
	if err := json.Unmarshal(raw, &document); err != nil {
		return nil, errors.Wrap(err, "the document is not OpenAPI")
	}
	schemas := apiSchemas{}
	for _, s := range document.Components.Schemas {
		if at := slices.IndexFunc(s.Kinds, func(k metav1.GroupVersionKind) bool { return k.Group == gv.Group && k.Version == gv.Version }); at >= 0 {
			schemas[s.Kinds[at].Kind] = &s.JSONSchemaProps
		}
	}
	return schemas, nil
}
