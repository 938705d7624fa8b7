package soak

import (
	"context"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	fnv1 "github.com/crossplane/function-sdk-go/proto/v1"
	"github.com/crossplane/function-sdk-go/response"
	"github.com/pkg/errors"
	"google.golang.org/grpc"
	"google.golang.org/protobuf/types/known/structpb"
	"k8s.io/apimachinery/pkg/types"

	"github.com/tenon-dev/tenon/test/rig"
)

// This file holds the function that Operations and ActionRuns call, and the checks that none calls it too often.

// callTime lets a kill fall within a call.
const callTime = 700 * time.Millisecond

// A function tells the object log of each call, and does what the run's name says.
type function struct {
	fnv1.UnimplementedFunctionRunnerServiceServer
	objectLog *objectLog
}

// startFunction returns its address.
func startFunction(t testing.TB, l *objectLog) string {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	server := grpc.NewServer()
	fnv1.RegisterFunctionRunnerServiceServer(server, function{objectLog: l})
	go func() { _ = server.Serve(listener) }() // It ends with Stop.
	t.Cleanup(server.Stop)
	return listener.Addr().String()
}

func (f function) RunFunction(ctx context.Context, req *fnv1.RunFunctionRequest) (*fnv1.RunFunctionResponse, error) {
	given, rsp := req.GetContext().AsMap(), response.To(req, time.Hour)
	name := str(given, "operation", "name")
	calls := f.objectLog.called(name, types.UID(str(given, "operation", "uid")))
	if err := rig.Sleep(ctx, callTime); err != nil {
		return nil, err
	}
	switch prefix, _, _ := strings.Cut(name, "-"); {
	case prefix == cronName || prefix == watchName:
	case behaviour(prefix) == fails, behaviour(prefix) == failsOnce && calls == 1:
		response.Fatal(rsp, errors.New("it fails as planned"))
	default:
		resource, err := structpb.NewStruct(effect(name, object{"value": name}).Body)
		if err != nil {
			return nil, err
		}
		rsp.Desired = &fnv1.State{Resources: map[string]*fnv1.Resource{"effect": {Resource: resource}}}
	}
	return rsp, nil
}

// A runRecord is what the object log knows of an Operation or ActionRun, even once that is deleted.
type runRecord struct {
	uid   types.UID
	calls int
	// result is empty until it has finished. tries is how many its status then accounts for.
	result string
	tries  int
}

// runOf finds a run that was created twice. A name stands for one time of a schedule, or one change of what is watched.
func (l *objectLog) runOf(name string, uid types.UID) *runRecord {
	r := l.runs[name]
	if r != nil && r.uid != uid {
		l.findings = append(l.findings, finding{checkRepeated, name, fmt.Sprintf("It was %s, and is %s", r.uid, uid)})
	}
	if r == nil || r.uid != uid {
		r = &runRecord{uid: uid}
		l.runs[name] = r
	}
	return r
}

// called returns how many calls the run has made.
func (l *objectLog) called(name string, uid types.UID) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	r := l.runOf(name, uid)
	r.calls++
	l.figures["Calls of the function"]++
	l.checkCalls(name, r)
	return r.calls
}

func (l *objectLog) checkCalls(name string, r *runRecord) {
	if r.result != "" && r.calls > r.tries {
		l.findings = append(l.findings, finding{checkRepeated, name,
			fmt.Sprintf("It ended as %s after %d tries, and has made %d calls", r.result, r.tries, r.calls)})
	}
}

// checkRun takes any version of any object.
func (l *objectLog) checkRun(t *observed) {
	if t.view != operationRuns.Kind && t.view != actionRuns.Kind {
		return
	}
	if version := t.GetAnnotations()[annotationVersion]; version != "" {
		l.runOf(key(watched, version), t.GetUID())
	}
	r := l.runOf(t.GetName(), t.GetUID())
	if r.result != "" && r.result != t.result() {
		l.report(checkRepeated, t, fmt.Sprintf("had ended as %s, and is %s", r.result, t.result()))
	}
	if r.result != "" || !t.finished() {
		return
	}
	r.result = t.result()
	l.figures["Runs that ended as "+r.result]++
	// Each try but the last has failed. So has the last, if the result is an error.
	if r.tries, _ = strconv.Atoi(str(t.Object, "status", "failures")); r.result != reasonError {
		r.tries++
	}
	l.checkCalls(t.GetName(), r)
	switch {
	case r.result == reasonInterrupted:
		l.interrupted = append(l.interrupted, t)
	case r.result == reasonError && strconv.Itoa(r.tries) != str(t.Object, "spec", "retryLimit"):
		l.report(checkWrong, t, fmt.Sprintf("gave up after %d tries: %v", r.tries, t.condition(conditionSucceeded)))
	case r.result == reasonSuccess && r.calls == 0 && !strings.HasPrefix(t.GetName(), string(waits)):
		l.report(checkWrong, t, "succeeded with no call")
	}
}

func (l *objectLog) interruptedRuns() []*observed {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.interrupted)
}

// needlessInterruptions finds the runs during which no Lease got another holder. Their times are whole seconds.
func needlessInterruptions(interrupted []*observed, takeovers []time.Time) (out findings) {
	for _, t := range interrupted {
		ended, _ := time.Parse(time.RFC3339, str(t.condition(conditionSucceeded), "lastTransitionTime")) // Or it is found.
		next, _ := slices.BinarySearchFunc(takeovers, t.GetCreationTimestamp().Time, time.Time.Compare)
		if next == len(takeovers) || takeovers[next].After(ended.Add(time.Second)) {
			out = append(out, finding{checkInterrupted, t.key, fmt.Sprintf("The leader did not change while %s ran", t)})
		}
	}
	return out
}
