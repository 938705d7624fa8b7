package kinds

import (
	"fmt"
	"strings"
	"testing"
)

func TestAHugeQuantityIsRefusedAtItsField(t *testing.T) {
	c, err := New(parse(t, `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: disks.example.org}
spec:
  group: example.org
  scope: Cluster
  names: {kind: Disk, plural: disks}
  versions:
  - name: v1
    served: true
    storage: true
    schema:
      openAPIV3Schema:
        type: object
        properties:
          size: {type: string, x-kubernetes-validations: [{rule: "quantity(self).isLessThan(quantity('1Ti'))"}]}`))
	if err != nil {
		t.Fatal(err)
	}
	for field, text := range map[string]string{
		"spec.resources.requests.storage": `apiVersion: v1, kind: PersistentVolumeClaim, spec: {resources: {requests: {storage: "1e-999999999"}}}`,
		"spec.capacity.storage":           `apiVersion: v1, kind: PersistentVolume, spec: {capacity: {storage: "1e-999999999"}}`,
		"size":                            `apiVersion: example.org/v1, kind: Disk, size: "1e999999999"`,
	} {
		object := parse(t, "{metadata: {name: a}, "+text+"}")[0].Object
		kind, err := c.Kind(object.GroupVersionKind())
		if err != nil {
			t.Fatal(err)
		}
		if errs := kind.Validate(object.Object); len(errs) != 1 || errs[0].Field != field ||
			!strings.Contains(fmt.Sprint(errs), "out of range") {
			t.Errorf("%s: got %v", field, errs)
		}
	}
}
