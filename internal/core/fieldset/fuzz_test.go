package fieldset

import (
	"reflect"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"
	utiljson "k8s.io/apimachinery/pkg/util/json"
)

// FuzzFields checks that no record of managed fields, however it fits the
// object, makes a comparison fail, change its inputs, or skip a needed write.
func FuzzFields(f *testing.F) {
	f.Add(`{"f:data":{".":{},"f:a":{}}}`, `{"data":{"a":"1"}}`, `{"data":{"a":"1","b":"2"}}`)
	f.Add(`{"f:ports":{"k:{\"port\":80}":{".":{},"f:port":{}}}}`, `{"ports":[{"port":80}]}`, `{"ports":[{"port":80,"name":"a"},{"port":81}]}`)
	f.Add(`{"f:set":{"v:\"a\"":{},"v:{":{}},"f:size":{}}`, `{"set":["a"],"size":1}`, `{"set":["b","a"],"size":2}`)
	f.Fuzz(func(t *testing.T, fieldsText, intentText, liveText string) {
		var record, intent, live map[string]any
		for _, d := range []struct {
			text string
			into *map[string]any
		}{{fieldsText, &record}, {intentText, &intent}, {liveText, &live}} {
			if utiljson.Unmarshal([]byte(d.text), d.into) != nil || *d.into == nil {
				return
			}
		}
		inputs := []any{record, intent, live}
		before, fields := runtime.DeepCopyJSONValue(inputs), Fields(record)

		shared := Ownership{Own: fields, Kind: provided, Others: func() []Manager { return []Manager{{Fields: fields}} }}
		shared.Intact(intent, live)
		alone(fields).Emptied(intent, func() map[string]any { return live })
		if fields.Holds(intent, live) {
			expectValues(t, managed(intent), live)
		}
		expectValues(t, fields.Extract(live), live)
		if !reflect.DeepEqual(before, inputs) {
			t.Errorf("the inputs changed from %v to %v", before, inputs)
		}
	})
}

// expectValues checks that live has each scalar that maps lead to in part.
func expectValues(t *testing.T, part, live any) {
	t.Helper()
	switch part := part.(type) {
	case nil, []any:
	case map[string]any:
		object, _ := live.(map[string]any)
		for name, value := range part {
			expectValues(t, value, object[name])
		}
	default:
		if !Equal(part, live) {
			t.Errorf("%v passes for the live value %v", part, live)
		}
	}
}
