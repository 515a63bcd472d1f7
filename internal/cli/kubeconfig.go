package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/pki"
)

const (
	directLife = 8 * time.Hour
	// firstLife is that of the kubeconfig that "up" leaves for the administrator.
	firstLife = 30 * 24 * time.Hour
)

// way is how a kubeconfig reaches its API, and as whom.
type way struct {
	direct bool
	life   time.Duration
	// token, if set, replaces the caller's own credential.
	token string
}

func directFlag(cmd *cobra.Command) *bool {
	return cmd.Flags().Bool("direct", false, "go straight to the cluster's API, with a short-lived certificate")
}

// configFor returns a kubeconfig for the named cluster or, with no name, for
// Stockman's own API.
func (a *app) configFor(ctx context.Context, c *client.Client, names []string, w way) (config client.Kubeconfig, err error) {
	var cluster *v1.Cluster
	if len(names) > 0 {
		if cluster, err = c.Cluster(ctx, a.key(names[0])); apierrors.IsForbidden(err) {
			return config, fmt.Errorf("you have no role in a cluster %s of namespace %s; check -n, or ask for one with: stockman access grant", names[0], a.namespace)
		} else if err != nil {
			return config, err
		}
	}
	switch {
	case cluster == nil && w.direct:
		err = errors.New("--direct is for a cluster; give its name")
	case w.direct:
		config, err = c.DirectKubeconfig(ctx, cluster, w.life)
	case cluster == nil && w.token == "":
		config, err = c.OwnKubeconfig()
	default:
		config, err = c.GatewayKubeconfig(cluster, w.token)
	}
	return config, err
}

// firstKubeconfig is the one that "up" writes. If Stockman made the cluster, it
// works while the server is down.
func firstKubeconfig(ctx context.Context, c *client.Client, key client.Key) ([]byte, error) {
	cluster, err := c.Cluster(ctx, key)
	if err != nil {
		return nil, err
	}
	config, err := c.GatewayKubeconfig(cluster, "")
	if cluster.Spec.SelfManaged != nil {
		config, err = c.DirectKubeconfig(ctx, cluster, firstLife)
	}
	if err != nil {
		return nil, err
	}
	return config.Text()
}

// noteEndpoint says so if a cluster's kubeconfigs depend on one of several machines.
func (a *app) noteEndpoint(ctx context.Context, c *client.Client, key client.Key) error {
	view, err := c.View(ctx, key)
	if apierrors.IsForbidden(err) { // to use a cluster is not to see its machines
		return nil
	} else if err != nil || view.Cluster == nil || view.Cluster.Status.EndpointMachineName == "" {
		return err
	}
	if only := view.Cluster.Status.EndpointMachineName; slices.ContainsFunc(view.Machines, func(m v1.Machine) bool {
		return m.Name != only && m.Spec.Roles.Has(v1.RoleControlPlane)
	}) {
		fmt.Fprintf(a.err, "Note: the kubeconfig points at machine %s alone. For an address that outlasts it, set api.virtualIP or api.endpoint.\n", only)
	}
	return nil
}

func (a *app) kubeconfig() *cobra.Command {
	cmd := &cobra.Command{
		Use: "kubeconfig [NAME]", Short: "Print a kubeconfig for a cluster, or for Stockman's own API",
		Args: arguments(0, 1), ValidArgsFunction: a.completeNames("clusters"),
		Long: `Print a kubeconfig for a cluster or, with no name, for Stockman's own API. It has
your own rights.

A cluster's goes through the gateway, with your sign-in. With --direct it goes
straight to the cluster, and works while the server is down, until it expires.`,
		Example: `  stockman kubeconfig demo > demo.yaml
  stockman kubeconfig demo --merge
  stockman kubeconfig demo --direct --lifetime 1h -o demo.yaml
  stockman kubeconfig demo --token-file ci.token
  sudo stockman kubeconfig`,
	}
	direct, flags := directFlag(cmd), cmd.Flags()
	life := flags.Duration("lifetime", directLife, "how long a --direct credential lasts")
	path := outputFile(cmd, false, "write to this `file`, which only you can read, even under sudo")
	merge := flags.Bool("merge", false, "add it to your kubeconfig, or to that of --output-file, and change no other entry")
	tokenFile := flags.String("token-file", "", "use the token in this `file` in place of your own credential; - is standard input")
	cmd.MarkFlagsMutuallyExclusive("direct", "token-file")
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) (err error) {
		w := way{direct: *direct, life: *life}
		if flags.Changed("lifetime") && !w.direct {
			return errors.New("--lifetime needs --direct; through the gateway, a kubeconfig lasts as long as your sign-in")
		} else if flags.Changed("token-file") { // an empty one must not give the caller's own
			if w.token, err = a.readToken(*tokenFile); err != nil {
				return err
			}
		}
		config, err := a.configFor(ctx, c, args, w)
		if err != nil {
			return err
		}
		switch cert, err := pki.ParseCert(config.User.ClientCertificateData); {
		case err == nil && w.direct:
			fmt.Fprintf(a.err, "It works until %s.\n", cert.NotAfter.Local().Format(time.DateTime+" MST"))
			if err := a.noteEndpoint(ctx, c, a.key(args[0])); err != nil {
				return err
			}
		case err == nil && len(args) > 0:
			fmt.Fprintln(a.err, "Note: it holds the key of this server's administrator, which opens every cluster. For one to hand on, use --direct or --token-file.")
		}
		if !*merge {
			return a.writeKubeconfig(config, *path)
		}
		if len(args) > 0 && a.namespace != "default" {
			config.Name += "." + a.namespace
		}
		if w.direct {
			config.Name += "-direct"
		}
		return a.mergeKubeconfig(config, *path)
	})
	return cmd
}

