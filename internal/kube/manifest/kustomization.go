package manifest

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"sigs.k8s.io/kustomize/api/konfig"
)

// A kustomization is a kustomization file, with what it names. Kustomize has no switch for the network, so it is given
// only files that were vetted here, and a copy of the kustomization without remote entries and plugins.
type kustomization struct {
	path string
	// text is as written, and sanitised is the copy for kustomize.
	text, sanitised []byte

	// included says that another kustomization uses this one.
	component, included bool
	bases               []*kustomization
	sources             []Document

	// generates says that it makes objects of its own, and partial that something was left out of it.
	generates, partial bool
	faults             []*Error
}

// remote matches all that kustomize would download or clone.
var remote = regexp.MustCompile(`(?i)^(git::|[a-z][a-z0-9+.-]*://|https?:|[a-z][a-z0-9-]*@|github\.com[/:])`)

func isKustomizationName(path string) bool {
	return slices.Contains(konfig.RecognizedKustomizationFileNames(), filepath.Base(path))
}

// isKustomization tells kustomize's files from objects in a file of that name, such as Flux's Kustomizations.
func isKustomization(path string) bool {
	if !isKustomizationName(path) {
		return false
	}
	text, err := ReadText(path)
	apiVersion := apiVersionKey.FindSubmatch(text)
	return err == nil && (apiVersion == nil || bytes.HasPrefix(apiVersion[1], []byte("kustomize.config.k8s.io/")))
}

func (k *kustomization) dir() string { return filepath.Dir(k.path) }

// errorf places an error on the line that has an entry.
func (k *kustomization) errorf(entry, format string, args ...any) *Error {
	at := max(bytes.Index(k.text, []byte(entry)), 0)
	return &Error{File: k.path, Line: 1 + bytes.Count(k.text[:at], []byte("\n")), Cause: fmt.Sprintf(format, args...)}
}

func (k *kustomization) fault(entry, format string, args ...any) {
	k.faults = append(k.faults, k.errorf(entry, format, args...))
}

// withBases returns the kustomization and all that it includes, each once.
func (k *kustomization) withBases() []*kustomization {
	all := []*kustomization{k}
	for i := 0; i < len(all); i++ {
		for _, base := range all[i].bases {
			if !slices.Contains(all, base) {
				all = append(all, base)
			}
		}
	}
	return all
}

func (k *kustomization) allSources() (docs []Document) {
	for _, part := range k.withBases() {
		docs = append(docs, part.sources...)
	}
	return docs
}

// kustomizationKey keeps apart the links to one file, since its entries mean something else in each folder.
func kustomizationKey(path string) string {
	return filepath.Join(resolved(filepath.Dir(path)), filepath.Base(path))
}

func (k *kustomization) resolve(entry string) string {
	if filepath.IsAbs(entry) {
		return entry
	}
	// Kustomize follows the links to a folder before it goes up from there.
	path, followed := filepath.Join(k.dir(), entry), filepath.Join(resolved(k.dir()), entry)
	if resolved(path) != resolved(followed) {
		return followed
	}
	return path
}
