package rig

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/pkg/errors"
	coordinationv1 "k8s.io/api/coordination/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/apiserver/pkg/endpoints/request"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/utils/ptr"
)

// RequestParser reads a request's verb, resource and name as the API server does.
var RequestParser = request.RequestInfoFactory{
	APIPrefixes: sets.NewString("api", "apis"), GrouplessAPIPrefixes: sets.NewString("api"),
}

// RoundTripper makes a transport of a function.
type RoundTripper func(*http.Request) (*http.Response, error)

// RoundTrip calls the function.
func (f RoundTripper) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

// A Request is a proxy's record of one request.
type Request struct {
	At  time.Time
	URL url.URL
	// Verb is as RBAC spells it. Resource is empty for discovery. The Name of a
	// create is that in its body.
	Verb, Resource, Namespace, Name string
	// MetadataOnly says that it asks for no more of the objects than their metadata.
	MetadataOnly bool
	// Holder is whom a write of a Lease names as its holder.
	Holder string
	// Status is the API server's answer, which came at Answered, or 0 while there is none.
	Status   int
	Answered time.Time
}

// IsWatch reports whether r opens a watch.
func (r Request) IsWatch() bool { return r.Verb == "watch" }

// IsLease reports whether r concerns Leases.
func (r Request) IsLease() bool { return r.Resource == "leases" }

// IsWrite reports whether r asks for a change.
func (r Request) IsWrite() bool { return !slices.Contains([]string{"get", "list", "watch"}, r.Verb) }

// IsList reports whether r asks for every object, as a watch may too.
func (r Request) IsList() bool {
	return r.Verb == "list" || r.IsWatch() && r.URL.Query().Get("sendInitialEvents") == "true"
}

// Succeeded reports whether the API server did as r asked.
func (r Request) Succeeded() bool { return r.Status >= 200 && r.Status < 300 }

func (r Request) String() string {
	target := r.URL.RequestURI()
	if r.Verb == "create" {
		target += " " + r.Name
	}
	return fmt.Sprintf("%s %s %s: %d", r.At.Format("15:04:05.000"), r.Verb, target, r.Status)
}

func parseRequest(r *http.Request) (Request, error) {
	info, err := RequestParser.NewRequestInfo(r)
	if err != nil {
		return Request{}, errors.Wrap(err, "cannot parse the request")
	}
	out := Request{URL: *r.URL, Verb: info.Verb, Resource: info.Resource, Namespace: info.Namespace, Name: info.Name}
	out.MetadataOnly = strings.Contains(r.Header.Get("Accept"), "as=PartialObjectMetadata")
	creates := out.Verb == "create" && out.Name == ""
	if !creates && (!out.IsLease() || out.Verb != "update") {
		return out, nil
	}
	body, err := io.ReadAll(r.Body)
	if err != nil {
		return Request{}, errors.Wrap(err, "cannot read the request")
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	if !out.IsLease() {
		out.Name, err = nameIn(body)
		return out, errors.Wrap(err, "cannot decode the object")
	}
	var lease coordinationv1.Lease
	_, _, err = scheme.Codecs.UniversalDeserializer().Decode(body, nil, &lease)
	out.Name, out.Holder = lease.Name, ptr.Deref(lease.Spec.HolderIdentity, "")
	return out, errors.Wrap(err, "cannot decode the Lease")
}

// nameIn returns the name of an object of any kind, in JSON or protobuf.
func nameIn(body []byte) (string, error) {
	var object metav1.PartialObjectMetadata
	wrapped, isProtobuf := bytes.CutPrefix(body, []byte("k8s\x00"))
	if !isProtobuf {
		err := json.Unmarshal(body, &object)
		return object.Name, err
	}
	var envelope runtime.Unknown
	if err := envelope.Unmarshal(wrapped); err != nil {
		return "", err
	}
	// The metadata is the first field of every kind.
	err := object.Unmarshal(envelope.Raw)
	return object.Name, err
}
