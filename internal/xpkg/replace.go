package xpkg

import (
	"encoding/json"
	"maps"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/apis/apiextensions/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// Replace returns what to update a live object with, so that it is as a package wants it. The labels and annotations
// that others have added stay, and so does what a cluster's operators decide for themselves.
func Replace(want, live *unstructured.Unstructured) *unstructured.Unstructured {
	next := &unstructured.Unstructured{Object: maps.Clone(want.Object)}
	next.Object["metadata"] = object.CloneMap(object.Map(live.Object, "metadata"))
	if status, ok := live.Object["status"]; ok {
		next.Object["status"] = status
	}
	installed := installedMetadata(live.GetManagedFields())
	merge := func(wanted, have map[string]string, ours map[string]struct{}) map[string]string {
		maps.DeleteFunc(have, func(key, _ string) bool { _, was := ours["f:"+key]; return was })
		return labels.Merge(have, wanted)
	}
	next.SetLabels(merge(want.GetLabels(), live.GetLabels(), installed.Labels))
	next.SetAnnotations(merge(want.GetAnnotations(), live.GetAnnotations(), installed.Annotations))

	spec, was := maps.Clone(object.Map(want.Object, "spec")), object.Map(live.Object, "spec")
	switch {
	case spec == nil:
		return next
	case want.GetKind() == MRDKind.Kind && was["state"] == string(v1alpha1.Active):
		spec["state"] = was["state"]
	case want.GetKind() == v1.CompositionGVK.Kind:
		for _, field := range []string{"rollout", "revisionHistoryLimit"} {
			if spec[field] == nil && was[field] != nil {
				spec[field] = was[field]
			}
		}
		// A rollout that is no object is left for the server to refuse.
		rollout := maps.Clone(object.Map(spec, "rollout"))
		if rollout != nil && object.Value(was, "rollout", "paused") == true {
			rollout["paused"], spec["rollout"] = true, rollout
		}
	}
	next.Object["spec"] = spec
	return next
}

// metadataFields is the part of a field set that lists the keys of labels and annotations.
type metadataFields struct {
	Labels      map[string]struct{} `json:"f:labels"`
	Annotations map[string]struct{} `json:"f:annotations"`
}

// installedMetadata returns the keys that a package manager has written: Tenon's, or Crossplane's.
func installedMetadata(entries []metav1.ManagedFieldsEntry) metadataFields {
	var all struct {
		Metadata metadataFields `json:"f:metadata"`
	}
	for _, e := range entries {
		if (e.Manager == FieldManager || e.Manager == "crossplane") && e.FieldsV1 != nil {
			_ = json.Unmarshal(e.FieldsV1.GetRawBytes(), &all) // The server wrote it. Each entry adds to the maps.
		}
	}
	return all.Metadata
}
