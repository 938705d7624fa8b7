package controlplane

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/tools/cache"
)

func TestAnObjectWithAnotherUIDIsNoUpdate(t *testing.T) {
	var got []string
	note := func(event string, obj any) {
		o, _ := obj.(metav1.Object)
		got = append(got, event+" "+string(o.GetUID()))
	}
	h := byUID{cache.ResourceEventHandlerFuncs{
		AddFunc:    func(obj any) { note("add", obj) },
		UpdateFunc: func(_, obj any) { note("update", obj) },
		DeleteFunc: func(obj any) { note("delete", obj) },
	}}
	first, second := &metav1.ObjectMeta{Name: "a", UID: "1"}, &metav1.ObjectMeta{Name: "a", UID: "2"}
	h.OnUpdate(first, first)
	h.OnUpdate(first, second)
	if diff := cmp.Diff([]string{"update 1", "delete 1", "add 2"}, got); diff != "" {
		t.Errorf("events (-want +got):\n%s", diff)
	}
}
