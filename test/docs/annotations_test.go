package docs

import (
	"io/fs"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/util/sets"
)

var (
	// sourceKey matches a key under tenon.dev, written whole or as TenonPrefix + "name".
	sourceKey = regexp.MustCompile(`"(catalog\.)?tenon\.dev/([a-z0-9-]+)"|TenonPrefix ?\+ ?"([a-z0-9-]+)"`)
	// documentedKey matches a key in the first column of a table. A final * stands for any suffix.
	documentedKey = regexp.MustCompile("(?m)(?:^\\| |`, )`((?:catalog\\.)?tenon\\.dev/[a-z0-9-]+)")
)

func TestAnnotationsPageListsTheKeysInTheSource(t *testing.T) {
	project := os.DirFS("../..")
	// The keys of a workload's pod template are put together at run time.
	inSource := sets.New("catalog.tenon.dev/binding-")
	collect := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() ||
			strings.HasSuffix(path, "_test.go") || strings.Contains(path, "testdata") {
			return err
		}
		text, err := fs.ReadFile(project, path)
		for _, m := range sourceKey.FindAllStringSubmatch(string(text), -1) {
			if name := m[2] + m[3]; name != "v1alpha1" {
				inSource.Insert(m[1] + "tenon.dev/" + name)
			}
		}
		return err
	}
	for _, dir := range []string{"apis", "cluster", "cmd", "internal"} {
		if err := fs.WalkDir(project, dir, collect); err != nil {
			t.Fatal(err)
		}
	}

	page, err := fs.ReadFile(project, "docs/reference/annotations.md")
	if err != nil {
		t.Fatal(err)
	}
	onPage := sets.New[string]()
	for _, m := range documentedKey.FindAllStringSubmatch(string(page), -1) {
		onPage.Insert(m[1])
	}
	if diff := cmp.Diff(sets.List(inSource), sets.List(onPage)); diff != "" {
		t.Errorf("docs/reference/annotations.md is out of date (-source +page):\n%s", diff)
	}
}
