package cli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"os"
	"runtime"
	"slices"
	"strings"

	"github.com/distribution/reference"
	"github.com/spf13/cobra"

	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/buildinfo"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/image"
	"stockman.dev/stockman/internal/image/publish"
)

var architectures = []string{"amd64", "arm64"}

// agentImage gives a name this version's tag, unless it has one.
func agentImage(name string) (string, error) {
	tagged := agentpod.Image(name, buildinfo.Version())
	if _, err := reference.ParseNormalizedNamed(tagged); err != nil || strings.Contains(tagged, "@") {
		return "", fmt.Errorf("%.200q cannot name an image; write it as registry.example.com/stockman/agent, in lower case and with no digest", name)
	}
	return tagged, nil
}

func (a *app) imagePush() *cobra.Command {
	cmd := &cobra.Command{
		Use: "push REPOSITORY", Short: "Build the cluster agent's image, and push it to a registry", Args: arguments(1, 1),
		Long: `Build the image of imported clusters' agent from the stockman-agent beside this
program, for each architecture that is there, and push it. Its tag is Stockman's
version, unless one is given. It signs in as "docker login" has set up.`,
		Example: "  stockman image push registry.example.com/stockman/agent",
	}
	plainHTTP := cmd.Flags().Bool("plain-http", false, "speak HTTP, to a registry that has no TLS")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if args[0] == "" {
			return errors.New("name a repository, such as registry.example.com/stockman/agent")
		}
		name, err := agentImage(args[0])
		if err != nil {
			return err
		}
		var programs, built []string
		for _, arch := range architectures {
			if path, err := home.ProgramFor(arch, "stockman-agent"); err == nil {
				programs, built = append(programs, path), append(built, arch)
			} else if arch == runtime.GOARCH {
				return err
			}
		}
		sum, err := publish.Push(cmd.Context(), name, programs, *plainHTTP)
		if err != nil {
			return fmt.Errorf("cannot push %s: %w\nCheck the registry's name, and \"docker login\"", name, err)
		}
		fmt.Fprintf(a.out, "Pushed %s (%s), for %s.\nUse it with: stockman import NAME --image %s\n", name, sum, strings.Join(built, " and "), args[0])
		return nil
	}
	return cmd
}

func (a *app) imageSave() *cobra.Command {
	cmd := &cobra.Command{
		Use: "save -o FILE", Short: "Build the cluster agent's image, and write it to a file", Args: arguments(0, 0),
		Long: `Build the image of imported clusters' agent from the stockman-agent beside this
program, and write it as "docker save" would, for loading onto nodes that have no
registry.`,
		Example: "  stockman image save -o agent.tar\n  stockman image save -o - | ssh node-1 sudo ctr -n k8s.io images import -",
	}
	name := cmd.Flags().String("name", agentpod.DefaultImage, "the image's name; with no tag, that is Stockman's version")
	arch := cmd.Flags().String("arch", runtime.GOARCH, "the nodes' architecture: amd64 or arm64")
	path := outputFile(cmd, true, "the `file` to write; - is standard output")
	required(cmd, "output-file")
	cmd.RunE = func(*cobra.Command, []string) error {
		tagged, err := agentImage(*name)
		if err != nil {
			return err
		} else if !slices.Contains(architectures, *arch) {
			return errors.New("--arch: give amd64 or arm64")
		}
		program, err := home.ProgramFor(*arch, "stockman-agent")
		if err != nil {
			return err
		}
		write := func(to io.Writer) error {
			buffered := bufio.NewWriter(to)
			return errors.Join(image.Write(buffered, image.Image{Name: tagged, Program: program}), buffered.Flush())
		}
		if *path == "-" {
			if _, ok := terminal(a.out); ok {
				return errors.New("an archive is not for a terminal: name a file, or pipe it")
			}
			return write(a.out)
		}
		file, err := os.Create(*path)
		if err != nil {
			return err
		}
		if err := errors.Join(write(file), file.Close()); err != nil {
			return fmt.Errorf("%s is not whole: %w", *path, err)
		}
		fmt.Fprintf(a.out, "Saved %s, for %s, in %s.\n", tagged, *arch, *path)
		return nil
	}
	return cmd
}
