package soak

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"

	"github.com/tenon-dev/tenon/test/rig"
)

type verb string

const (
	verbApply  verb = "apply"
	verbPatch  verb = "patch"
	verbDelete verb = "delete"
	// verbDiscard deletes what may not exist.
	verbDiscard       verb = "discard"
	verbDeleteRefused verb = "be refused the deletion of"
	verbAwaitGone     verb = "await the end of"
	// verbAwaitLabel waits for the composite with Labels whose spec.id is Name.
	verbAwaitLabel verb = "await the class of"
)

// These verbs need the object log, so a trial takes them.
const (
	// verbAwaitClaims waits until the cluster has what Wants holds.
	verbAwaitClaims verb = "await claims"
	// verbConsent follows the lines that the Composition or claim prints, and so lets go what Wants holds.
	verbConsent verb = "consent on"
	// verbRestore backs up what Wants holds, removes it, and creates it again in the order that Seed gives.
	verbRestore verb = "restore claims"
	// The next three concern the top resource of the claim whose ID is Name.
	verbReportDown   verb = "report as down the top of"
	verbAwaitUnready verb = "await the unreadiness of"
	verbReportUp     verb = "report as up the top of"
)

// A step is one request of a user's, repeated until it has the right answer.
type step struct {
	Verb            verb
	Kind            kind
	Namespace, Name string
	Body            object
	Labels          map[string]string
	Wants           wants
	Seed            uint64
}

func (s step) String() string {
	return fmt.Sprintf("%s %s", s.Verb, key(s.Kind.Kind, s.Namespace, s.Name))
}

func (s step) as(v verb) step {
	return step{Verb: v, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
}

// Time cannot mend these errors.
var (
	errNotRefused = errors.New("it was deleted")
	errHarm       = errors.New("harm was done")
)

func (s step) try(ctx context.Context, client dynamic.Interface) error {
	objects := client.Resource(s.Kind.resource()).Namespace(s.Namespace)
	switch s.Verb {
	case verbApply:
		_, err := objects.Apply(ctx, s.Name, &unstructured.Unstructured{Object: s.Body},
			metav1.ApplyOptions{FieldManager: "soak", Force: true})
		return err
	case verbPatch:
		patch, _ := json.Marshal(s.Body) // It holds only plain values.
		_, err := objects.Patch(ctx, s.Name, types.MergePatchType, patch, metav1.PatchOptions{FieldManager: "soak-patch"})
		return err
	case verbDelete:
		return objects.Delete(ctx, s.Name, metav1.DeleteOptions{})
	case verbDiscard:
		if err := objects.Delete(ctx, s.Name, metav1.DeleteOptions{}); !apierrors.IsNotFound(err) {
			return err
		}
		return nil
	case verbDeleteRefused:
		err := objects.Delete(ctx, s.Name, metav1.DeleteOptions{})
		if err == nil {
			return errNotRefused
		}
		if strings.Contains(err.Error(), "definition-in-use.tenon.dev") {
			return nil
		}
		return err
	case verbAwaitGone:
		o, err := objects.Get(ctx, s.Name, metav1.GetOptions{})
		if apierrors.IsNotFound(err) {
			return nil
		}
		if err != nil {
			return err
		}
		return errors.Errorf("it has the finalizers %v and the status %v", o.GetFinalizers(), o.Object["status"])
	default:
		list, err := objects.List(ctx, metav1.ListOptions{LabelSelector: labels.FormatLabels(s.Labels)})
		if err != nil {
			return err
		}
		for _, o := range list.Items {
			if str(o.Object, "spec", "id") == s.Name {
				return nil
			}
		}
		return errors.Errorf("it lacks the labels %v", s.Labels)
	}
}

// patchOf returns the step that gives an object a merge patch.
func patchOf(k kind, t *observed, patch object) step {
	return step{Verb: verbPatch, Kind: k, Namespace: t.GetNamespace(), Name: t.GetName(), Body: patch}
}

// eventually repeats try until it succeeds, and otherwise returns its last error. Most waits are short, so the first
// pauses are.
func eventually(ctx context.Context, try func() error) error {
	ctx, cancel := context.WithTimeout(ctx, *patience)
	defer cancel()
	for pause := 10 * time.Millisecond; ; pause = min(pause*3/2, 150*time.Millisecond) {
		err := try()
		if err == nil || errors.Is(err, errNotRefused) || errors.Is(err, errHarm) || rig.Sleep(ctx, pause) != nil {
			return err
		}
	}
}
