package xrd

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	extv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
)

// copiedVersion is an XRD with classes and two equal versions.
func copiedVersion(t *testing.T) *xrd {
	t.Helper()
	d := definition(t, `{x-kubernetes-validations: [{rule: "!has(self.status) || self.status.used <= self.spec.size"}], properties: {
		spec: {required: [size], properties: {size: {type: integer, default: 1}}},
		status: {required: [used], properties: {used: {type: integer}}, x-kubernetes-validations: [{rule: self.used >= 0}]}}}`)
	d.Spec.OfferClasses = true
	d.Spec.Versions[0].AdditionalPrinterColumns = []extv1.CustomResourceColumnDefinition{column("SIZE",
		"integer", ".spec.size")}
	second := d.Spec.Versions[0]
	second.Name, second.Referenceable, second.Deprecated = "v2", false, true
	d.Spec.Versions = append(d.Spec.Versions, second)
	return d
}

func TestEveryCRDFollowsFromTheComposites(t *testing.T) {
	d := copiedVersion(t)
	composite, _, err := CompositeCRD(d)
	if err != nil {
		t.Fatal(err)
	}
	for _, generate := range append(generators, CompositeClassCRD, ClaimClassCRD) {
		want, _, err := generate(d)
		if err != nil {
			t.Fatal(err)
		}
		got, _, err := generate(must(AsServed(d, composite)))
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff(want.Spec, got.Spec); diff != "" {
			t.Errorf("%s:\n%s", want.Name, diff)
		}
		if diff := cmp.Diff(want.Spec.Versions[0].Schema, want.Spec.Versions[1].Schema); diff != "" {
			t.Errorf("the versions of %s differ:\n%s", want.Name, diff)
		}
	}
}

func TestFingerprintGoesByMeaning(t *testing.T) {
	of := func(raw string) string {
		d := definition(t, "{}")
		d.Spec.Versions[0].Schema.OpenAPIV3Schema.Raw = []byte(raw)
		return Fingerprint(d)
	}
	first := of(`{"type":"object","title":"a"}`)
	if first != of(`{"title": "a", "type": "object", "description": null}`) {
		t.Error("the way that a schema is written changes its fingerprint")
	}
	if first == of(`{"type":"object","title":"a","titel":"a"}`) || first == of(`{"type":"object","title":"b"}`) {
		t.Error("another schema has the same fingerprint")
	}
}

func TestClassesLoseNoFieldToAVersionThatAWebhookConverts(t *testing.T) {
	d := copiedVersion(t)
	d.Spec.Versions[1].Schema = definition(t, `{properties: {spec: {properties: {gigabytes: {type: integer}}}}}`).Spec.Versions[0].Schema
	d.Spec.Conversion = &extv1.CustomResourceConversion{Strategy: extv1.WebhookConverter,
		Webhook: &extv1.WebhookConversion{
			ClientConfig:             &extv1.WebhookClientConfig{URL: new("https://127.0.0.1/convert")},
			ConversionReviewVersions: []string{"v1"},
		}}
	for _, generate := range []func(*xrd) (*extv1.CustomResourceDefinition, []string, error){CompositeClassCRD,
		ClaimClassCRD} {
		crd, _, err := generate(d)
		if err != nil {
			t.Fatal(err)
		}
		if lost := Losses(&crd.Spec); len(lost) > 0 {
			t.Errorf("%s: %q", crd.Name, lost)
		}
	}
}
