package remote

import (
	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/pkg/errors"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/tenon-dev/tenon/internal/core/budget"
)

const (
	// maxValues bounds the objects, lists and scalars in one response.
	maxValues = 500_000
	// maxReports bounds its results and conditions, which become events and status.
	maxReports = 2000
	// messageSize is about the bytes of a decoded message that is no JSON value.
	messageSize = 128
)

var (
	errMalformed      = errors.New("it is not a RunFunctionResponse")
	errTooManyValues  = errors.New("it holds more than the limit of 500,000 values: return fewer or smaller objects")
	errTooManyReports = errors.New("it holds more than the limit of 2,000 results and conditions: return fewer")
)

// unmarshal decodes a response, once it is known to fit the limits and the budget.
func unmarshal(account *budget.Account, data []byte) (*fnv1.RunFunctionResponse, error) {
	rsp, e := &fnv1.RunFunctionResponse{}, extent{size: len(data)}
	if err := e.add(data, rsp.ProtoReflect().Descriptor(), 0); err != nil {
		return nil, err
	}
	if err := account.Charge(e.size); err != nil {
		return nil, err
	}
	// The messages take somewhat more than the documents that are made from them.
	if err := account.Borrow(e.size + e.size/2); err != nil {
		return nil, err
	}
	if proto.Unmarshal(data, rsp) != nil {
		return nil, errMalformed
	}
	return rsp, nil
}

// An extent is how much an encoded message holds. Its size is in decoded bytes.
type extent struct{ values, reports, size int }

// add counts the messages within one. It allocates nothing.
func (e *extent) add(data []byte, of protoreflect.MessageDescriptor, depth int) error {
	for len(data) > 0 {
		number, wireType, n := protowire.ConsumeField(data)
		if n < 0 {
			return errMalformed
		}
		if f := of.Fields().ByNumber(number); f != nil && f.Message() != nil && wireType == protowire.BytesType {
			_, _, tag := protowire.ConsumeTag(data)
			content, _ := protowire.ConsumeBytes(data[tag:])
			if err := e.addMessage(content, f.Message(), depth); err != nil {
				return err
			}
		}
		data = data[n:]
	}
	return nil
}

func (e *extent) addMessage(data []byte, of protoreflect.MessageDescriptor, depth int) error {
	switch of.Name() {
	case "Value":
		e.values, e.size, depth = e.values+1, e.size+budget.ValueSize, depth+1
	case "Struct":
		e.size += budget.MapSize(min(len(data), 1))
	case "FieldsEntry", "ListValue":
		e.size += budget.ValueSize
	case "Result", "Condition":
		e.reports++
		fallthrough
	default:
		e.values, e.size = e.values+1, e.size+messageSize
	}
	switch {
	case e.values > maxValues:
		return errTooManyValues
	case e.reports > maxReports:
		return errTooManyReports
	case depth > maxDepth:
		return errNotJSON
	}
	return e.add(data, of, depth)
}
