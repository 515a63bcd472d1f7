package cli

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

func everyCommand(cmd *cobra.Command) []*cobra.Command {
	all := []*cobra.Command{cmd}
	for _, sub := range cmd.Commands() {
		all = append(all, everyCommand(sub)...)
	}
	return all
}

var dashed = regexp.MustCompile(`^[a-z][a-z0-9]*(-[a-z]+)*$`)

// shorthands are kubectl's, and -y, with the flags that each may stand for.
var shorthands = map[string][]string{
	"n": {"namespace"}, "A": {"all-namespaces"}, "l": {"selector"}, "y": {"yes"},
	"f": {"file", "follow"}, "o": {"output", "output-file"},
}

// namedForContent are the flags that take a file, and are named for what it holds.
var namedForContent = []string{"config", "recovery-key", "store-kubeconfig", "target-kubeconfig"}

func TestCommandsFollowTheConventions(t *testing.T) {
	for _, cmd := range everyCommand(new(app).root()) {
		if !dashed.MatchString(cmd.Name()) {
			t.Errorf("%s is not in lower case with dashes", cmd.CommandPath())
		}
		if short := cmd.Short; short == "" || short[:1] != strings.ToUpper(short[:1]) || strings.HasSuffix(short, ".") {
			t.Errorf("%s needs a summary with a capital and no full stop, and has %q", cmd.CommandPath(), short)
		}
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			want := func(holds bool, what string) {
				if !holds {
					t.Errorf("%s --%s %s", cmd.CommandPath(), flag.Name, what)
				}
			}
			want(dashed.MatchString(flag.Name), "is not in lower case with dashes")
			want(flag.Usage != "" && flag.Usage[:1] == strings.ToLower(flag.Usage[:1]) && !strings.HasSuffix(flag.Usage, "."), "needs help with no capital and no full stop")
			want(!slices.Contains([]string{"all", "version"}, flag.Name), "does not say of what")
			for letter, names := range shorthands {
				want(flag.Shorthand == letter || !slices.Contains(names, flag.Name), "lacks its shorthand")
			}
			want(flag.Shorthand == "" || slices.Contains(shorthands[flag.Shorthand], flag.Name), "has a shorthand that means something else")

			if flag.Name == "output-file" {
				want(flag.Value.Set("yaml") != nil && flag.Value.Set("./yaml") == nil, "takes a format's name for a file's")
			}

			takes, _ := pflag.UnquoteUsage(flag)
			want((takes == "file") == strings.HasSuffix(flag.Name, "file") || slices.Contains(namedForContent, flag.Name), "must end in -file if its help says that it takes a `file`, and only then")
			want((takes == "duration") == (flag.Name == "lifetime" || flag.Name == "soak" || strings.HasSuffix(flag.Name, "timeout")), "must be --lifetime or --soak, or end in timeout, if it takes a duration, and only then")
		})
	}
}
