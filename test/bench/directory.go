package main

import (
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/cel-go/cel"
	"github.com/google/cel-go/common/types"
	"github.com/pkg/errors"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/test/bench/workload"
)

const (
	claimFile = "claim.yaml"
	doneFile  = "done.cel"
)

// readWorkload reads a directory. Its claim.yaml is the object to copy, and its
// other manifests are applied first. If there is a done.cel, it is a CEL
// expression over self that says when a copy is finished.
func readWorkload(dir string) (workload.Workload, error) {
	w := workload.Workload{Done: workload.Done}
	docs, err := manifest.Reader{}.Read(dir)
	if err != nil {
		return w, err
	}
	var claims []*unstructured.Unstructured
	for _, doc := range docs {
		if filepath.Base(doc.File) == claimFile {
			claims = append(claims, doc.Object)
		} else {
			w.Definitions = append(w.Definitions, doc.Object)
		}
	}
	if len(claims) != 1 {
		return w, errors.Errorf("%s must hold one object, the one to create copies of", filepath.Join(dir, claimFile))
	}
	w.Template = claims[0]

	path := filepath.Join(dir, doneFile)
	expression, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return w, nil
	}
	if err == nil {
		w.Done, err = compileDone(string(expression))
	}
	return w, errors.Wrap(err, path)
}

func compileDone(expression string) (func(*unstructured.Unstructured) bool, error) {
	env, err := cel.NewEnv(cel.Variable("self", cel.DynType))
	if err != nil {
		return nil, err
	}
	ast, issues := env.Compile(expression)
	if issues.Err() != nil {
		return nil, issues.Err()
	}
	program, err := env.Program(ast)
	if err != nil {
		return nil, err
	}
	return func(o *unstructured.Unstructured) bool {
		// A field that is not there yet is an error, and means not yet.
		value, _, err := program.Eval(document{"self": o.Object})
		return err == nil && value == types.True
	}, nil
}
