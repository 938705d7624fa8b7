package soak

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/dynamic"
)

type verb string

const (
	verbApply         verb = "apply"
	verbDelete        verb = "delete"
	verbDeleteRefused verb = "be refused the deletion of"
	verbAwaitGone     verb = "await the end of"
	// verbAwaitLabel waits for the composite with Labels whose spec.id is Name.
	verbAwaitLabel verb = "await the class of"
)

// A step is one request of a user's, repeated until it has the right answer.
type step struct {
	Verb            verb
	Kind            kind
	Namespace, Name string
	Body            object
	Labels          map[string]string
}

func (s step) String() string {
	return fmt.Sprintf("%s %s", s.Verb, key(s.Kind.Kind, s.Namespace, s.Name))
}

func (s step) as(v verb) step {
	return step{Verb: v, Kind: s.Kind, Namespace: s.Namespace, Name: s.Name}
}

// errNotRefused is the one wrong answer that time cannot mend.
var errNotRefused = errors.New("it was deleted")

func (s step) try(ctx context.Context, client dynamic.Interface) error {
	objects := client.Resource(s.Kind.resource()).Namespace(s.Namespace)
	switch s.Verb {
	case verbApply:
		_, err := objects.Apply(ctx, s.Name, &unstructured.Unstructured{Object: s.Body},
			metav1.ApplyOptions{FieldManager: "soak", Force: true})
		return err
	case verbDelete:
		return objects.Delete(ctx, s.Name, metav1.DeleteOptions{})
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

// eventually repeats try until it succeeds, and otherwise returns its last error.
func eventually(ctx context.Context, try func() error) error {
	var last error
	_ = wait.PollUntilContextTimeout(ctx, 100*time.Millisecond, *patience, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil || errors.Is(last, errNotRefused), nil
	})
	return last
}
