package chart

import "testing"

func TestRenderDefaults(t *testing.T) {
	objects, err := Render(DefaultNamespace, nil)
	if err != nil {
		t.Fatal(err)
	}
	if first, last := objects[0].GetKind(), objects[len(objects)-1].GetKind(); first != "CustomResourceDefinition" || last != "Deployment" {
		t.Errorf("the objects go from a %s to a %s, want CRDs first and Deployments last", first, last)
	}
}
