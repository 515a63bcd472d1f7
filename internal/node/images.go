//go:build linux

package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"stockman.dev/stockman/internal/image"
	"stockman.dev/stockman/internal/protocol"
)

// sourceLabel holds, on an image in the runtime, the hash of where it came from.
const sourceLabel = "stockman.dev/source="

// source is the same for images that are imported together: those of one
// archive, and all that are assembled, whose names already tell their content.
func source(entry protocol.Image) string { return sourceLabel + protocol.Hash(entry.Archive) }

// loadImages imports the images that the runtime lacks.
func (n *Node) loadImages(ctx context.Context) error {
	config := n.Config()
	var err error
	if len(config.Images) > 0 && n.awaitReady(ctx, protocol.Containerd) {
		ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
		defer cancel()
		err = n.importMissing(ctx, config)
	}
	n.update(func() {
		if n.imageProblem = ""; err != nil {
			n.imageProblem = err.Error()
		}
	})
	return err
}

func (n *Node) importMissing(ctx context.Context, config protocol.NodeConfig) error {
	// Only this goroutine writes n.loaded. A listing is for drift, and costs a
	// start of ctr, so a burst of changes to the config shares one.
	loaded := maps.Clone(n.loaded)
	if n.unused {
		loaded, n.imagesListed, n.unused = map[protocol.Image]bool{}, time.Now(), false
	} else if time.Since(n.imagesListed) > reapplyEvery/2 {
		var err error
		if loaded, err = n.listImages(ctx, config); err != nil {
			return err
		}
	}
	// What an earlier config had may have been replaced since.
	maps.DeleteFunc(loaded, func(entry protocol.Image, _ bool) bool { return !slices.Contains(config.Images, entry) })
	n.update(func() { n.loaded = maps.Clone(loaded) })
	var err error
	for _, entry := range config.Images {
		if loaded[entry] || entry.Program == "" && n.blobPath(entry.Archive) == "" {
			continue
		}
		if loadErr := n.loadImage(ctx, config, entry, loaded); loadErr != nil {
			err = errors.Join(err, fmt.Errorf("load image %s: %w; if that cannot be mended, take it out of the Cluster's spec.selfManaged.images", entry.Name, loadErr))
		}
		n.update(func() { n.loaded = maps.Clone(loaded) })
	}
	return err
}

// loadImage imports an image, and notes in loaded all that this changed.
func (n *Node) loadImage(ctx context.Context, config protocol.NodeConfig, entry protocol.Image, loaded map[protocol.Image]bool) error {
	if err := n.importImage(ctx, config, entry); err != nil {
		return err
	}
	if entry.Program != "" { // the archive was ours, so its names are known
		for _, other := range config.Images {
			loaded[other] = loaded[other] || other.Program != ""
		}
		return nil
	}
	// An archive brings all of its names, and may take one from a newer archive.
	listed, err := n.listImages(ctx, config)
	if err != nil {
		return err
	}
	for other, present := range listed {
		if loaded[other] && !present && listed[entry] {
			poke(n.images)
		}
		loaded[other] = present
	}
	if !listed[entry] {
		return errors.New("its archive holds no image of that name")
	}
	return nil
}

// listImages tells, of each of the config's images, whether the runtime has it.
func (n *Node) listImages(ctx context.Context, config protocol.NodeConfig) (map[protocol.Image]bool, error) {
	listing, err := n.ctr(ctx, config, nil, "images", "list")
	if err != nil {
		return nil, err
	}
	n.imagesListed = time.Now()
	listed := map[protocol.Image]bool{}
	for _, entry := range config.Images {
		listed[entry] = isListed(listing, entry)
	}
	return listed, nil
}

func isListed(listing string, entry protocol.Image) bool {
	for line := range strings.Lines(listing) {
		if strings.HasPrefix(line, entry.Name+" ") {
			return strings.Contains(line, source(entry))
		}
	}
	return false
}

// importImage imports an image's archive, or all the images that are assembled.
func (n *Node) importImage(ctx context.Context, config protocol.NodeConfig, entry protocol.Image) (err error) {
	var archive io.ReadCloser
	if entry.Program != "" {
		var all []image.Image
		for _, other := range config.Images {
			if other.Program != "" {
				all = append(all, image.Image{Name: other.Name, Program: n.programPath(config, other.Program)})
			}
		}
		archive = image.Stream(all...)
	} else if archive, err = os.Open(n.blobPath(entry.Archive)); err != nil {
		return err
	}
	defer archive.Close()
	// Pinned, since the kubelet could not pull it again after collecting it.
	_, err = n.ctr(ctx, config, archive, "images", "import", "--local", "--label", source(entry), "--label", "io.cri-containerd.pinned=pinned", "-")
	return err
}

func (n *Node) ctr(ctx context.Context, config protocol.NodeConfig, stdin io.Reader, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, n.programPath(config, "ctr"), append([]string{"--namespace=k8s.io"}, args...)...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	cmd.Env = append(os.Environ(), "GOGC=400") // it is brief, and would spend much of that collecting
	out, err := cmd.Output()
	if lines := strings.Split(strings.TrimSpace(stderr.String()), "\n"); err != nil {
		return "", fmt.Errorf("ctr: %w: %s", err, lines[len(lines)-1])
	}
	return string(out), nil
}
