package object

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

func TestEveryKeyInTheSourceIsKnown(t *testing.T) {
	key := regexp.MustCompile(`(?:"tenon\.dev/|TenonPrefix \+ ")([a-zA-Z0-9-]+)"`)
	found := 0
	visit := func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(path, "_test.go") ||
			strings.Contains(path, "testdata") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, match := range key.FindAllStringSubmatch(string(text), -1) {
			if found++; match[1] != "v1alpha1" && !isKnownKey(match[1]) {
				t.Errorf("%s has the key %s%s: add it to settings or engineKeys", path, TenonPrefix, match[1])
			}
		}
		return err
	}
	for _, dir := range []string{"apis", "cluster", "internal"} {
		if err := filepath.WalkDir(filepath.Join("..", "..", "..", dir), visit); err != nil {
			t.Fatal(err)
		}
	}
	if known := len(settings) + len(engineKeys); found < known {
		t.Errorf("the source has %d mentions of keys, fewer than the %d known keys", found, known)
	}
}

func TestMisspeltKeysGetTheRightSuggestion(t *testing.T) {
	for key, want := range map[string]string{
		"tenon.dev/deletionPolicy":         AnnotationDeletionPolicy,
		"tenon.dev/Deletion_Policy":        AnnotationDeletionPolicy,
		"tenon.dev/former-names":           AnnotationFormerName,
		"tennon.dev/adopt":                 AnnotationAdopt,
		"Tenon.dev/adopt":                  AnnotationAdopt,
		"tenon.dev/allowCompositionChange": "tenon.dev/allow-composition-change",
		"tenon.dev/":                       "a prefix of your own",
		"tenon.dev/binding-1":              "",
		"catalog.tenon.dev/record":         "",
		"example.org/deletion-policy":      "",
		"tenno.dev/adopt":                  AnnotationAdopt,
		"tekton.dev/description":           "",
		"tenant.dev/timeout":               "",
		"neon.dev/endpoint":                "",
		"adopt":                            "",
	} {
		if got := KeyMistake(InAnnotations, key); !strings.Contains(got, want) || want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", key, got, want)
		}
	}
}
