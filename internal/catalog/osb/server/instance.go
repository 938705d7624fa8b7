package server

import (
	"context"
	"encoding/json"
	"net/http"
	"slices"
	"time"

	"github.com/pkg/errors"
	"golang.org/x/sync/errgroup"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	utiljson "k8s.io/apimachinery/pkg/util/json"

	"github.com/tenon-dev/tenon/internal/catalog/offering"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/core/text"
)

const (
	// labelOrdered is on the claims and claim classes that the broker created.
	labelOrdered = object.TenonPrefix + "ordered-by-broker"
	// annotationID holds an instance's ID, and annotationOrder its order.
	annotationID    = object.TenonPrefix + "instance-id"
	annotationOrder = object.TenonPrefix + "order"

	// managerOrders is the field manager of the changes that a platform asks for. managerRecords
	// writes only annotations. Policies do not apply to it, so an instance that violates a newer
	// policy can still be polled and unbound.
	managerOrders  = "tenon-broker"
	managerRecords = object.ManagerEngine

	namePrefix = "osb-"
	// searchWidth bounds the concurrent reads of one search for an instance.
	searchWidth = 8
)

// The operations that a platform polls.
const (
	opProvision   = "provision"
	opUpdate      = "update"
	opDeprovision = "deprovision"
)

// An order is what the platform has asked for. It is kept apart from the spec,
// which the API server and the engine add to.
type order struct {
	ServiceID    string         `json:"serviceID"`
	PlanID       string         `json:"planID"`
	Organization string         `json:"organization"`
	Space        string         `json:"space"`
	Parameters   map[string]any `json:"parameters,omitempty"`
	Context      osb.Context    `json:"context,omitzero"`

	// Pending is the operation that began at Since, and has not been seen to
	// succeed. It tells a claim that has never been ready from one that has.
	Pending string    `json:"pending,omitempty"`
	Since   time.Time `json:"since,omitzero"`
}

func (o *order) begin(operation string, now time.Time) {
	o.Pending, o.Since = operation, now.UTC().Truncate(time.Second)
}

// An instance is a claim that the broker created.
type instance struct {
	service *service
	claim   *unstructured.Unstructured
	order   order
}

func digest(id string) string { return text.Digest(id, 10) }

// claimName is short, since Compositions build longer names on it.
func claimName(instanceID string) string { return namePrefix + digest(instanceID) }

func (i *instance) deleting() bool { return i.claim.GetDeletionTimestamp() != nil }

func (i *instance) ref() object.Ref { return object.RefTo(i.claim.Object) }

// record puts the order on the claim.
func (i *instance) record() error {
	raw, err := json.Marshal(i.order)
	object.Set(i.claim.Object, string(raw), "metadata", "annotations", annotationOrder)
	return errors.Wrap(err, "cannot encode the order")
}

// save writes the claim, unless it has changed since it was read.
func (i *instance) save(ctx context.Context, manager string) error {
	if err := i.record(); err != nil {
		return err
	}
	saved, err := i.service.claims.Update(ctx, i.claim, metav1.UpdateOptions{FieldManager: manager, FieldValidation: metav1.FieldValidationStrict})
	if apierrors.IsNotFound(err) {
		return busy("the instance has just been deleted")
	}
	if err != nil {
		return writeError(err, i.ref(), http.StatusUnprocessableEntity)
	}
	i.claim = saved
	return nil
}

// confirmPending records that the pending operation has succeeded, if the claim is ready.
func (i *instance) confirmPending(ctx context.Context) error {
	if i.order.Pending == "" || !offering.ProgressOf(i.claim).Ready {
		return nil
	}
	i.order.Pending, i.order.Since = "", time.Time{}
	return i.save(ctx, managerRecords)
}

// find returns the instance with an ID, or nil. It looks first in the service that the platform
// names, and then in every other XRD, even those not in the catalog. Reporting an instance as gone
// while its claim exists would leak the claim.
func (srv *server) find(ctx context.Context, id, serviceID string) (*instance, error) {
	services, err := srv.services(ctx)
	if err != nil {
		return nil, err
	}
	if at := slices.IndexFunc(services, func(s *service) bool { return s.id == serviceID }); at >= 0 {
		if found, err := services[at].instance(ctx, id); found != nil || err != nil {
			return found, err
		}
		services = slices.Delete(services, at, at+1)
	}

	found := make([]*instance, len(services))
	var group errgroup.Group
	group.SetLimit(searchWidth)
	for at, s := range services {
		group.Go(func() (err error) {
			// Another XRD's kind may be coming or going, and then has no claims.
			if found[at], err = s.instance(ctx, id); apierrors.IsNotFound(err) {
				return nil
			}
			return err
		})
	}
	err = group.Wait()
	if at := slices.IndexFunc(found, func(i *instance) bool { return i != nil }); at >= 0 {
		return found[at], nil
	}
	return nil, err
}

// findConfirmed is find, followed by confirmPending.
func (srv *server) findConfirmed(ctx context.Context, id, serviceID string) (*instance, error) {
	i, err := srv.find(ctx, id, serviceID)
	if i == nil {
		return nil, err
	}
	return i, i.confirmPending(ctx)
}

// instance returns nil unless the claim exists and was created for this ID.
func (s *service) instance(ctx context.Context, id string) (*instance, error) {
	name := claimName(id)
	claim, err := s.claims.Get(ctx, name, metav1.GetOptions{})
	if isAbsent(err, name) {
		return nil, nil
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot read %s %s", s.kind.Kind, name)
	}
	if !isOrdered(claim, id) {
		return nil, nil
	}
	i := &instance{service: s, claim: claim}
	if err := utiljson.Unmarshal([]byte(object.Annotation(claim.Object, annotationOrder)), &i.order); err != nil {
		return nil, errors.Wrapf(err, "the annotation %s of %s is damaged", annotationOrder, i.ref())
	}
	return i, nil
}

func isOrdered(claim *unstructured.Unstructured, id string) bool {
	return object.Annotation(claim.Object, annotationID) == id
}

// isAbsent reports whether err says that the named object does not exist. A kind that is not served
// also gives NotFound, but without the name.
func isAbsent(err error, name string) bool {
	var status *apierrors.StatusError
	return apierrors.IsNotFound(err) && errors.As(err, &status) && status.ErrStatus.Details != nil && status.ErrStatus.Details.Name == name
}

// checkService refuses a request that names another service than the instance's.
func (i *instance) checkService(serviceID string) error {
	if serviceID != i.order.ServiceID {
		return invalid("service_id is not that of this instance, which is %s", i.order.ServiceID)
	}
	return nil
}

// findUsable returns an instance that may be updated or bound.
func (srv *server) findUsable(ctx context.Context, id, serviceID string) (*instance, error) {
	i, err := srv.findConfirmed(ctx, id, serviceID)
	if err != nil {
		return nil, err
	}
	if i == nil {
		return nil, errNoInstance(http.StatusNotFound)
	}
	if err := i.checkService(serviceID); err != nil {
		return nil, err
	}
	if i.deleting() {
		return nil, busy("the instance is being deleted")
	}
	if i.order.Pending == opProvision {
		return nil, busy("the instance is still being provisioned: %s", offering.ProgressOf(i.claim).Cause)
	}
	return i, nil
}

func errNoInstance(status int) error { return refuse(status, "there is no instance with this ID") }
