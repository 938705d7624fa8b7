package gotemplate

import (
	"path"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/tenon-dev/tenon/internal/pipeline/step"
)

// imageDir is where a project's build puts the templates in the function's image.
const imageDir = "/src"

// A File is one template of a function that a project embeds.
type File struct {
	// Name is what messages call it, and Path its place under the function's folder, with slashes.
	Name, Path string
	Text       string
}

// compileFiles joins the files under the input's folder into one template.
func (t *templating) compileFiles(files []File, at *field.Path, report *step.Report) {
	dir := imageDir
	if t.in.Source != "" {
		dir = path.Join("/", t.in.FileSystem.DirPath)
	}
	var parts, names []string
	for _, f := range files {
		if strings.HasPrefix(path.Join(imageDir, f.Path)+"/", dir+"/") {
			parts, names = append(parts, f.Text), append(names, f.Name)
		}
	}
	if len(parts) == 0 {
		report.Errorf(at.Child("fileSystem", "dirPath"), "%s holds no template: the function's are in %s", dir, imageDir)
		return
	}
	var mistake *templateError
	if t.inline, mistake = newProgram(parts, t.in); mistake != nil {
		report.Errorf(at, "%s: %v", mistake.file(names), mistake)
		return
	}
	t.inline.files = names
}
