package brokerpool

import (
	"encoding/base64"
	"net/netip"
	"net/url"
	"regexp"
	"strings"
	"unicode"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/core/connection"
	"github.com/tenon-dev/tenon/internal/runtime/loop"
)

// A SettingError is a mistake in a Broker or its Secret. It lasts until one of them is edited.
type SettingError struct{ error }

// Unwrap returns the fault.
func (e SettingError) Unwrap() error { return e.error }

var errNoSecret = errors.New("does not exist")

type auth struct {
	header  string
	secrets []string
}

func authOf(reads *loop.Reads, info *v1alpha1.AuthInfo) (auth, error) {
	switch {
	case info != nil && info.Basic != nil:
		values, err := read(reads, info.Basic.SecretRef, "username", "password")
		if err != nil {
			return auth{}, err
		}
		encoded := base64.StdEncoding.EncodeToString([]byte(values[0] + ":" + values[1]))
		return auth{header: "Basic " + encoded, secrets: []string{values[1], encoded}}, nil
	case info != nil && info.Bearer != nil:
		values, err := read(reads, info.Bearer.SecretRef, "token")
		if err != nil {
			return auth{}, err
		}
		return auth{header: "Bearer " + values[0], secrets: values}, nil
	}
	return auth{}, nil
}

func read(reads *loop.Reads, ref v1alpha1.SecretReference, keys ...string) ([]string, error) {
	name := types.NamespacedName{Namespace: ref.Namespace, Name: ref.Name}
	secret, err := connection.Read(reads, name)
	if err != nil {
		return nil, err
	}
	if secret == nil {
		return nil, SettingError{errors.Wrapf(errNoSecret, "Secret %s in spec.authInfo", name)}
	}
	data := connection.DetailsOf(secret.Decode().Object)
	values := make([]string, len(keys))
	for i, key := range keys {
		value, ok := data[key]
		// A value made from a file ends in a newline.
		values[i] = strings.TrimRight(string(value), "\r\n")
		if !ok || strings.ContainsFunc(values[i], unicode.IsControl) {
			return nil, SettingError{
				errors.Errorf("Secret %s in spec.authInfo needs the key %s, with one line of text", name, key),
			}
		}
	}
	return values, nil
}

// serviceHost matches the names that only the cluster's DNS resolves. A shorter name, or another
// domain after svc, could resolve to any host.
var serviceHost = regexp.MustCompile(`^([a-z0-9-]+\.){2,3}svc(\.cluster\.local\.?)?$`)

// checkURL refuses a URL that would carry requests over a network without TLS. That holds even
// without spec.authInfo, since requests and replies carry tenants' parameters and credentials.
func checkURL(address string) error {
	u, err := url.Parse(address)
	if err != nil {
		return errors.New("spec.url is not a URL: write it as https://HOST/PATH")
	}
	host := strings.ToLower(u.Hostname())
	ip, _ := netip.ParseAddr(host) // A name gives the zero address, which is not loopback.
	if u.Scheme == "https" || host == "localhost" || ip.IsLoopback() || serviceHost.MatchString(host) {
		return nil
	}
	return errors.Errorf("spec.url would send credentials to %s in the clear: "+
		"use https or, for a Service in this cluster, http://NAME.NAMESPACE.svc", host)
}
