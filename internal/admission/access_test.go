package admission

import (
	"context"
	"net/http"
	"strings"
	"testing"

	authorizationv1 "k8s.io/api/authorization/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"stockman.dev/stockman/internal/buildinfo"
)

// Create answers a SubjectAccessReview.
func (s store) Create(_ context.Context, o client.Object, _ ...client.CreateOption) error {
	review := o.(*authorizationv1.SubjectAccessReview)
	a := review.Spec.ResourceAttributes
	review.Status.Allowed = s.denied != a.Verb+" "+a.Resource+"/"+a.Name
	return nil
}

func TestAReferenceNeedsItsRight(t *testing.T) {
	const (
		key, jump, agent, local, template = "get secrets/key", "get secrets/jump", "use sshagents/", "use localmachines/", "get machinetemplates/t"

		host    = "user: ops, keySecretRef: {name: key}, address: 192.0.2.1"
		bastion = host + ", bastion: {address: 192.0.2.9, keySecretRef: {name: jump}}"
		hosts   = "ssh: {keySecretRef: {name: key}, hosts: [{address: 192.0.2.1}, {address: 192.0.2.2}]}"
	)
	machine := func(source string) string {
		return manifest("Machine", "m", "clusterName: c, roles: [worker], "+source)
	}
	ssh := func(fields string) string { return machine("ssh: {" + fields + "}") }
	pool := func(source string) string {
		return manifest("Cluster", "c", "selfManaged: {pools: [{name: p, roles: [etcd, control-plane, worker], "+source+"}]}")
	}
	held := []string{buildinfo.Kubernetes}
	edit := func(text, from, to string) string { return strings.Replace(text, from, to, 1) }
	for _, c := range []struct {
		name, old, obj, right string
		// field is where the refusal points, or empty if the right is not needed.
		field string
	}{
		{"a key", "", ssh(host), key, "spec.ssh.keySecretRef"},
		{"a bastion's key", "", ssh(bastion), jump, "spec.ssh.bastion.keySecretRef"},
		{"the agent", "", ssh("useAgent: true, address: 192.0.2.1"), agent, "spec.ssh.useAgent"},
		{"the agent at a bastion", "", ssh(host + ", bastion: {address: 192.0.2.9, useAgent: true}"), agent, "spec.ssh.bastion.useAgent"},
		{"a local machine", "", machine("local: {}"), local, "spec.local"},
		{"a pool's key", "", pool(hosts), key, "pools[0].ssh.keySecretRef"},
		{"a local pool", "", pool("local: {}"), local, "pools[0].local"},
		{"a template", "", pool("template: {name: t}"), template, "pools[0].template"},
		{"a template's key", "", manifest("MachineTemplate", "t", hosts), key, "spec.ssh.keySecretRef"},
		{"a local template", "", manifest("MachineTemplate", "t", "local: {}"), local, "spec.local"},

		{"another key", ssh(edit(host, "name: key", "name: mine")), ssh(host), key, "keySecretRef"},
		{"another address", ssh(host), ssh(edit(host, "2.1", "2.7")), key, "keySecretRef"},
		{"another port", ssh(host), ssh(host + ", port: 2222"), key, "keySecretRef"},
		{"another user", ssh(host), ssh(edit(host, "ops", "root")), key, "keySecretRef"},
		{"a host key unpinned", ssh(host + ", hostKey: 'SHA256:" + strings.Repeat("A", 43) + "'"), ssh(host), key, "keySecretRef"},
		{"a bastion put in the way", ssh(host), ssh(bastion), key, "keySecretRef"},
		{"a bastion that takes the host's key", ssh(bastion), ssh(host + ", bastion: {address: 192.0.2.9}"), key, "keySecretRef"},
		{"a bastion's key tried on the host", ssh(bastion), ssh(edit(bastion, "name: key", "name: jump")), jump, "spec.ssh.keySecretRef"},
		{"another host behind a bastion", ssh(bastion), ssh(edit(bastion, "2.1", "2.7")), jump, "bastion.keySecretRef"},
		{"one more host", pool(hosts), pool(edit(hosts, "]", ", {address: 192.0.2.3}]")), key, "keySecretRef"},
		{"more local machines", pool("local: {}"), pool("count: 3, local: {}"), local, "local"},
		{"more from a template", pool("template: {name: t}"), pool("count: 3, template: {name: t}"), template, "template"},

		{"a label", ssh(bastion), machine("labels: {a: b}, ssh: {" + bastion + "}"), key, ""},
		{"one host fewer", pool(hosts), pool(edit(hosts, "{address: 192.0.2.1}, ", "")), key, ""},
		{"fewer local machines", pool("count: 3, local: {}"), pool("local: {}"), local, ""},
		{"a local machine stopped", machine("local: {}"), machine("local: {stopped: true}"), local, ""},
	} {
		t.Run(c.name, func(t *testing.T) {
			if answer := ask(t, store{releases: held}, c.old, c.obj); !answer.Allowed {
				t.Fatalf("with the right: %v", answer.Result)
			}
			answer := ask(t, store{releases: held, denied: c.right}, c.old, c.obj)
			if answer.Allowed != (c.field == "") || !answer.Allowed && (answer.Result.Code != http.StatusForbidden || !strings.Contains(answer.Result.Message, c.field+": user")) {
				t.Errorf("without the right: %v", answer.Result)
			}
		})
	}
}
