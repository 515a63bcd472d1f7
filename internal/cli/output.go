package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"
)

// outputFile adds -o, for a command that writes a file. Elsewhere -o picks a format, so a
// format's name is refused: the habit would leave a key in ./yaml. So is -, unless the
// command streams.
func outputFile(cmd *cobra.Command, streams bool, usage string) *string {
	f := &fileFlag{streams: streams}
	cmd.Flags().VarP(f, "output-file", "o", usage)
	return &f.path
}

type fileFlag struct {
	path    string
	streams bool
}

func (f *fileFlag) String() string { return f.path }
func (*fileFlag) Type() string     { return "string" }

func (f *fileFlag) Set(path string) error {
	switch {
	case path == "json" || path == "yaml":
		return fmt.Errorf("it names a file here, not a format; for a file of that name, write ./%s", path)
	case path == "-" && !f.streams:
		return errors.New("it names a file here; for one of that name, write ./-")
	}
	f.path = path
	return nil
}
