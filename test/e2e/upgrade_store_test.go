package e2e

import (
	"encoding/json"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/server/v3/embed"
	"go.uber.org/zap"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/protobuf"
	"k8s.io/client-go/kubernetes/scheme"
)

// A store holds the objects of a tenon up directory, by their keys in etcd.
type store map[string]*Object

// serversOwn matches the keys of Events, and of what an API server creates for itself.
var serversOwn = regexp.MustCompile(`^/registry/(events|leases|masterleases|ranges|flowschemas|priority\w+|` +
	`servicecidrs|apiregistration\.k8s\.io|peerserverleases)/|/kube-(system|public|node-lease)(/|$)|` +
	`/system:|/default/kubernetes$|/10\.96\.0\.1$|^/registry/clusterrole(binding)?s/(cluster-admin|admin|edit|view)$`)

// builtinCodec is how the API server stores Kubernetes' own kinds. The others are JSON.
var builtinCodec = protobuf.NewSerializer(scheme.Scheme, scheme.Scheme)

// openEtcd starts the etcd of a tenon up directory, with no API server and no listener.
func openEtcd(t *testing.T, dir string) *embed.Etcd {
	t.Helper()
	cfg := embed.NewConfig()
	cfg.Name, cfg.Dir = "tenon", filepath.Join(dir, "etcd")
	cfg.InitialCluster = cfg.InitialClusterFromName(cfg.Name)
	cfg.ListenPeerUrls, cfg.ListenClientUrls = nil, nil
	cfg.TickMs, cfg.ElectionMs, cfg.UnsafeNoFsync = 50, 250, true
	cfg.ZapLoggerBuilder = embed.NewZapLoggerBuilder(zap.NewNop())
	etcd, err := embed.StartEtcd(cfg)
	must(t, err)
	<-etcd.Server.ReadyNotify()
	return etcd
}

// readStore reads a directory that is not in use.
func readStore(t *testing.T, dir string) store {
	t.Helper()
	etcd := openEtcd(t, dir)
	defer etcd.Close()
	all, err := etcd.Server.Range(t.Context(),
		&etcdserverpb.RangeRequest{Key: []byte("/registry/"), RangeEnd: []byte("/registry0")})
	must(t, err)
	s := store{}
	for _, kv := range all.Kvs {
		if serversOwn.Match(kv.Key) {
			continue
		}
		o := &Object{}
		if json.Valid(kv.Value) {
			must(t, o.UnmarshalJSON(kv.Value))
		} else {
			typed, err := runtime.Decode(builtinCodec, kv.Value)
			must(t, err)
			o.Object, err = runtime.DefaultUnstructuredConverter.ToUnstructured(typed)
			must(t, err)
		}
		s[string(kv.Key)] = o
	}
	return s
}

// write puts the objects in a new directory, encoded as the API server does.
func (s store) write(t *testing.T, dir string) {
	t.Helper()
	etcd := openEtcd(t, dir)
	defer etcd.Close()
	for key, o := range s {
		data := []byte(toJSON(t, o.Object))
		if typed, err := scheme.Scheme.New(o.GroupVersionKind()); err == nil {
			must(t, json.Unmarshal(data, typed))
			data, err = runtime.Encode(builtinCodec, typed)
			must(t, err)
		}
		_, err := etcd.Server.Put(t.Context(), &etcdserverpb.PutRequest{Key: []byte(key), Value: data})
		must(t, err)
	}
}

// parseStore reads lines that each hold a key, a space and an object as JSON.
func parseStore(t *testing.T, text string) store {
	t.Helper()
	s := store{}
	for line := range strings.Lines(text) {
		key, data, _ := strings.Cut(line, " ")
		s[key] = &Object{}
		must(t, s[key].UnmarshalJSON([]byte(data)))
	}
	return s
}