func (a *app) writeKubeconfig(config client.Kubeconfig, path string) error {
	text, err := config.Text()
	if err != nil {
		return err
	} else if path == "" {
		_, err = a.out.Write(text)
		return err
	}
	user, err := findCaller()
	if err != nil {
		return err
	}
	if err := config.MayReplace(path); err != nil {
		return err
	}
	return user.write(path, text)
}

func (a *app) mergeKubeconfig(config client.Kubeconfig, path string) error {
	user, err := findCaller()
	if err != nil {
		return err
	}
	files := slices.DeleteFunc(filepath.SplitList(os.Getenv("KUBECONFIG")), func(file string) bool { return file == "" })
	if path != "" {
		files = []string{path}
	} else if len(files) == 0 {
		files = []string{filepath.Join(user.home, ".kube", "config")}
	}
	name, err := config.Merge(files, user.write)
	if err == nil {
		fmt.Fprintf(a.out, "Context %s is in %s. To make it the current one:\n  kubectl config use-context %[1]s\n", name, files[0])
	}
	return err
}

func (a *app) kubectl() *cobra.Command {
	cmd := &cobra.Command{
		Use: "kubectl [NAME] -- ARGUMENT...", Short: "Run the built-in kubectl on a cluster, or on Stockman's own API",
		ValidArgsFunction: a.completeNames("clusters"),
		Example:           "  sudo stockman kubectl demo -- get pods -A\n  sudo stockman kubectl demo --direct -- get nodes\n  sudo stockman kubectl -- explain cluster.spec",
		Args: func(cmd *cobra.Command, _ []string) error {
			if at := cmd.ArgsLenAtDash(); at < 0 || at > 1 {
				return errors.New("kubectl's own arguments go after --, as in: stockman kubectl demo -- get nodes")
			}
			return nil
		},
	}
	direct := directFlag(cmd)
	cmd.RunE = a.connected(func(ctx context.Context, c *client.Client, args []string) error {
		argv, err := findKubectl()
		if err != nil {
			return err
		}
		config, err := a.configFor(ctx, c, args[:cmd.ArgsLenAtDash()], way{direct: *direct, life: directLife})
		if err != nil {
			return err
		}
		text, err := config.Text()
		if err != nil {
			return err
		}
		file, err := os.CreateTemp("", "stockman-kubeconfig-")
		if err != nil {
			return err
		}
		defer os.Remove(file.Name())
		if _, err := file.Write(text); errors.Join(err, file.Close()) != nil {
			return errors.New("cannot write a kubeconfig in " + os.TempDir())
		}
		kubectl := exec.CommandContext(ctx, argv[0], append(argv[1:], args[cmd.ArgsLenAtDash():]...)...)
		kubectl.Env = append(os.Environ(), "KUBECONFIG="+file.Name())
		if !c.Remote() { // its cache goes with the server's state, not into a sudo caller's home as root
			kubectl.Env = append(kubectl.Env, "KUBECACHEDIR="+a.dir.KubectlCache())
		}
		kubectl.Cancel = func() error { return kubectl.Process.Signal(os.Interrupt) }
		return a.hand(kubectl)
	})
	return cmd
}

// findKubectl returns the command of the built-in one or, on a host that has only
// the command line, of the user's own.
func findKubectl() ([]string, error) {
	if program, err := home.Program("stockman-kube"); err == nil {
		return []string{program, "kubectl"}, nil
	} else if program, err := exec.LookPath("kubectl"); err == nil {
		return []string{program}, nil
	}
	return nil, errors.New("there is no stockman-kube beside this program, and no kubectl on the PATH; install either")
}
