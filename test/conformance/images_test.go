//go:build linux

package conformance

import (
	"archive/tar"
	"bytes"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"testing"

	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/static"
	"github.com/google/go-containerregistry/pkg/v1/types"

	"stockman.dev/stockman/test/registry"
	"stockman.dev/stockman/test/rig"
)

// upstream is the registry that the suite's images name.
const upstream = "registry.k8s.io"

// A recipe is a stand-in for one of upstream's images: the same programs at the same paths.
type recipe struct {
	config oci.Config
	layers []oci.Layer
}

// pushImages pushes each recipe under every tag that the suite has for it.
func pushImages(t *testing.T, site *rig.Site, to *registry.Registry) {
	all := recipes(t, site)
	for name := range strings.FieldsSeq(ask(t, site, "-list-images")) {
		path := strings.TrimPrefix(name, upstream+"/")
		repository, tag, _ := strings.Cut(path, ":")
		r, ok := all[repository]
		if !ok {
			continue
		}
		r.config.Env = []string{"PATH=/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"}
		// Tests change a pod from one tag to another, so each needs a digest of its own.
		r.config.Labels = map[string]string{"org.opencontainers.image.version": tag}
		image := mutate.ConfigMediaType(mutate.MediaType(empty.Image, types.OCIManifestSchema1), types.OCIConfigJSON)
		image, err := mutate.ConfigFile(image, &oci.ConfigFile{
			OS: "linux", Architecture: runtime.GOARCH, Config: r.config, RootFS: oci.RootFS{Type: "layers"},
		})
		rig.Must(t, err)
		image, err = mutate.AppendLayers(image, r.layers...)
		rig.Must(t, err)
		to.Push(t, path, image)
	}
}

const (
	passwd = "root:x:0:0:root:/root:/bin/sh\nnobody:x:65534:65534:nobody:/home:/bin/false\n"
	group  = "root:x:0:\nnogroup:x:65534:\n"
)

// recipes has, by repository, the images that conformance tests run.
func recipes(t *testing.T, site *rig.Site) map[string]recipe {
	read := func(path string) []byte {
		content, err := os.ReadFile(path)
		rig.Must(t, err)
		return content
	}
	program := func(at, path string) entry { return entry{name: at, mode: 0o755, content: read(path)} }
	fromSource := func(at, path string) entry { return entry{name: at, mode: 0o644, content: read(built("images", path))} }

	path, err := exec.LookPath("busybox")
	rig.Must(t, err)
	applets, err := rig.Output(site.Command(t, path, "--list"))
	rig.Must(t, err)
	base := []entry{
		{name: "tmp/", mode: 0o1777}, {name: "root/", mode: 0o700}, {name: "home/", mode: 0o755}, {name: "var/", mode: 0o755},
		text("etc/passwd", passwd), text("etc/group", group), text("etc/nsswitch.conf", "hosts: files dns\n"),
		program("bin/busybox", path), link("usr/bin/env", "/bin/busybox"),
		// Unlike upstream's, Debian's busybox has a shell that drops variables with names
		// such as "data-1", and that prefers its own applets to the programs on the PATH.
		program("bin/sh", built("bash")),
	}
	for applet := range strings.FieldsSeq(applets) {
		if applet != "busybox" && applet != "sh" {
			base = append(base, link("bin/"+applet, "busybox"))
		}
	}
	var (
		busybox = layer(t, base...)
		debian  = static.NewLayer(read(built("debian.tar")), types.OCIUncompressedLayer)
		tools   = layer(t, link("bin/nc", "nc.openbsd"))
		agnhost = layer(t,
			program("agnhost", built("agnhost")), link("agnhost-2", "agnhost"), entry{name: "uploads/", mode: 0o755},
			fromSource("localhost.crt", "agnhost/porter/localhost.crt"), fromSource("localhost.key", "agnhost/porter/localhost.key"),
			text("etc/passwd", passwd+"user-defined-in-image:x:1000:1000::/home:/bin/sh\n"),
			text("etc/group", group+"user-defined-in-image:x:1000:\ngroup-defined-in-image:x:50000:user-defined-in-image\n"))
	)
	pictureOf := func(animal string) recipe {
		return recipe{oci.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"test-webserver"}}, []oci.Layer{
			busybox, debian, tools, agnhost,
			layer(t, fromSource("data.json", animal+"/html/data.json"), fromSource(animal+".jpg", animal+"/html/"+animal+".jpg")),
		}}
	}
	return map[string]recipe{
		"pause": {oci.Config{Entrypoint: []string{"/pause"}, User: "65535:65535"}, []oci.Layer{layer(t, program("pause", built("pause")))}},
		"etcd":  {oci.Config{}, []oci.Layer{busybox, layer(t, program("usr/local/bin/etcd", built("server")))}},

		"e2e-test-images/busybox":           {oci.Config{Cmd: []string{"sh"}}, []oci.Layer{busybox}},
		"e2e-test-images/glibc-dns-testing": {oci.Config{Cmd: []string{"bash"}}, []oci.Layer{busybox, debian, tools}},
		"e2e-test-images/agnhost":           {oci.Config{Entrypoint: []string{"/agnhost"}, Cmd: []string{"pause"}}, []oci.Layer{busybox, debian, tools, agnhost}},
		"e2e-test-images/kitten":            pictureOf("kitten"),
		"e2e-test-images/nautilus":          pictureOf("nautilus"),
		"e2e-test-images/nginx": {oci.Config{Cmd: []string{"nginx"}, StopSignal: "SIGQUIT"}, []oci.Layer{busybox, debian, tools, layer(t,
			text("etc/nginx/nginx.conf", "daemon off; error_log stderr; events {} http { access_log /dev/stdout; server { listen 80; } }\n"))}},
		"e2e-test-images/nonewprivs": {oci.Config{Cmd: []string{"nnp"}}, []oci.Layer{busybox, layer(t,
			entry{name: "usr/local/bin/nnp", mode: 0o6755, content: read(built("nonewprivs"))})}},
		"e2e-test-images/sample-apiserver": {oci.Config{Entrypoint: []string{"/sample-apiserver"}}, []oci.Layer{busybox, layer(t,
			program("sample-apiserver", built("sample-apiserver")))}},
	}
}

// An entry is a file, a symbolic link, or a folder if its name ends in a slash.
type entry struct {
	name, target string
	mode         int64
	content      []byte
}

func text(name, content string) entry {
	return entry{name: name, mode: 0o644, content: []byte(content)}
}
func link(name, target string) entry { return entry{name: name, mode: 0o777, target: target} }

// layer leaves the entries uncompressed, since they travel only within this host.
func layer(t *testing.T, entries ...entry) oci.Layer {
	var archive bytes.Buffer
	w := tar.NewWriter(&archive)
	for _, e := range entries {
		header := tar.Header{Name: e.name, Mode: e.mode, Size: int64(len(e.content)), Linkname: e.target}
		if e.target != "" {
			header.Typeflag = tar.TypeSymlink
		}
		rig.Must(t, w.WriteHeader(&header))
		_, err := w.Write(e.content)
		rig.Must(t, err)
	}
	rig.Must(t, w.Close())
	return static.NewLayer(archive.Bytes(), types.OCIUncompressedLayer)
}
