// Package credentials derives, from a broker's response to a bind, what a Binding delivers: the
// data of its Secret, the address of its Service, the changes to a pod template, and the time of
// renewal. It does no I/O.
package credentials

import (
	"bytes"
	"maps"
	"slices"

	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/client-go/util/jsonpath"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

// maxValue bounds a value that a template builds, so that templates which feed
// each other cannot grow without end.
const maxValue = 256 << 10

// Of returns the values in a response that belong in the Secret, by key.
func Of(b osb.Binding) map[string]any {
	values := map[string]any{}
	if b.SyslogDrainURL != "" {
		values["syslog_drain_url"] = b.SyslogDrainURL
	}
	if b.RouteServiceURL != "" {
		values["route_service_url"] = b.RouteServiceURL
	}
	if len(b.VolumeMounts) > 0 {
		values["volume_mounts"] = b.VolumeMounts
	}
	maps.Copy(values, b.Credentials)
	return values
}

// Data returns a Secret's data after the transforms: strings as they are, other values as JSON.
// secrets holds the Secrets that the transforms name. No error quotes a value.
func Data(
	b osb.Binding, transforms []v1alpha1.SecretTransform, secrets map[string]map[string][]byte,
) (map[string][]byte, error) {
	values := Of(b)
	for i, t := range transforms {
		if err := apply(values, t, secrets); err != nil {
			return nil, errors.Wrapf(err, "spec.secretTransforms[%d]", i)
		}
	}
	data := make(map[string][]byte, len(values))
	for _, key := range slices.Sorted(maps.Keys(values)) {
		if len(validation.IsConfigMapKey(key)) > 0 {
			return nil, errors.Errorf("a Secret cannot have the key %.64q: rename or remove it in spec.secretTransforms", key)
		}
		data[key] = []byte(osb.Text(values[key]))
	}
	return data, nil
}

func apply(values map[string]any, t v1alpha1.SecretTransform, secrets map[string]map[string][]byte) error {
	switch {
	case t.RenameKey != nil:
		if value, ok := values[t.RenameKey.From]; ok {
			delete(values, t.RenameKey.From)
			values[t.RenameKey.To] = value
		}
	case t.RemoveKey != nil:
		delete(values, t.RemoveKey.Key)
	case t.AddKeysFrom != nil:
		secret, ok := secrets[t.AddKeysFrom.SecretRef.Name]
		if !ok {
			return errors.Errorf("Secret %s does not exist", t.AddKeysFrom.SecretRef.Name)
		}
		for key, value := range secret {
			values[key] = string(value)
		}
	case t.AddKey == nil:
	case t.AddKey.JSONPathExpression != nil:
		value, err := evaluate(*t.AddKey.JSONPathExpression, values)
		values[t.AddKey.Key] = value
		return err
	case t.AddKey.StringValue != nil:
		values[t.AddKey.Key] = *t.AddKey.StringValue
	default:
		values[t.AddKey.Key] = string(t.AddKey.Value)
	}
	return nil
}

func evaluate(template string, values map[string]any) (string, error) {
	parsed, err := jsonpath.Parse("", template)
	if err != nil {
		return "", errors.Wrap(err, "jsonPathExpression")
	}
	if !linear(parsed.Root) {
		return "", errors.New("jsonPathExpression cannot use range, .. or a union: name each value by its path")
	}
	path := jsonpath.New("")
	var out boundedBuffer
	// The library's errors can quote the values.
	if path.Parse(template) != nil || path.Execute(&out, values) != nil {
		return "", errors.Errorf("jsonPathExpression %q names something that the credentials lack, or gives over %d KiB",
			template, maxValue>>10)
	}
	return out.data.String(), nil
}

// linear reports whether a template is free of range, recursive descent and unions, whose cost can
// grow exponentially.
func linear(node jsonpath.Node) bool {
	switch node := node.(type) {
	case *jsonpath.ListNode:
		return !slices.ContainsFunc(node.Nodes, func(n jsonpath.Node) bool { return !linear(n) })
	case *jsonpath.FilterNode:
		return linear(node.Left) && linear(node.Right)
	case *jsonpath.IdentifierNode, *jsonpath.RecursiveNode, *jsonpath.UnionNode:
		return false
	}
	return true
}

type boundedBuffer struct{ data bytes.Buffer }

func (b *boundedBuffer) Write(p []byte) (int, error) {
	if b.data.Len()+len(p) > maxValue {
		return 0, bytes.ErrTooLarge
	}
	return b.data.Write(p)
}
