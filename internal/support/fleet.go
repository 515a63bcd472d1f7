package support

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/url"
	"slices"
	"strconv"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/machine"
)

// agentLog is the name under which a machine's agent's log is kept.
const agentLog = "agent"

func machineLog(id, process string) string {
	return "machines/" + id + "/" + fileName(process) + ".log"
}

// fleet looks into each cluster and machine through the gateway. It returns which local
// machines' disks, by ID, belong in the bundle.
func (g *gatherer) fleet(ctx context.Context) func(id string) bool {
	var machines []v1.Machine
	err := g.noStore
	if err == nil {
		machines, err = typed[v1.Machine](g.c.Objects(ctx, v1.GroupVersion.WithKind("Machine"), g.Namespace))
		g.miss("the machines", err)
	}
	var ids []string
	for _, m := range machines {
		if len(g.Clusters) > 0 && !slices.Contains(g.Clusters, m.Spec.ClusterName) {
			continue
		}
		if ids = append(ids, machine.LocalID(&m)); g.noGateway == nil {
			g.start(func() { g.machine(ctx, &m) })
		}
	}
	for _, cluster := range g.clusters {
		if g.noGateway == nil {
			g.start(func() { g.cluster(ctx, &cluster) })
		}
	}
	if err != nil { // a disk says only which namespace it is of
		return func(id string) bool { return g.Namespace == "" || strings.HasPrefix(id, g.Namespace+"_") }
	}
	return func(id string) bool { return slices.Contains(ids, id) }
}

// machine asks no more of one that has let a request time out.
func (g *gatherer) machine(ctx context.Context, m *v1.Machine) {
	processes := map[string]string{agentLog: ""}
	for _, component := range m.Status.Components {
		if component.Name != agentLog {
			processes[component.Name] = component.Name
		}
	}
	var silent error
	for name, process := range processes {
		g.stream(machineLog(machine.LocalID(m), name), func() (io.ReadCloser, error) {
			if silent != nil {
				return nil, silent
			}
			log, err := g.c.Log(ctx, m, process, g.Lines, false)
			if errors.Is(err, context.DeadlineExceeded) {
				silent = errors.New("the machine did not answer within " + g.Timeout.String())
				return nil, silent
			}
			return log, err
		})
	}
}

// cluster takes the nodes, and what runs in Kubernetes' own namespace and in the
// agent's. Users' workloads are left alone, and so are pods' specs.
func (g *gatherer) cluster(ctx context.Context, cluster *v1.Cluster) {
	folder := "clusters/" + cluster.Namespace + "_" + cluster.Name + "/"
	if cluster.Status.ID == "" {
		g.miss(folder, errors.New("the cluster has no API yet"))
		return
	}
	list := func(path string) ([]unstructured.Unstructured, error) {
		var list unstructured.UnstructuredList
		text, err := readAll(g.inside(ctx, cluster, "/api/v1/"+path, nil))
		if err == nil {
			err = list.UnmarshalJSON(text)
		}
		return list.Items, err
	}
	// Any role may ask this, so an error means that the rest is not worth waiting for.
	version, err := readAll(g.inside(ctx, cluster, "/version", nil))
	if g.miss(folder, err); err != nil {
		return
	}
	g.text(folder+"version.json", string(version))
	nodes, err := list("nodes")
	g.miss(folder+"nodes.json", err)
	g.objects(folder+"nodes.json", nodes)

	namespaces := map[string]string{"kube-system": "kube-system"}
	if cluster.Spec.AsImported() != nil {
		namespaces[agentLog] = agentpod.Namespace(cluster.Status.ID)
	}
	for name, namespace := range namespaces {
		folder, path := folder+name+"/", "namespaces/"+url.PathEscape(namespace)
		events, err := list(path + "/events")
		g.miss(folder+"events.json", err)
		g.objects(folder+"events.json", events)
		pods, err := list(path + "/pods")
		g.miss(folder+"pods.json", err)
		g.objects(folder+"pods.json", pods, "spec.nodeName", "status")
		if name != agentLog {
			continue
		}
		query := url.Values{}
		if g.Lines >= 0 {
			query.Set("tailLines", strconv.Itoa(g.Lines))
		}
		for _, pod := range pods {
			g.stream(folder+fileName(pod.GetName())+".log", func() (io.ReadCloser, error) {
				return g.inside(ctx, cluster, "/api/v1/"+path+"/pods/"+fileName(pod.GetName())+"/log", query)
			})
		}
	}
}

// inside gives a refusal in the API's words, without the JSON around them.
func (g *gatherer) inside(ctx context.Context, cluster *v1.Cluster, path string, query url.Values) (io.ReadCloser, error) {
	body, err := g.c.Inside(ctx, cluster, path, query)
	var status metav1.Status
	if err != nil && json.Unmarshal([]byte(err.Error()), &status) == nil && status.Message != "" {
		err = errors.New(status.Message)
	}
	return body, err
}
