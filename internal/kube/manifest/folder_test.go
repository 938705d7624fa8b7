package manifest

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

type tree map[string]string

// enter writes the files to a new working directory.
func (files tree) enter(t *testing.T) {
	t.Helper()
	t.Chdir(t.TempDir())
	for path, text := range files {
		if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
			t.Fatal(err)
		}
		if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
}

func (files tree) with(more tree) tree {
	all := maps.Clone(files)
	maps.Copy(all, more)
	return all
}

const (
	shedXRD = `apiVersion: apiextensions.crossplane.io/v1
kind: CompositeResourceDefinition
metadata: {name: sheds.example.org}
spec: {group: example.org, names: {kind: Shed}}
`
	shed     = "apiVersion: example.org/v1\nkind: Shed\nmetadata: {name: s}\nspec: {size: 1}\n"
	xrdFound = "xrd.yaml:1: CompositeResourceDefinition sheds.example.org"
)

func shedComposition(name string) string {
	return "apiVersion: apiextensions.crossplane.io/v1\nkind: Composition\nmetadata: {name: " + name +
		"}\nspec: {compositeTypeRef: {apiVersion: example.org/v1, kind: Shed}}\n"
}

func TestRepositories(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		t.Errorf("%s was requested", r.URL)
	}))
	defer server.Close()
	platform := tree{"xrd.yaml": shedXRD}
	overlays := tree{
		"base/kustomization.yaml": "resources: [shed.yaml]\n",
		"base/shed.yaml":          "\ufeff# A shed\r\n" + shed,
		"big/kustomization.yaml":  "kind: Component\npatches: [{path: size.yaml}]\n",
		"big/size.yaml":           strings.Replace(shed, "size: 1", "size: 9", 1),
		"dev/kustomization.yaml":  "resources: [../base]\n",
		"prod/kustomization.yaml": "resources: [../base]\ncomponents: [../big]\n" +
			"configMapGenerator: [{name: c, files: [k=data.yaml], options: {disableNameSuffixHash: true}}]\n",
		"prod/data.yaml": second,
	}
	prod := []string{
		"base/shed.yaml:2: Shed s (as built by prod/kustomization.yaml) 9", "prod/kustomization.yaml:1: ConfigMap c",
	}
	listing := func(more string) tree {
		return tree{"k/kustomization.yaml": "resources:\n- s.yaml\n" + more, "k/s.yaml": shed, "xrd.yaml": shedXRD}
	}
	list := "{apiVersion: builtin, kind: List, metadata: {name: l}, items: [{apiVersion: builtin, " +
		"kind: PatchTransformer, metadata: {name: t}, path: '" + server.URL + "'}]}"
	unbuildable := func(resource string) tree {
		return tree{"k/r.yaml": resource, "k/p.yaml": shed,
			"k/kustomization.yaml": "resources:\n- r.yaml\n- " + server.URL + "\npatches: [{path: p.yaml}]\n"}
	}
	unbuilt := []string{"skip k/kustomization.yaml:3", "skip k/kustomization.yaml:1"}
	cases := map[string]struct {
		files  tree
		reader Reader
		path   string
		want   []string
	}{
		"Strays": {files: platform.with(tree{
			"c/Chart.yaml": "apiVersion: v2\nname: c\n", "c/templates/x.yaml": "{{ if .x }}\n" + shedXRD,
			"kind.yaml": "apiVersion: kind.x-k8s.io/v1alpha4\nkind: Cluster\n", "r.json": "{\n// weekly\n\"a\": []\n}",
			"skeleton.yaml": strings.Replace(shed, "name: s", "name: '${{ name }}'", 1), "t.yaml": shed + "{{ end }}\n",
		}), want: []string{
			"skip c/templates/x.yaml:1", "skip skeleton.yaml:1", "skip c/Chart.yaml:1", "skip kind.yaml:1", "skip r.json:2",
			"skip t.yaml:6", xrdFound,
		}},
		"ObservedFixture": {files: platform.with(tree{
			"o.yaml": strings.Replace(shed, "name: s", "annotations: {crossplane.io/composition-resource-name: s}", 1),
		}), want: []string{"skip o.yaml:1", xrdFound}},
		"OtherToolsTests": {files: platform.with(tree{
			"t/00-assert.yaml": shed, "t/bigger.yaml": shed, "t/s.yaml": shed,
			"t/test.yaml": "{apiVersion: chainsaw.kyverno.io/v1alpha1, kind: Test, metadata: {name: t},\n" +
				"spec: {steps: [{try: [{apply: {file: s.yaml}}, {patch: {file: big*.yaml}}]}]}}",
		}), reader: Reader{Applying: true}, want: []string{
			"skip t/00-assert.yaml:1", "skip t/bigger.yaml:1", "skip t/test.yaml:1", "t/s.yaml:1: Shed s 1", xrdFound,
		}},
		"NestedObject":      {files: tree{"e.json": `{"kind": "Event", "data": ` + secondJSON + "}"}, want: []string{"skip e.json:1"}},
		"NamedStray":        {files: tree{"v.yaml": "a: 1\n"}, path: "v.yaml", want: []string{"error v.yaml:1"}},
		"BrokenComposition": {files: tree{"c.yaml": shedComposition("c") + "a: {{ b }}\n"}, want: []string{"error c.yaml:5"}},
		"BrokenClaim": {
			files: platform.with(tree{"a.yaml": second + "---\n" + shed + "a: b: c\n"}), reader: Reader{PlatformOnly: true},
			want: []string{"error a.yaml:9"},
		},
		"NamelessClaim": {
			files: platform.with(tree{"a.yaml": "apiVersion: example.org/v1\nkind: Shed\n"}), want: []string{"error a.yaml:1"},
		},
		"BrokenOther": {files: tree{"b.yaml": second + "a: b: c\n"}, want: []string{"error b.yaml:4"}},
		"BrokenOtherNotNeeded": {
			files: tree{"b.yaml": second + "a: b: c\n"}, reader: Reader{PlatformOnly: true}, want: []string{"skip b.yaml:4"},
		},
		"Ignored": {files: platform.with(tree{
			IgnoreFile: "\ufeff# old\r\nold/\r\n*.json\r\n", "old/s.yaml": shed, "a/s.json": shed, "b/s.json": shed,
			"b/" + IgnoreFile: "!s.json\n", "c/d/s.yaml": shed,
		}), reader: Reader{Exclude: []string{"./c/d"}}, want: []string{"b/s.json:1: Shed s 1", xrdFound}},
		"IgnoredAbove": {
			files: tree{IgnoreFile: "old\nb.yaml\n", "old/s.yaml": shed, "old/b.yaml": second}, path: "old",
			want: []string{"old/s.yaml:1: Shed s 1"},
		},
		"Overlays":           {files: overlays, want: append([]string{"base/shed.yaml:2: Shed s 1"}, prod...)},
		"OneOverlay":         {files: overlays, path: "prod", want: prod},
		"NamedKustomization": {files: overlays, path: "prod/kustomization.yaml", want: prod},
		"UnusedComponent":    {files: overlays, path: "big", want: []string{"skip big/kustomization.yaml:1"}},
		"Unlisted": {
			files: listing("").with(tree{"k/b.yaml": second, "k/old-patch.yaml": shed}), path: "k",
			want: []string{"skip k/old-patch.yaml:1", "k/s.yaml:1: Shed s 1", "k/b.yaml:1: B b"},
		},
		"UnlistedIsNotApplied": {
			files: listing("").with(tree{"k/b.yaml": second}), path: "k", reader: Reader{Applying: true},
			want: []string{"skip k/b.yaml:1", "k/s.yaml:1: Shed s 1"},
		},
		"MissingResource": {files: listing("- gone.yaml\n"), want: []string{"error k/kustomization.yaml:3"}},
		"BrokenResource": {
			files: listing("").with(tree{"k/s.yaml": shed + "a: b: c\n"}), want: []string{"error k/s.yaml:5"},
		},
		"Cycle": {files: listing("- ../k\n"), want: []string{"error k/kustomization.yaml:1"}},
		"BrokenResourceOfPatch": {
			files: tree{
				"k/kustomization.yaml": "resources: [x.yaml, s.yaml]\npatches: [{path: p.yaml}]\n",
				"k/x.yaml":             shedXRD, "k/s.yaml": shed + "a: b: c\n", "k/p.yaml": shed,
			},
			reader: Reader{PlatformOnly: true}, want: []string{"skip k/kustomization.yaml:1", "error k/s.yaml:5"},
		},
		"BrokenInlinePatch": {
			files: listing("patches: [{patch: 'password: hunter2'}]\n"), want: []string{"error k/kustomization.yaml:1"},
		},
		"PatchWithoutTarget": {
			files: listing("patches: [{path: b.yaml}]\n").with(tree{"k/b.yaml": second}),
			want:  []string{"error k/kustomization.yaml:1"},
		},
		"RemoteResource": {
			files: listing("- " + server.URL + "/a.yaml\n"), path: "k",
			want: []string{"skip k/kustomization.yaml:3", "k/s.yaml:1: Shed s 1"},
		},
		"RemotePatch": {
			files: listing("patches: [{path: '" + server.URL + "'}]\n"), want: []string{"error k/kustomization.yaml:3"},
		},
		"RemotePatchOfTransformer": {files: listing("transformers: [t.yaml]\n").with(tree{
			"k/t.yaml": "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\nPath: " + server.URL,
		}), want: []string{"error k/kustomization.yaml:1"}},
		"Plugin": {
			files: listing("generators: [b.yaml]\n").with(tree{"k/b.yaml": second}), path: "k",
			want: []string{"skip k/kustomization.yaml:3", "k/s.yaml:1: Shed s 1"},
		},
		"BaseAsData": {files: tree{
			"kustomization.yaml": "resources: [base]\nconfigMapGenerator: [{name: c, files: [base/kustomization.yaml],\n" +
				"  options: {disableNameSuffixHash: true}}]\n",
			"base/kustomization.yaml": "resources: [s.yaml, '" + server.URL + "/a.yaml']\n", "base/s.yaml": shed,
		}, want: []string{"skip base/kustomization.yaml:1", "base/s.yaml:1: Shed s 1", "kustomization.yaml:1: ConfigMap c"}},
		"ListOfPlugins": {
			files: listing("transformers: [t.yaml]\n").with(tree{"k/t.yaml": list}),
			want:  []string{"error k/kustomization.yaml:3"},
		},
		"InlineListOfPlugins": {
			files: listing("transformers: [\"" + list + "\"]\n"), want: []string{"error k/kustomization.yaml:3"},
		},
		"UnbuiltIsRead": {
			files: unbuildable(shedXRD), want: append(unbuilt, "k/r.yaml:1: CompositeResourceDefinition sheds.example.org"),
		},
		"UnbuiltPlatformIsNotApplied": {
			files: unbuildable(shedXRD), reader: Reader{Applying: true}, want: append(unbuilt, "error k/kustomization.yaml:1"),
		},
		"UnbuiltOtherIsApplied": {
			files: unbuildable(second), reader: Reader{Applying: true}, want: append(unbuilt, "k/r.yaml:1: B b"),
		},
		"BrokenClaimWithBraces": {
			files: platform.with(tree{"a.yaml": shed + "x: '{{ a }}' # {{ b }}\na: b: c\n"}), want: []string{"error a.yaml:6"},
		},
		"ListedTemplate": {
			files: listing("").with(tree{"k/s.yaml": shed + "{{ end }}\n"}), want: []string{"error k/s.yaml:6"},
		},
		"NamedLikeAssertions": {files: tree{
			"claims/10-errors-queue.yaml": shed, "policies/assert-encryption.yaml": second, "e2e/a/00-assert.yaml": shed,
		}, want: []string{
			"skip e2e/a/00-assert.yaml:1", "claims/10-errors-queue.yaml:1: Shed s 1", "policies/assert-encryption.yaml:1: B b",
		}},
		"DataFromOutside": {
			files: listing("configMapGenerator: [{name: c, files: [../xrd.yaml]}]\n"), path: "k",
			want: []string{"error k/kustomization.yaml:3"},
		},
	}
	for name, tc := range cases {
		t.Run(name, func(t *testing.T) {
			tc.files.enter(t)
			var got []string
			tc.reader.Skip = func(e *Error) { got = append(got, fmt.Sprintf("skip %s:%d", e.File, e.Line)) }
			docs, err := tc.reader.Read(filepath.Clean(tc.path))
			if err != nil {
				if strings.Contains(err.Error(), "hunter2") {
					t.Errorf("the error shows a value: %v", err)
				}
				got = append(got, fmt.Sprintf("error %s:%d", located("", err).File, located("", err).Line))
			}
			for _, doc := range docs {
				line := doc.String()
				if spec, _ := doc.Object.Object["spec"].(map[string]any); spec["size"] != nil {
					line += fmt.Sprint(" ", spec["size"])
				}
				got = append(got, line)
			}
			if diff := cmp.Diff(tc.want, got); diff != "" {
				t.Errorf("-want +got:\n%s", diff)
			}
		})
	}
}

