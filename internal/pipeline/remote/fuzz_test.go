package remote

import (
	"testing"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/google/go-cmp/cmp"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	"github.com/tenon-dev/tenon/internal/pipeline/protocol"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// FuzzResponse checks that what one function returns reaches the next unchanged.
func FuzzResponse(f *testing.F) {
	for _, text := range []string{
		`{"desired": {"resources": {"a": {"resource": {"apiVersion": "v1", "kind": "A", "spec": [1, 2.5, 1e19, null, {}]}, "ready": "READY_TRUE"}}}}`,
		`{"desired": {"composite": {"resource": {"status": {"a": true}}, "connectionDetails": {"a": "aGk="}}}, "context": {"a": "b"}, "results": [{}], "conditions": [{}]}`,
	} {
		rsp := &fnv1.RunFunctionResponse{}
		if err := protojson.Unmarshal([]byte(text), rsp); err != nil {
			f.Fatal(err)
		}
		wire, err := proto.Marshal(rsp)
		if err != nil {
			f.Fatal(err)
		}
		f.Add(wire)
	}
	f.Fuzz(func(t *testing.T, wire []byte) {
		rsp, first, second := &fnv1.RunFunctionResponse{}, step.NewState(), step.NewState()
		if proto.Unmarshal(wire, rsp) != nil || decodeResponse(rsp, "a", first) != nil {
			return
		}
		desired, err := protocol.Desired(first)
		if err == nil {
			err = decodeResponse(&fnv1.RunFunctionResponse{Desired: desired}, "b", second)
		}
		if err != nil {
			t.Fatal(err)
		}
		if diff := cmp.Diff([]any{first.Composite, first.Resources}, []any{second.Composite, second.Resources}); diff != "" {
			t.Errorf("-returned +passed on:\n%s", diff)
		}
	})
}
