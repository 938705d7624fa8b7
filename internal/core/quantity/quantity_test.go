package quantity

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/yaml"
)

func TestOnlyHugeQuantitiesAreOutOfRange(t *testing.T) {
	long, padded := strings.Repeat("9", 401), " 1e-999999999\n"
	for text, want := range map[string]bool{
		"": false, "500m": false, "1.5Gi": false, "12E": false, "1e999": false, "-1E-999": false, "1e000003": false,
		"1e99999x": false, long + " items": false, "image-1e99999": false,
		"1e1000": true, "1e999999999": true, "1e-999999999": true, "+.5E+4294967297": true, "e999999999": true,
		padded: true, long: true, "0." + long + "Ki": true,
	} {
		if got := Check(text) != nil; got != want {
			t.Errorf("%.20q: out of range is %t", text, got)
		}
	}
}

func TestWhatPassesHasAModestScale(t *testing.T) {
	pieces := []string{"1", "0", "9999", ".", "e", "E", "-", "+", "Ki", "m"}
	random := rand.New(rand.NewPCG(3, 4))
	for range 20_000 {
		var text string
		for range 1 + random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		if Check(text) != nil {
			continue
		}
		if q, err := resource.ParseQuantity(text); err == nil && max(q.AsDec().Scale(), -q.AsDec().Scale()) > 1100 {
			t.Fatalf("%s passes", text)
		}
	}
}

func TestOnlyFieldsThatAreQuantitiesAreChecked(t *testing.T) {
	for text, want := range map[string][]string{
		`{apiVersion: v1, kind: ConfigMap, data: {commit: HUGE}}`:      nil,
		`{apiVersion: example.org/v1, kind: Disk, spec: {size: HUGE}}`: nil,
		`{apiVersion: v1, kind: ResourceQuota, spec: {hard: {cpu: HUGE, memory: 1Gi}}, status: {used: {cpu: HUGE}}}`: {
			"spec.hard.cpu", "status.used.cpu",
		},
		`{apiVersion: apps/v1, kind: Deployment, spec: {template: {spec: {volumes: [1, {name: HUGE, emptyDir: {sizeLimit: HUGE}}]}}}}`: {
			"spec.template.spec.volumes[1].emptyDir.sizeLimit",
		},
	} {
		var object map[string]any
		if err := yaml.Unmarshal([]byte(strings.ReplaceAll(text, "HUGE", `"1e-999999999"`)), &object); err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, err := range CheckObject(object) {
			got = append(got, err.Field)
		}
		if diff := cmp.Diff(want, got); diff != "" {
			t.Errorf("%s: %s", text, diff)
		}
	}
}