func TestAKustomizationStaysInItsRepository(t *testing.T) {
	for _, entry := range []string{
		"resources: [../../out/s.yaml]", "resources: ['ROOT/out/s.yaml']", "resources: [link.yaml]", "bases: [../../out]",
		"patches: [{path: ../../out/s.yaml}]", "crds: [link.yaml]", "replacements: [{path: 'ROOT/out/s.yaml'}]",
		"transformers: [link.yaml]", "configMapGenerator: [{name: c, files: [../.git/config]}]",
	} {
		t.Run(entry, func(t *testing.T) {
			tree{
				"repo/.git/config": "", "repo/k/README": "", "out/s.yaml": shed, "out/kustomization.yaml": "resources: [s.yaml]",
			}.enter(t)
			text := strings.ReplaceAll(entry, "ROOT", absolute("."))
			if err := os.WriteFile("repo/k/kustomization.yaml", []byte(text), 0o600); err != nil {
				t.Fatal(err)
			}
			if err := os.Symlink("../../out/s.yaml", "repo/k/link.yaml"); err != nil {
				t.Fatal(err)
			}
			var faults string
			reader := Reader{Report: func(e *Error) { faults += e.Cause }}
			if _, err := reader.Read("repo"); err != nil ||
				!strings.Contains(faults, " is outside ") && !strings.Contains(faults, "Git's own") {
				t.Errorf("got %q, %v", faults, err)
			}
		})
	}
}

