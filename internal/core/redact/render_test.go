package redact

import (
	"encoding/base32"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"html"
	"math/rand/v2"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/runtime"
	"sigs.k8s.io/yaml"

	v1 "github.com/tenon-dev/tenon/apis/apiextensions/v1"
	"github.com/tenon-dev/tenon/internal/core/object"
	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

func parse(t *testing.T, text string) step.Object {
	t.Helper()
	var obj step.Object
	if err := yaml.Unmarshal([]byte(text), &obj); err != nil {
		t.Fatal(err)
	}
	return obj
}

// begun returns the Secrets of a render that has a database in existence, with these
// fields in its spec beside its provider's defaults. An empty password is not read.
func begun(t *testing.T, password string, spec step.Object) (s *Secrets, database step.Object) {
	t.Helper()
	database = parse(t, `{apiVersion: cloud.example.org/v1, kind: Database, status: {conditions: []},
  metadata: {name: orders-x7k2p9, annotations: {crossplane.io/composition-resource-name: db}},
  spec: {deletionPolicy: Delete, zone: north-pole-1a}}`)
	for name, value := range spec {
		object.Set(database, value, "spec", name)
	}
	composition := &v1.CompositionSpec{Pipeline: []v1.PipelineStep{{Step: "render", Input: &runtime.RawExtension{
		Raw: []byte(`{"template": "url: postgres://app:{{ $password }}@db.internal\nrole: app-{{ .name }}\nclass: db.m5.24xlarge"}`),
	}}}}
	s = &Secrets{}
	s.Begin(composition, parse(t, `{metadata: {name: orders}, spec: {name: orders, text: two words}}`), map[string]step.Object{
		"db":     database,
		"subnet": parse(t, `{spec: {cidr: 10.0.0.0/24}, status: {id: net-0a1b2c3d4e5f}}`),
	})
	if password != "" {
		s.NoteLookup(step.Object{"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"password": password}})
	}
	return s, database
}

func rendered(t *testing.T, password string, spec step.Object) (s *Secrets, database step.Object) {
	t.Helper()
	s, database = begun(t, password, spec)
	state := step.NewState()
	state.Resources["db"] = &step.Resource{Object: step.Object{"spec": spec}}
	state.Resources["subnet"] = &step.Resource{Object: parse(t, `{spec: {cidr: 10.0.0.0/24}}`)}
	s.Rendered(state)
	return s, database
}

func TestAProvidersWordsStayAndItsEchoesGo(t *testing.T) {
	spec := step.Object{
		"token": "9f86d081884c7d65", "pin": int64(4821),
		"script": base64.StdEncoding.EncodeToString([]byte("login Xq4vT9bb")),
		"role":   "app-orders", "class": "db.m5.24xlarge", "subnet": "net-0a1b2c3d4e5f", "note": "two words",
	}
	s, database := rendered(t, "s3cret&Kv9x", spec)
	for message, want := range map[string]string{
		`token "9f86d081884c7d65" has expired`:                     `token "[redacted]" has expired`,
		"token 9F86D081... has expired":                            "token [redacted]... has expired",
		"pin 4821 is wrong":                                        "pin [redacted] is wrong",
		"line 1: Xq4vT9bb: not found":                              "line 1: [redacted]: not found",
		`cannot send "s3cret\u0026Kv9x"`:                           `cannot send "[redacted]"`,
		`role "app-orders" exists, and db.m5.24xlarge is too big`:  "",
		"delete failed in north-pole-1a: net-0a1b2c3d4e5f is full": "",
		"InvalidParameter: two words, request 7f3a9c01d2e4":        "",
	} {
		if want == "" {
			want = message
		}
		if diff := cmp.Diff(want, s.Quote(message, database)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestValuesAreShownOnlyIfTheRenderIsKnownToHaveReadNoSecret(t *testing.T) {
	const refusal = `spec.token: Invalid value: "9f86d081884c7d65": is too long`
	spec := step.Object{"token": "9f86d081884c7d65"}
	s, database := rendered(t, "", spec)
	for _, got := range []string{s.Refusal(refusal), s.Quote(refusal, database), new(Secrets).Quote(refusal, database)} {
		if got != refusal {
			t.Errorf("without a Secret, the message is %q", got)
		}
	}
	s, database = begun(t, "", spec)
	if got := s.Quote(refusal, database); strings.Contains(got, "9f86") {
		t.Errorf("after a render that did not finish, the message is %q", got)
	}
}

func TestARefusalLosesEveryValue(t *testing.T) {
	s, _ := rendered(t, "s3cret&Kv9x", step.Object{"url": "abc"})
	for message, want := range map[string]string{
		`spec.a: Invalid value: "two words": should match '^\S+$'`:        `spec.a: Invalid value: [redacted]: should match '^\S+$'`,
		`spec.a: Invalid value: 7: must be at most 5`:                     `spec.a: Invalid value: [redacted]: must be at most 5`,
		`spec.a: Invalid value: {"b":["c: d"]}: needs e`:                  `spec.a: Invalid value: [redacted]: needs e`,
		`spec.a[1]: Duplicate value: "x", spec.b: Required value`:         `spec.a[1]: Duplicate value: [redacted], spec.b: Required value`,
		`spec.a: Invalid value: 3 items are too many`:                     `spec.a: Invalid value: 3 items are too many`,
		`webhook "guard" denied the request: 5d41402abc4b2a76 is on file`: `webhook "guard" denied the request: [redacted] is on file`,
	} {
		if diff := cmp.Diff(want, s.Refusal(message)); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
}

func TestAStepsOwnWordsStay(t *testing.T) {
	s, _ := begun(t, "top-secret-value", nil)
	for _, message := range []string{
		`step "render": resource "db": patches[0] (spec.name to spec.forProvider.vpcId): transforms[1]: the value is not base64`,
		"the Graph is above the cost limit of 10,000,000 for one composite: loop over less",
		`function "f" is unavailable at 127.0.0.1:41234: responses may have 16 MiB, and text must be UTF-8`,
		"cannot read the composite's connection Secret: kind Role is not served in rbac.authorization.k8s.io/v1beta1",
		"the subnet net-0a1b2c3d4e5f of orders-x7k2p9 is full",
	} {
		if diff := cmp.Diff(message, s.Failed(errors.New(message)).Error()); diff != "" {
			t.Errorf("(-want +got):\n%s", diff)
		}
	}
	if err := s.Failed(errors.Wrap(step.ErrPending, "Xq4vT9bb")); !errors.Is(err, step.ErrPending) ||
		strings.Contains(err.Error(), "Xq4v") {
		t.Errorf("a masked error is %v", err)
	}
}

func TestNoEncodingOfAPasswordGetsThrough(t *testing.T) {
	same := func(s string) string { return s }
	encodings := []func(string) string{
		same, url.QueryEscape, html.EscapeString, strings.ToUpper,
		func(s string) string { return hex.EncodeToString([]byte(s)) },
		func(s string) string { return base32.StdEncoding.EncodeToString([]byte(s)) },
		func(s string) string { return base64.StdEncoding.EncodeToString([]byte("app:" + s)) },
		func(s string) string { r := []rune(s); slices.Reverse(r); return string(r) },
	}
	echoes := []func(string) string{
		same, strconv.Quote, url.PathEscape, strings.ToLower,
		func(s string) string { data, _ := json.Marshal(s); return strconv.Quote(string(data)) },
		func(s string) string { return s[:len(s)/2] + "..." },
	}
	const alphabet = `abcdefghijkmnopqrstuvwxyzABCDEFGHJKLMNPQRSTUVWXYZ0123456789\"'&/%@é`
	random, symbols := rand.New(rand.NewPCG(1, 2)), []rune(alphabet)
	for range 40 {
		password := make([]rune, 24)
		for i := range password {
			password[i] = symbols[random.IntN(len(symbols))]
		}
		for _, encode := range encodings {
			made := encode(string(password))
			s, database := rendered(t, string(password), step.Object{"url": made + " two words"})
			for _, echo := range echoes {
				message := "cannot use " + echo(made+" two words") + " here"
				for _, got := range []string{
					s.Quote(message, database), s.Refusal(message), s.Failed(errors.New(message)).Error(),
				} {
					rest := letters(strings.NewReplacer("cannot", "", "use", "", Mark, "", "two", "", "words", "", "here",
						"").Replace(got))
					// By chance, a run may reach into the next word.
					if rest != "" || !strings.HasPrefix(got, "cannot ") {
						t.Fatalf("%s\nbecomes %s", message, got)
					}
				}
			}
		}
	}
}

func TestAMessageIsMaskedAlikeInEveryRound(t *testing.T) {
	const message = "resource unavailable: zz-Kv9x-long or zz-Kv9x"
	secret := step.Object{
		"apiVersion": "v1", "kind": "Secret", "stringData": map[string]any{"a": "zz-Kv9x", "b": "zz-Kv9x-long"},
	}
	var s Secrets
	for round := range 3 {
		s.Note(secret)
		if got := s.Failed(errors.New(message)).Error(); got != "resource unavailable: [redacted] or [redacted]" {
			t.Fatalf("round %d: %.200q", round, got)
		}
		if got := s.WithoutValues("zz-Kv9x-long"); got != Mark {
			t.Fatalf("round %d: the longer value becomes %.200q", round, got)
		}
	}
}
