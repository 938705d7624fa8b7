package manifest

import (
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-git/go-git/v5/plumbing/format/gitignore"
	"github.com/pkg/errors"
)

// IgnoreFile is the name of the files that say, as a .gitignore does, what to leave out of a folder.
const IgnoreFile = ".tenonignore"

var extensions = []string{".yaml", ".yml", ".json"}

// listFiles returns the files under a folder that may hold objects, in lexical order.
func listFiles(root string, exclude []string) ([]string, error) {
	patterns, err := patternsAbove(root)
	if err != nil {
		return nil, err
	}
	excluded := slices.Concat(patternsFor(root, ".", exclude), patternsFor(root, root, exclude))
	var files []string
	// The separator makes the walk enter a root that is a symbolic link.
	start := root + string(filepath.Separator)
	err = filepath.WalkDir(start, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		leftOut := path != start && (strings.HasPrefix(entry.Name(), ".") ||
			gitignore.NewMatcher(slices.Concat(patterns, excluded)).Match(segments(path), entry.IsDir()))
		switch {
		case leftOut && entry.IsDir():
			return filepath.SkipDir
		case entry.IsDir():
			lines, err := readIgnoreFile(path)
			patterns = append(patterns, patternsFor(root, path, lines)...)
			return err
		case !leftOut && (slices.Contains(extensions, strings.ToLower(filepath.Ext(path))) || isKustomizationName(path)):
			files = append(files, path)
		}
		return nil
	})
	if err == nil && len(files) == 0 {
		return nil, errors.Errorf("folder %s has no .yaml, .yml or .json files, apart from hidden and excluded ones",
			filepath.Clean(root))
	}
	return files, err
}

// patternsAbove returns the patterns of the folders above root, up to the top of its Git repository.
func patternsAbove(root string) (patterns []gitignore.Pattern, _ error) {
	for dir := absolute(root); !exists(filepath.Join(dir, ".git")) && dir != filepath.Dir(dir); {
		dir = filepath.Dir(dir)
		lines, err := readIgnoreFile(dir)
		if err != nil {
			return nil, err
		}
		patterns = append(patternsFor(root, dir, lines), patterns...)
	}
	return patterns, nil
}

func readIgnoreFile(dir string) ([]string, error) {
	path := filepath.Join(dir, IgnoreFile)
	if !exists(path) {
		return nil, nil
	}
	text, err := ReadText(path)
	return strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "\n"), err
}

// patternsFor parses lines that are relative to dir. It drops those that match root, which the user asked for by name.
func patternsFor(root, dir string, lines []string) (patterns []gitignore.Pattern) {
	for _, line := range lines {
		if strings.TrimSpace(line) == "" || strings.HasPrefix(line, "#") {
			continue
		}
		if rest, ok := strings.CutPrefix(line, "./"); ok {
			line = "/" + rest
		}
		if p := gitignore.ParsePattern(line, segments(dir)); p.Match(segments(root), true) != gitignore.Exclude {
			patterns = append(patterns, p)
		}
	}
	return patterns
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

func segments(path string) []string {
	return strings.FieldsFunc(absolute(path), func(r rune) bool { return r == filepath.Separator })
}