func TestLinksStayInTheRepository(t *testing.T) {
	for target, want := range map[string]string{
		"../shared/s.yaml": "", "../../out/s.yaml": "link.yaml:1: it links to a file that is outside ",
		"../.git/s.yaml": "one of Git's own files: list the link in .tenonignore and, if you need the file, name the link",
	} {
		t.Run(target, func(t *testing.T) {
			tree{"repo/.git/s.yaml": shed, "repo/a/README": "", "repo/shared/s.yaml": shed, "out/s.yaml": shed}.enter(t)
			if err := os.Symlink(target, "repo/a/link.yaml"); err != nil {
				t.Fatal(err)
			}
			docs, err := Lenient.Read("repo/a")
			if want == "" && len(docs) != 1 || want != "" && (err == nil || !strings.Contains(err.Error(), want)) {
				t.Errorf("got %v, %v", docs, err)
			}
			if docs, err := Lenient.Read("repo/a/link.yaml"); len(docs) != 1 {
				t.Errorf("a link that is named gives %v, %v", docs, err)
			}
		})
	}
}

func TestIsTemplate(t *testing.T) {
	for text, want := range map[string]bool{
		"a: {{ .b }}": true, `{{"a"}}`: true, `a: "{{ include "b" . }}"`: true, `a: "{{ join "," .b }}"`: true,
		"a: it's {{ .b }}'s": true, "a: '#' {{ .b }}": true, "# it's\n{% if a %}\n# it's": true,
		"# {{ a }}": false, "a: b # {{ c }}": false, `a: "\" {{ b }}"`: false, "- 'it''s {{'": false,
		`{"a":"{{ b }}"}`: false, "a: {b: {c: '{{'}}": false,
	} {
		if got := isTemplate([]byte(text)); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}

func TestSiblingExamples(t *testing.T) {
	tree{
		"a/apis/x.yaml": shedXRD, "a/apis/c.yaml": shedComposition("a"), "a/claims/s.yaml": shed,
		"b/x.yaml": shedXRD + "status: {}\n", "b/c.yaml": shedComposition("b"), "b/s.yaml": shed, "shared.yaml": second,
	}.enter(t)
	docs, err := Reader{}.Read(".")
	if err != nil {
		t.Fatal(err)
	}
	files := func(docs []Document) string {
		var names []string
		for _, doc := range docs {
			names = append(names, doc.File)
		}
		return strings.Join(names, " ")
	}
	var got []string
	for _, scope := range Scopes(docs) {
		got = append(got, files(scope.Own)+" among "+files(scope.All))
	}
	warnings := 0
	kept := ForOneCluster(docs, func(string) { warnings++ })
	got = append(got, fmt.Sprint(files(kept), " with warnings: ", warnings))
	want := []string{
		"a/apis/c.yaml a/apis/x.yaml a/claims/s.yaml among a/apis/c.yaml a/apis/x.yaml a/claims/s.yaml shared.yaml",
		"b/c.yaml b/s.yaml b/x.yaml shared.yaml among b/c.yaml b/s.yaml b/x.yaml shared.yaml",
		"b/c.yaml b/s.yaml b/x.yaml shared.yaml with warnings: 3",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("-want +got:\n%s", diff)
	}
}
