package instance

import (
	"cmp"
	"context"
	"encoding/json"
	"maps"
	"net/http"
	"slices"

	"k8s.io/utils/ptr"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/lifecycle"
	"github.com/tenon-dev/tenon/internal/catalog/controllers/offer"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
	"github.com/tenon-dev/tenon/internal/catalog/osb/client"
)

// maxMetadata bounds the labels, and the attributes, that a status shows.
const maxMetadata = 32

func (p *pass) provision(ctx context.Context) error {
	s := p.status
	w, err := p.wish()
	if err != nil || p.gaveUp(w.Properties) {
		return err
	}
	if op := s.Operation; op != nil && !s.Adopted && !same(op.Properties, w.Properties) {
		// A request whose outcome is unknown can no longer be repeated.
		p.orphan()
		return nil
	}
	adopting := s.Adopted || p.spec.ExternalID != ""
	if !adopting {
		if err := w.parameters.Check(w.plan.Spec.InstanceCreateParameterSchema); err != nil {
			return err
		}
	}

	// The record is kept only once the request is sure to be made.
	draft := p.instance.DeepCopy()
	draft.Status.InstanceRecord = v1alpha1.InstanceRecord{
		ExternalID: cmp.Or(s.ExternalID, p.spec.ExternalID, p.owner().NewID()), BrokerName: w.class.Spec.BrokerName,
		ServiceID: w.class.Spec.ExternalID, PlanID: ptr.Deref(s.Accepted, w.Properties).PlanID, Accepted: s.Accepted,
	}
	x, err := p.Open(draft, "")
	if err != nil {
		return err
	}
	x.Redactor.Hide(w.parameters.Secret)
	if s.Operation == nil && s.Accepted == nil && x.Broker.DeletionTimestamp != nil {
		return brokerGoing(x.Broker.Name)
	}
	fetching := adopting && w.class.Spec.InstancesRetrievable && !p.doing(v1alpha1.OperationProvision)
	// A tenant can write the annotation, and must not order by it what the
	// Broker's restrictions have withdrawn.
	if w.plan.Status.RemovedFromBrokerCatalog && !fetching && (adopting || s.Operation == nil) {
		return lifecycle.Problemf(v1alpha1.ReasonReferencesDeletedServicePlan, "plan %q was removed from its broker's catalog, and takes no new Instances", w.plan.Spec.ExternalName)
	}
	if !x.Attempt(w.Properties).Due() {
		return nil
	}
	s.InstanceRecord, s.Adopted = draft.Status.InstanceRecord, adopting
	s.PlanName = w.plan.Spec.ExternalName
	if fetching {
		return p.fetch(ctx, x, w)
	}
	return p.create(ctx, x, w)
}

func brokerGoing(name string) error {
	return lifecycle.Problemf(v1alpha1.ReasonBrokerNotUsable, "Broker %s is being deleted, and takes no new Instances", name)
}

func (p *pass) create(ctx context.Context, x *lifecycle.Exchange, w wish) error {
	s := p.status
	origin, err := p.Dialer.Origin(ctx, p.Key.Namespace)
	if err != nil {
		return err
	}
	origin.Context.InstanceName = p.Key.Name
	first := s.Operation == nil
	s.Operation = &v1alpha1.Operation{Type: v1alpha1.OperationProvision, Properties: w.Properties}
	if err := p.Commit(ctx); err != nil {
		return err
	}
	// From here on the Broker waits for this Instance, unless it has gone already.
	if broker, err := offer.Broker(p.Reads, s.BrokerName); err != nil {
		return err
	} else if first && s.Accepted == nil && (broker == nil || broker.DeletionTimestamp != nil) {
		name := s.BrokerName
		p.reset()
		return brokerGoing(name)
	}

	request := &osb.ProvisionRequest{
		ServiceID: s.ServiceID, PlanID: w.PlanID, Context: &origin.Context, Parameters: w.parameters.All,
		OrganizationGUID: origin.Context.ClusterID, SpaceGUID: origin.NamespaceUID,
	}
	if info := w.plan.Spec.MaintenanceInfo; info != nil {
		request.MaintenanceInfo = maintenance(info.Version)
	}
	var response osb.InstanceResponse
	reply, failure, err := x.Send(ctx, func(c *client.Client) (client.Reply, error) { return c.Provision(ctx, x.Resource, request, &response) })
	switch {
	case err != nil:
		return err
	case failure != nil && failure.Status == http.StatusConflict && s.Adopted:
		// It exists, and was made from another cluster or with other values.
		return p.accept(ctx, ptr.Deref(s.Accepted, w.Properties))
	case failure != nil:
		p.provisionFailed(x, w, failure, first)
		return nil
	}
	p.note(x, response.DashboardURL, response.Metadata)
	if reply.Async() {
		s.LastFailure = nil
		x.Accept(s.Operation, reply)
		return nil
	}
	return p.accept(ctx, w.Properties)
}

