package cli

import (
	"io"
	"os"

	"github.com/pkg/errors"
	"github.com/spf13/cobra"

	"github.com/tenon-dev/tenon/internal/kube/manifest"
	"github.com/tenon-dev/tenon/internal/preview/kinds"
)

// maxSkipNotes is how many skipped files a command names.
const maxSkipNotes = 10

// AddExcludeFlag gives --exclude to a command that reads folders.
func AddExcludeFlag(cmd *cobra.Command) {
	cmd.Flags().StringArray("exclude", nil,
		"leave out of folders what matches `PATTERN`, as a line of "+manifest.IgnoreFile+" does; repeatable")
}

// fileReader reads a command's PATH arguments: files, folders and "-".
func fileReader(cmd *cobra.Command) manifest.Reader {
	exclude, _ := cmd.Flags().GetStringArray("exclude") // A command without the flag excludes nothing.
	skipped := 0
	return manifest.Reader{
		Stdin: cmd.InOrStdin(), Exclude: exclude,
		Warn: func(e *manifest.Error) { Stderr(cmd).Warn(e.Error()) },
		Skip: func(e *manifest.Error) {
			if skipped++; skipped <= maxSkipNotes {
				Stderr(cmd).Line("Note: %s", OneLine(e.Error()))
			} else if skipped == maxSkipNotes+1 {
				Stderr(cmd).Line("Note: more is skipped: tenon validate lists it, and --exclude leaves it out")
			}
		},
	}
}

// platformReader is fileReader for a command that needs only the platform's objects.
func platformReader(cmd *cobra.Command) manifest.Reader {
	reader := fileReader(cmd)
	reader.PlatformOnly = true
	return reader
}

// ReadToApply reads PATH arguments as the objects of one cluster. It also returns the notes on the skipped files that
// hold objects.
func ReadToApply(cmd *cobra.Command, paths []string) ([]manifest.Document, []*manifest.Error, error) {
	reader := fileReader(cmd)
	var skipped []*manifest.Error
	// What is missing from a plan must be seen, so no note is held back.
	reader.Applying, reader.Skip = true, func(e *manifest.Error) {
		Stderr(cmd).Line("Note: %s", OneLine(e.Error()))
		if manifest.HoldsObjects(e.File) {
			skipped = append(skipped, e)
		}
	}
	docs, err := reader.Read(paths...)
	return manifest.ForOneCluster(docs, Stderr(cmd).Warn), skipped, err
}

// readFiles reads a command's PATH arguments, and sorts their documents by kind.
func readFiles(cmd *cobra.Command, paths []string) (*kinds.Cluster, error) {
	docs, err := platformReader(cmd).Read(paths...)
	if err != nil {
		return nil, err
	}
	return kinds.New(docs)
}

// completeFiles is the ValidArgsFunction of a command that takes PATH arguments.
func completeFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return []string{"yaml", "yml", "json"}, cobra.ShellCompDirectiveFilterFileExt
}

// needPaths is the Args of a command that takes PATH arguments.
func needPaths(cmd *cobra.Command, args []string) error {
	if len(args) == 0 {
		return errors.Errorf("name a file, a folder or -, as in `%s .`", cmd.CommandPath())
	}
	return nil
}

// readBounded reads all of an input, unless it has more bytes than a limit of whole MiB.
func readBounded(in io.Reader, name string, limit int64) ([]byte, error) {
	raw, err := io.ReadAll(io.LimitReader(in, limit+1))
	if int64(len(raw)) > limit {
		return nil, errors.Errorf("%s is larger than %d MiB", name, limit>>20)
	}
	return raw, errors.Wrapf(err, "cannot read %s", name)
}

// readBoundedFile is readBounded for a path, which may be that of a pipe.
func readBoundedFile(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close() //nolint:errcheck // It was only read.
	return readBounded(file, path, limit)
}
