//go:build linux

package modelled

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"github.com/go-logr/logr"
	"github.com/opencontainers/go-digest"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kuberuntime "k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	kube "sigs.k8s.io/controller-runtime/pkg/client"
	ctrllog "sigs.k8s.io/controller-runtime/pkg/log"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/client"
	"stockman.dev/stockman/internal/gateway/enrol"
	"stockman.dev/stockman/internal/home"
	"stockman.dev/stockman/internal/kubeversion"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/release"
)

// Server does what a server's administrator must before modelled agents can join.
type Server struct {
	// Store reads and writes Stockman's own kinds, as that administrator.
	Store kube.Client
	dir   home.Dir
}

// Open connects to the running server of a state folder.
func Open(dir home.Dir) (*Server, error) {
	config, err := clientcmd.BuildConfigFromFlags("", dir.Kubeconfig())
	if err != nil {
		return nil, err
	}
	ctrllog.SetLogger(logr.Discard()) // with none, it prints a stack to say so
	config.QPS, config.WarningHandler = -1, rest.NoWarnings{}
	scheme := kuberuntime.NewScheme()
	if err := errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	store, err := kube.New(config, kube.Options{Scheme: scheme})
	return &Server{store, dir}, err
}

// AddRelease adds a version whose programs are each a line of text, as "stockman release add"
// would from a file. Only a modelled machine can run them.
func (s *Server) AddRelease(ctx context.Context, version string) error {
	scratch, err := os.MkdirTemp("", "release-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	blobs, r := blob.Dir(scratch), &v1.Release{ObjectMeta: metav1.ObjectMeta{Name: version}}
	for _, name := range kubeversion.Programs {
		text := fmt.Sprintln("a model of", name, version)
		sum := digest.FromString(text).String()
		if err := blobs.Put(sum, strings.NewReader(text)); err != nil {
			return err
		}
		r.Spec.Programs = append(r.Spec.Programs, v1.Program{Name: name, Arch: runtime.GOARCH, Digest: v1.Digest(sum)})
	}
	file, err := os.Create(filepath.Join(scratch, "release"))
	if err != nil {
		return err
	}
	if err := errors.Join(release.WriteArchive(file, r, blobs), file.Close()); err != nil {
		return err
	}
	user, err := client.Open(ctx, s.dir)
	if err == nil {
		_, err = user.AddReleaseFile(ctx, file.Name())
	}
	return err
}

// Options suit a fleet of this server's, for the releases that it now holds.
func (s *Server) Options(ctx context.Context) (Options, error) {
	settings, err := s.dir.Settings()
	if err != nil {
		return Options{}, err
	}
	options := Options{Server: settings.URL(), CA: settings.CA, Versions: map[string]string{}}
	var releases v1.ReleaseList
	err = s.Store.List(ctx, &releases)
	for _, r := range releases.Items {
		for _, p := range r.Spec.Programs {
			if p.Name == protocol.Kubelet || p.Name == protocol.APIServer {
				options.Versions[string(p.Digest)] = r.Name
			}
		}
	}
	return options, err
}

// Declare makes a Machine for each host of a cluster, as its manifest would. Its etcd members
// then start together. Without that, the first host to join founds etcd, and the rest are added.
func (s *Server) Declare(ctx context.Context, cluster client.Key, hosts []Host) error {
	for _, host := range hosts {
		if err := s.Store.Create(ctx, &v1.Machine{
			ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: cluster.Name + "-" + host.Node},
			Spec:       v1.MachineSpec{ClusterName: cluster.Name, NodeName: host.Node, Roles: host.Roles, Join: &v1.JoinSource{}},
		}); err != nil {
			return err
		}
	}
	return nil
}

// Invite makes one JoinToken for all the hosts of a cluster.
func (s *Server) Invite(ctx context.Context, cluster client.Key, hosts []Host) (Invitation, error) {
	token := &v1.JoinToken{
		ObjectMeta: metav1.ObjectMeta{Namespace: cluster.Namespace, Name: "modelled-" + protocol.Hash([]any{cluster.Name, hosts})},
		Spec: v1.JoinTokenSpec{
			ClusterName: cluster.Name, Roles: v1.Roles{v1.RoleEtcd, v1.RoleControlPlane, v1.RoleWorker},
			Uses: int32(len(hosts)), ExpirationTime: metav1.NewTime(time.Now().Add(24 * time.Hour)),
		},
	}
	invitation := Invitation{Namespace: cluster.Namespace, Cluster: cluster.Name, Token: enrol.Seal(token), Hosts: hosts}
	return invitation, s.Store.Create(ctx, token)
}