func (p *pass) provisionFailed(x *lifecycle.Exchange, w wish, failure *client.Error, first bool) {
	s := p.status
	s.LastFailure = x.Failure(v1alpha1.ReasonProvisionCallFailed, failure)
	x.Attempt(w.Properties).Backoff(failure.RetryAfter)
	// A conflict with our own earlier request, whose answer was lost, means that
	// the broker has an instance of which nothing more can be learned.
	if !s.Adopted && (failure.Orphans() || !first && failure.Status == http.StatusConflict) {
		p.orphan()
		return
	}
	if failure.Final() {
		s.LastFailure.Final = &w.Properties
	}
	// A refusal says nothing about an earlier try.
	if first && failure.Harmless() {
		s.Operation = nil
	}
}

// fetch adopts an instance by asking the broker what it has.
func (p *pass) fetch(ctx context.Context, x *lifecycle.Exchange, w wish) error {
	s := p.status
	if err := p.Commit(ctx); err != nil {
		return err
	}
	var found osb.Instance
	failure, err := x.Fetch(ctx, &found)
	switch {
	case err != nil:
		return err
	case failure != nil && failure.Status == http.StatusNotFound && p.spec.ExternalID == "" && s.Accepted != nil:
		// An empty instance must not pass for the one that was backed up.
		s.LastFailure = &v1alpha1.Failure{Reason: v1alpha1.ReasonAdoptionFailed, Final: &w.Properties,
			Message: "the broker no longer has the restored instance; a new one will be empty, and its Bindings must be made again"}
		p.reset()
		return nil
	case failure != nil && failure.Status == http.StatusNotFound && p.spec.ExternalID == "":
		// A restored Instance whose provision never ended, or never began.
		s.Accepted, s.Operation = nil, &v1alpha1.Operation{Type: v1alpha1.OperationProvision, Properties: w.Properties}
		return nil
	case failure != nil:
		s.LastFailure = x.Failure(v1alpha1.ReasonAdoptionFailed, failure)
		x.Attempt(w.Properties).Backoff(failure.RetryAfter)
		return nil
	case found.ServiceID != "" && found.ServiceID != s.ServiceID:
		s.LastFailure = &v1alpha1.Failure{Reason: v1alpha1.ReasonAdoptionFailed, Message: "the instance is of another class than spec.serviceClassName", Final: &w.Properties}
		return nil
	}
	p.note(x, found.DashboardURL, found.Metadata)
	accepted := ptr.Deref(s.Accepted, w.Properties)
	if found.PlanID != "" && found.PlanID != accepted.PlanID {
		accepted.PlanID, accepted.PlanName = found.PlanID, ""
	}
	if found.MaintenanceInfo != nil {
		accepted.MaintenanceVersion = x.Redactor.Text(found.MaintenanceInfo.Version)
	}
	return p.accept(ctx, accepted)
}

// note keeps what the broker says about the instance. What it leaves out stays.
func (p *pass) note(x *lifecycle.Exchange, dashboard string, metadata *osb.InstanceMetadata) {
	p.status.DashboardURL = cmp.Or(x.Redactor.Text(dashboard), p.status.DashboardURL)
	if metadata == nil {
		return
	}
	flatten := func(in map[string]any) map[string]string {
		out := map[string]string{}
		for _, key := range slices.Sorted(maps.Keys(in))[:min(len(in), maxMetadata)] {
			text, ok := in[key].(string)
			if !ok {
				data, _ := json.Marshal(in[key]) // It was decoded from JSON.
				text = string(data)
			}
			out[x.Redactor.Text(key)] = x.Redactor.Text(text)
		}
		return out
	}
	p.status.Labels, p.status.Attributes = flatten(metadata.Labels), flatten(metadata.Attributes)
}
