// Command genreference writes the references of the command line and of each native kind
// into the folder that it is given.
package main

import (
	"fmt"
	"log"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"stockman.dev/stockman/api/crds"
	"stockman.dev/stockman/internal/cli"
)

//go:generate go run . ../../docs/reference

const generated = "<!-- Written by \"make generate\". Do not edit. -->\n\n"

func main() {
	if len(os.Args) != 2 {
		log.Fatal("usage: genreference FOLDER")
	}
	definitions, err := crds.All()
	if err != nil {
		log.Fatal(err)
	}
	pages := map[string]string{"commands.md": commands(cli.Commands()), "api.md": kinds(definitions)}
	for _, crd := range definitions {
		pages[pageOf(crd)] = fields(crd)
	}
	for name, page := range pages {
		if err := os.WriteFile(filepath.Join(os.Args[1], name), []byte(generated+page), 0o644); err != nil {
			log.Fatal(err)
		}
	}
}

func commands(root *cobra.Command) string {
	var page strings.Builder
	fmt.Fprintf(&page, "# Commands\n\n%s\n\nEvery command takes:\n\n```\n%s```\n", root.Long, root.PersistentFlags().FlagUsages())
	var describe func(*cobra.Command)
	describe = func(cmd *cobra.Command) {
		if cmd.Hidden {
			return
		} else if cmd.Runnable() && (!cmd.HasSubCommands() || cmd.HasAvailableLocalFlags()) {
			fmt.Fprintf(&page, "\n### %s\n\n%s.\n\n```\n%s\n", strings.TrimPrefix(cmd.CommandPath(), "stockman "), cmd.Short, cmd.UseLine())
			for _, part := range []string{cmd.Long, cmd.LocalFlags().FlagUsagesWrapped(110), cmd.Example} {
				if part != "" {
					fmt.Fprintf(&page, "\n%s\n", strings.TrimRight(part, "\n"))
				}
			}
			page.WriteString("```\n")
		}
		for _, sub := range cmd.Commands() {
			describe(sub)
		}
	}
	for _, group := range append(root.Groups(), &cobra.Group{Title: "Others"}) {
		fmt.Fprintf(&page, "\n## %s\n", strings.TrimSuffix(group.Title, ":"))
		for _, cmd := range root.Commands() {
			if cmd.GroupID == group.ID {
				describe(cmd)
			}
		}
	}
	return page.String()
}
