// Package program runs the program of a provider or a function as a local process, with no container.
package program

import (
	"maps"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"github.com/pkg/errors"
)

// Flag is the name of the flag whose value is Overrides.
const Flag = "package-program"

// A Program is a file that this machine can run, with what its image says about running it.
type Program struct {
	// Path is absolute.
	Path string `json:"-"`
	// Args is the rest of the image's entrypoint. They come before all other arguments.
	Args []string `json:"args,omitempty"`
	// DefaultArgs is the image's cmd. They are used if Options has no Args.
	DefaultArgs []string `json:"defaultArgs,omitempty"`
	// Env holds NAME=VALUE.
	Env []string `json:"env,omitempty"`
}

// local returns the program in a file.
func local(path string) (*Program, error) {
	absolute, err := filepath.Abs(path)
	if err == nil {
		_, err = exec.LookPath(absolute)
	}
	for errors.Unwrap(err) != nil {
		err = errors.Unwrap(err) // The wrappers only repeat the path.
	}
	if err != nil {
		return nil, errors.Wrapf(err, "cannot run %s", path)
	}
	return &Program{Path: absolute}, nil
}

// Overrides has, by the name of a Provider or a Function, the local program to run in place of its image's.
// It is the value of a repeatable flag.
type Overrides map[string]*Program

// Set adds NAME=PATH.
func (o *Overrides) Set(value string) error {
	name, path, _ := strings.Cut(value, "=")
	if name == "" || path == "" {
		return errors.New("write NAME=PATH, with the name of a Provider or a Function")
	}
	if (*o)[name] != nil {
		return errors.Errorf("%s has a program already", name)
	}
	p, err := local(path)
	if err != nil {
		return err
	}
	if *o == nil {
		*o = Overrides{}
	}
	(*o)[name] = p
	return nil
}

// String returns the names.
func (o *Overrides) String() string { return strings.Join(slices.Sorted(maps.Keys(*o)), ",") }

// Type is how the flag's value is written.
func (o *Overrides) Type() string { return "NAME=PATH" }

// An UnsupportedError says why an image's program cannot run on this machine. Trying again does not help.
type UnsupportedError struct{ Reason string }

func (e *UnsupportedError) Error() string {
	return e.Reason + ": build the program for this machine, and name it with --" + Flag + " NAME=PATH"
}
