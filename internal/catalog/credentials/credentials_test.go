package credentials

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"sigs.k8s.io/yaml"

	"github.com/tenon-dev/tenon/apis/catalog/v1alpha1"
	"github.com/tenon-dev/tenon/internal/catalog/osb"
)

func parse[T any](t *testing.T, text string) (out T) {
	t.Helper()
	if err := yaml.Unmarshal([]byte(text), &out,
		func(d *json.Decoder) *json.Decoder { d.UseNumber(); return d }); err != nil {
		t.Fatal(err)
	}
	return out
}

func TestData(t *testing.T) {
	b := parse[osb.Binding](t, `{credentials: {id: 9007199254740993, tls: true, admin: {password: hunter2}, "a b": c}, syslog_drain_url: "syslog://x"}`)
	const rename = `{renameKey: {from: a b, to: ab}}, `
	data, err := Data(b, parse[[]v1alpha1.SecretTransform](t, `[`+rename+`{renameKey: {from: none, to: id}}, {addKey: {key: raw, value: /w==}},
  {addKey: {key: pw, jsonPathExpression: "{.ab}:{.admin.password}", stringValue: unused}}]`), nil)
	if err != nil {
		t.Fatal(err)
	}
	got := map[string]string{}
	for key, value := range data {
		got[key] = string(value)
	}
	want := map[string]string{"id": "9007199254740993", "tls": "true", "admin": `{"password":"hunter2"}`, "ab": "c", "raw": "\xff", "pw": "c:hunter2", "syslog_drain_url": "syslog://x"}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}

	template := func(text string) string { return `{addKey: {key: ab, jsonPathExpression: "` + text + `"}}, ` }
	for transforms, want := range map[string]string{
		"":                              `cannot have the key "a b"`,
		template("{.admin"):             "[0]: jsonPathExpression: unclosed",
		template("{.admin[?(@.a==1)]}"): "that the credentials lack",
		template("{..password}"):        "cannot use range",
		template("{range .*}{.a}{end}"): "cannot use range",
		rename + strings.Repeat(template("{.ab}{.ab}"), 60): "[19]: ",
	} {
		_, err := Data(b, parse[[]v1alpha1.SecretTransform](t, "["+transforms+"]"), nil)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%.60s: got %v, want %q", transforms, err, want)
		}
	}
}

func TestAddressOf(t *testing.T) {
	for text, want := range map[string]string{
		`{}`: "none",
		`credentials: {host: DB.example.org., port: 1}`:                                                                "db.example.org [] [{1 TCP}]",
		`credentials: {hostname: "db:2"}`:                                                                              "db [] [{2 TCP}]",
		`credentials: {host: db, uri: "redis://db"}`:                                                                   "db [] [{6379 TCP}]",
		`credentials: {endpoint: "https://api.example.org", port: huh}`:                                                "none",
		`credentials: {jdbcUrl: "jdbc:mysql://u:p@[2001:db8::1]:3/x"}`:                                                 " [2001:db8::1] [{3 TCP}]",
		`credentials: {host: 127.0.0.1, url: "https://db"}`:                                                            "db [] [{443 TCP}]",
		`credentials: {host: "fe80::1"}`:                                                                               "none",
		`credentials: {host: db, port: 70000}`:                                                                         "db [] []",
		`{credentials: {host: db}, endpoints: [{host: "::1"}]}`:                                                        "db [] []",
		`endpoints: [{host: a, ports: ["1-2", "2"]}, {host: b, ports: ["3"]}, {host: a, ports: ["4"], protocol: udp}]`: "a [] [{1 TCP} {2 TCP} {4 UDP}]",
		`endpoints: [{host: 10.0.0.1, ports: ["1"]}, {host: 10.0.0.2, ports: ["1"]}, {host: 10.0.0.3, ports: ["2"]}]`:  " [10.0.0.1 10.0.0.2] [{1 TCP}]",
	} {
		got := "none"
		if a, ok := AddressOf(parse[osb.Binding](t, text)); ok {
			got = fmt.Sprint(a.Name, " ", a.IPs, a.Ports)
		}
		if got != want {
			t.Errorf("%s: got %q, want %q", text, got, want)
		}
	}
	if a, _ := AddressOf(parse[osb.Binding](t, `endpoints: [{host: a, ports: ["1-65535"], protocol: all}]`)); len(a.Ports) != maxPorts {
		t.Errorf("a wide range gave %d ports", len(a.Ports))
	}
}
