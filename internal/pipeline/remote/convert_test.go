package remote

import (
	"context"
	"math"
	"strings"
	"testing"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	"github.com/pkg/errors"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/testing/protocmp"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/tenon-dev/tenon/internal/pipeline/protocol"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func parse[M proto.Message](t *testing.T, m M, text string) M {
	t.Helper()
	if err := protojson.Unmarshal([]byte(text), m); err != nil {
		t.Fatal(err)
	}
	return m
}

// world is a Reader that finds objects, and connection details, by name.
type world map[string]step.Object

func (w world) Objects(_ context.Context, s step.Selector) ([]step.Object, error) {
	if o := w[s.Name+s.Labels["name"]]; o != nil {
		return []step.Object{o}, nil
	}
	return nil, nil
}

func (world) ConnectionDetails(_ context.Context, of step.Object) (map[string][]byte, error) {
	switch secret, _ := of["secret"].(string); secret {
	case "":
		return nil, nil
	case "loading":
		return nil, step.ErrPending
	default:
		return map[string][]byte{"key": []byte(secret)}, nil
	}
}

func TestValuesSurviveTheTrip(t *testing.T) {
	for name, tc := range map[string]struct{ sent, want any }{
		"integer":       {int64(5432), int64(5432)},
		"negative":      {int64(-1), int64(-1)},
		"exact limit":   {int64(1 << 53), int64(1 << 53)},
		"whole float":   {3.0, int64(3)},
		"fraction":      {0.5, 0.5},
		"beyond int64":  {float64(1 << 63), float64(1 << 63)},
		"digits":        {"007", "007"},
		"null":          {nil, nil},
		"empty":         {[]any{map[string]any{}, []any{}}, []any{map[string]any{}, []any{}}},
		"nested number": {map[string]any{"a": []any{1.0, true}}, map[string]any{"a": []any{int64(1), true}}},
	} {
		encoded, err := protocol.Struct(step.Object{"v": tc.sent})
		if err != nil {
			t.Fatal(name, err)
		}
		got, err := decodeObject(encoded, 0)
		if diff := cmp.Diff(step.Object{"v": tc.want}, got); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestValuesThatAreNotJSON(t *testing.T) {
	if _, err := protocol.Struct(step.Object{"v": "hunter2\xff"}); err == nil || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("bytes: %v", err)
	}
	deep := structpb.NewNullValue()
	for range maxDepth {
		deep = structpb.NewListValue(&structpb.ListValue{Values: []*structpb.Value{deep}})
	}
	for name, v := range map[string]*structpb.Value{
		"NaN": structpb.NewNumberValue(math.NaN()), "infinity": structpb.NewNumberValue(math.Inf(1)), "deep": deep,
	} {
		if _, err := decodeObject(&structpb.Struct{Fields: map[string]*structpb.Value{"v": v}},
			0); !errors.Is(err, errNotJSON) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestEncodeRequest(t *testing.T) {
	req := &step.Request{
		Composite:   step.Object{"secret": "hi"},
		Resources:   map[string]step.Object{"db": {"secret": "db"}},
		Reader:      world{},
		Credentials: map[string]map[string][]byte{"cloud": {"token": []byte("hi")}},
	}
	state := step.NewState()
	state.Composite.Readiness = step.Unready
	state.Context["n"] = int64(1)
	state.Resources["db"] = &step.Resource{Object: step.Object{"kind": "DB"}, Readiness: step.Ready}

	got, err := encodeRequest(t.Context(), req, state)
	want := parse(t, &fnv1.RunFunctionRequest{}, `{
		"meta": {"capabilities": [1, 2, 3, 4, 5]},
		"observed": {
			"composite": {"resource": {"secret": "hi"}, "connectionDetails": {"key": "aGk="}},
			"resources": {"db": {"resource": {"secret": "db"}, "connectionDetails": {"key": "ZGI="}}}},
		"desired": {"composite": {"resource": {}, "ready": "READY_FALSE"},
			"resources": {"db": {"resource": {"kind": "DB"}, "ready": "READY_TRUE"}}},
		"context": {"n": 1},
		"credentials": {"cloud": {"credentialData": {"data": {"token": "aGk="}}}}}`)
	if diff := cmp.Diff(want, got, protocmp.Transform()); diff != "" || err != nil {
		t.Errorf("%v\n%s", err, diff)
	}

	req.Resources["late"] = step.Object{"secret": "loading"}
	if _, err := encodeRequest(t.Context(), req, state); !errors.Is(err, step.ErrPending) {
		t.Errorf("with a Secret that is loading: %v", err)
	}
}

func TestDecodeResponse(t *testing.T) {
	broken := &step.Resource{Object: step.Object{"kind": "Half"}, Err: errors.New("a patch failed")}
	waiting := func() map[string]*step.Resource {
		return map[string]*step.Resource{
			"a": {Readiness: step.Unready, Reason: "no address"}, "b": {Readiness: step.Unready, Reason: "no port"}, "c": {},
		}
	}
	for name, tc := range map[string]struct {
		before   step.State
		response string
		want     step.State
	}{
		"desired and context are replaced": {
			step.State{Context: map[string]any{"old": true}, Composite: step.Composite{Object: step.Object{"old": true}}},
			`{"context": {"n": 2}, "desired": {"composite": {"resource": {"status": {}}, "connectionDetails": {"k": "aGk="}, "ready": "READY_TRUE"}}}`,
			step.State{Context: map[string]any{"n": int64(2)}, Composite: step.Composite{
				Object: step.Object{"status": map[string]any{}}, ConnectionDetails: map[string][]byte{"k": []byte("hi")},
				Readiness: step.Ready,
			}},
		},
		"a reason lasts until the resource is ready": {
			step.State{Resources: waiting()},
			`{"desired": {"resources": {"a": {"ready": "READY_FALSE"}, "b": {"ready": "READY_TRUE"}}}}`,
			step.State{Resources: map[string]*step.Resource{"a": waiting()["a"], "b": {Readiness: step.Ready}}},
		},
		"a resource is withheld until it is supplied": {
			step.State{Withheld: map[string]string{"a": "later", "b": "later"}},
			`{"desired": {"resources": {"a": {}}}}`,
			step.State{Withheld: map[string]string{"b": "later"}, Resources: map[string]*step.Resource{"a": {}}},
		},
		"a broken resource is neither mended nor dropped": {
			step.State{Resources: map[string]*step.Resource{"a": broken, "b": broken}},
			`{"desired": {"resources": {"a": {"resource": {"kind": "Whole"}}}}}`,
			step.State{Resources: map[string]*step.Resource{"a": broken, "b": broken}},
		},
		"results and conditions are added": {
			step.State{Results: []step.Result{{Message: "earlier"}}},
			`{"results": [{"severity": "SEVERITY_NORMAL", "message": "a", "reason": "Done"}, {"message": "b", "target": "TARGET_COMPOSITE_AND_CLAIM"}],
			  "conditions": [{"type": "A", "status": "STATUS_CONDITION_TRUE", "reason": "R", "target": "TARGET_COMPOSITE_AND_CLAIM"}, {"type": "B", "message": "m"}]}`,
			step.State{
				Results: []step.Result{{Message: "earlier"}, {Reason: "Done", Message: `step "s": a`}, {Warning: true, Message: `step "s": b`, ToClaim: true}},
				Conditions: []step.Condition{
					{Type: "A", Status: "True", Reason: "R", ToClaim: true}, {Type: "B", Status: "Unknown", Message: "m"},
				},
			},
		},
	} {
		err := decodeResponse(parse(t, &fnv1.RunFunctionResponse{}, tc.response), "s", &tc.before)
		if diff := cmp.Diff(tc.want, tc.before, cmpopts.EquateEmpty(), cmpopts.EquateErrors()); diff != "" || err != nil {
			t.Errorf("%s: %v\n%s", name, err, diff)
		}
	}
}

func TestAnEchoedNameKeepsItsPrefix(t *testing.T) {
	type metadata = map[string]any
	generated := metadata{"name": "db-1", "generateName": "db-"}
	for name, tc := range map[string]struct{ observed, desired, want metadata }{
		"echoed":       {generated, metadata{"name": "db-1"}, generated},
		"chosen":       {metadata{"name": "db"}, metadata{"name": "db"}, metadata{"name": "db"}},
		"another name": {generated, metadata{"name": "db"}, metadata{"name": "db"}},
		"its own": {
			generated, metadata{"name": "db-1", "generateName": "x-"}, metadata{"name": "db-1", "generateName": "x-"},
		},
		"no metadata":   {generated, nil, nil},
		"not yet there": {nil, metadata{"name": "db"}, metadata{"name": "db"}},
	} {
		keepGenerateNames(map[string]step.Object{"r": {"metadata": tc.observed}},
			map[string]*step.Resource{"r": {Object: step.Object{"metadata": tc.desired}}})
		if diff := cmp.Diff(tc.want, tc.desired); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}
