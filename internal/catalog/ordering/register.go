package ordering

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"net/url"
	"strings"
	"time"

	"github.com/pkg/errors"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	catalog "github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/object"
)

// labelLogin is on the Secrets that Register has made, and may change.
const labelLogin = "catalog.tenon.dev/login"

// A Registration describes a broker.
type Registration struct {
	Name, URL string
	// BasicSecret or BearerSecret is the [NAMESPACE/]NAME of its credentials.
	BasicSecret, BearerSecret string
	// Login instead holds them, as the keys of a Secret to create.
	Login map[string]string
	// CA is PEM.
	CA                                  []byte
	Relist                              time.Duration
	ClassRestrictions, PlanRestrictions []string
	// Overwrite allows a change to a Broker that exists. What is not given stays.
	Overwrite bool
}

// Register creates or changes a Broker, and reports whether it is new.
func (c *Client) Register(ctx context.Context, r Registration) (broker Object, created bool, err error) {
	spec, err := c.brokerSpec(r)
	if err != nil {
		return broker, false, err
	}
	stored, err := c.resource(brokerKind).Get(ctx, r.Name, metav1.GetOptions{})
	created = apierrors.IsNotFound(err)
	switch {
	case err == nil && !r.Overwrite:
		return broker, false, errors.Errorf("%s exists: choose another name, or add --overwrite", Object{stored, brokerKind})
	case err != nil && !created:
		return broker, false, errors.Wrapf(err, "cannot read Broker %s", r.Name)
	case created:
		// A Broker that is refused should leave no Secret behind.
		broker = c.newObject(brokerKind, r.Name, spec)
		if _, err := c.Create(ctx, broker, true); err != nil {
			return broker, false, err
		}
	}
	if r.Login != nil {
		if err := c.saveLogin(ctx, loginName(r.Name), r.Login); err != nil {
			return broker, false, err
		}
	}
	if created {
		broker, err = c.Create(ctx, broker, false)
		return broker, true, err
	}

	// This gives the Broker a new generation, so that waiting for Ready waits for a new fetch.
	requests, _ := object.Value(stored.Object, "spec", "relistRequests").(int64)
	spec["relistRequests"] = requests + 1
	if auth := object.Map(spec, "authInfo"); auth != nil {
		spec["authInfo"] = map[string]any{"basic": auth["basic"], "bearer": auth["bearer"]}
	}
	broker, err = c.patch(ctx, Object{stored, brokerKind}, spec)
	return broker, false, err
}

func loginName(broker string) string { return broker + "-broker-login" }

func (c *Client) brokerSpec(r Registration) (map[string]any, error) {
	// The error does not quote the URL, which may hold a password.
	if u, err := url.Parse(r.URL); err != nil || u.Scheme != "http" && u.Scheme != "https" || u.Host == "" ||
		strings.ContainsAny(r.URL, "?#") || u.User != nil {
		return nil, errors.New("--url must be an http or https URL with no user, query or fragment: " +
			"credentials go in --basic-secret or --password-stdin")
	}
	if r.CA != nil && (!x509.NewCertPool().AppendCertsFromPEM(r.CA) || strings.Contains(string(r.CA), "PRIVATE KEY")) {
		return nil, errors.New("--ca-file must hold PEM certificates, and no key")
	}
	spec := &catalog.BrokerSpec{URL: r.URL, CABundle: r.CA}
	switch {
	case r.Login["token"] != "":
		spec.AuthInfo = &catalog.AuthInfo{Bearer: c.authSecret(loginName(r.Name))}
	case r.Login != nil:
		spec.AuthInfo = &catalog.AuthInfo{Basic: c.authSecret(loginName(r.Name))}
	case r.BearerSecret != "":
		spec.AuthInfo = &catalog.AuthInfo{Bearer: c.authSecret(r.BearerSecret)}
	case r.BasicSecret != "":
		spec.AuthInfo = &catalog.AuthInfo{Basic: c.authSecret(r.BasicSecret)}
	}
	if r.Relist != 0 {
		spec.RelistDuration = &metav1.Duration{Duration: r.Relist}
	}
	if len(r.ClassRestrictions)+len(r.PlanRestrictions) > 0 {
		spec.CatalogRestrictions = &catalog.CatalogRestrictions{
			ServiceClass: r.ClassRestrictions, ServicePlan: r.PlanRestrictions,
		}
	}
	out, err := runtime.DefaultUnstructuredConverter.ToUnstructured(spec)
	return out, errors.Wrap(err, "cannot encode the Broker")
}

func (c *Client) authSecret(text string) *catalog.AuthSecret {
	namespace, name, hasNamespace := strings.Cut(text, "/")
	if !hasNamespace {
		namespace, name = c.namespace, text
	}
	return &catalog.AuthSecret{
		SecretRef: catalog.SecretReference{Namespace: namespace, LocalReference: catalog.LocalReference{Name: name}},
	}
}

// saveLogin creates or updates the Secret with a Broker's credentials. The Secret has no owner,
// because a deleted Broker needs it until its last Instance is gone.
func (c *Client) saveLogin(ctx context.Context, name string, login map[string]string) error {
	data := map[string]any{}
	for key, value := range login {
		data[key] = base64.StdEncoding.EncodeToString([]byte(value))
	}
	secrets := c.resource(secretKind)
	stored, err := secrets.Get(ctx, name, metav1.GetOptions{})
	switch {
	case apierrors.IsNotFound(err):
		secret := c.newObject(secretKind, name, nil)
		delete(secret.Object, "spec")
		secret.Object["data"] = data
		secret.SetLabels(map[string]string{labelLogin: "true"})
		_, err = c.Create(ctx, secret, false)
		return err
	case err != nil:
		return errors.Wrapf(err, "cannot read Secret %s", name)
	case stored.GetLabels()[labelLogin] == "":
		return errors.Errorf("Secret %s/%s exists, and this command did not make it: "+
			"use it with --basic-secret or --bearer-secret, or delete it", c.namespace, name)
	}
	stored.Object["data"] = data
	_, err = secrets.Update(ctx, stored, metav1.UpdateOptions{FieldManager: fieldManager})
	return errors.Wrapf(err, "cannot update Secret %s", name)
}
