package cgroup

import (
	"slices"
	"testing"

	"github.com/moby/sys/mountinfo"
)

func TestLocate(t *testing.T) {
	v1 := func(name, root, options string) *mountinfo.Info {
		return &mountinfo.Info{Mountpoint: Root + "/" + name, Root: root, FSType: "cgroup", VFSOptions: options}
	}
	v2 := func(at string) *mountinfo.Info { return &mountinfo.Info{Mountpoint: at, Root: "/", FSType: "cgroup2"} }
	for name, c := range map[string]struct {
		mounts     []*mountinfo.Info
		membership string
		want       Group
	}{
		"v2 uses the root, and ignores a v1 hierarchy mounted elsewhere": {
			[]*mountinfo.Info{v2(Root), {Mountpoint: "/run/vpn", Root: "/", FSType: "cgroup", VFSOptions: "rw,net_cls"}},
			"1:net_cls:/\n0::/jobs/one\n",
			Group{{Root, "", Root}},
		},
		"hybrid leaves systemd's units": {
			[]*mountinfo.Info{v1("cpu,cpuacct", "/", "rw,cpu,cpuacct"), v1("systemd", "/", "rw,xattr,name=systemd"), v2(Root + "/unified")},
			"3:cpu,cpuacct:/lxc/user.slice\n2:rdma:/\n1:name=systemd:/system.slice/stockman.service\n0::/init.scope\n",
			Group{
				{Root + "/cpu,cpuacct", "cpu,cpuacct", Root + "/cpu,cpuacct/lxc"},
				{Root + "/systemd", "name=systemd", Root + "/systemd"},
				{Root + "/unified", "", Root + "/unified"},
			},
		},
		"v1 in a container stays under the caller's limits": {
			[]*mountinfo.Info{v1("memory", "/docker/abc", "rw,memory")},
			"4:memory:/docker/abc/job:1\n0::/\n",
			Group{{Root + "/memory", "memory", Root + "/memory/job:1"}},
		},
		"nothing mounted": {nil, "0::/\n", nil},
	} {
		if got := locate(c.mounts, c.membership); !slices.Equal(got, c.want) {
			t.Errorf("%s: got %v, want %v", name, got, c.want)
		}
	}
}

func TestLacking(t *testing.T) {
	group := Group{{Controllers: "cpu,cpuacct"}, {Controllers: "cpuset"}, {Controllers: "pids"}}
	if got, err := group.Lacking(); err != nil || !slices.Equal(got, []string{"memory"}) {
		t.Errorf("got %v, %v; want memory", got, err)
	}
}
