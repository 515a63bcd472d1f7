//go:build linux

package node

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"time"

	"stockman.dev/stockman/internal/image"
	"stockman.dev/stockman/internal/protocol"
)

// sourceLabel holds, on an image in the runtime, its imageHash.
const sourceLabel = "stockman.dev/source="

// imageHash identifies where an image comes from. The images of one archive
// share it, since they are imported together.
func imageHash(entry protocol.Image) string {
	if entry.Archive != "" {
		entry.Name = ""
	}
	return protocol.Hash(entry)
}

// loadImages imports the images that the runtime lacks.
func (n *Node) loadImages(ctx context.Context) error {
	config := n.Config()
	if len(config.Images) == 0 {
		n.update(func() { n.imageProblem = "" })
		return nil
	}
	if !n.awaitReady(ctx, protocol.Containerd) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, 20*time.Minute)
	defer cancel()
	listed, err := n.ctr(ctx, config, nil, "images", "list")
	if err == nil {
		loaded := map[string]bool{}
		for _, entry := range config.Images {
			loaded[imageHash(entry)] = strings.Contains(listed, sourceLabel+imageHash(entry))
		}
		n.update(func() { n.loaded = loaded })
		for _, entry := range config.Images {
			err = errors.Join(err, n.loadImage(ctx, config, entry))
		}
	}
	n.update(func() {
		if n.imageProblem = ""; err != nil {
			n.imageProblem = err.Error()
		}
	})
	return err
}

func (n *Node) loadImage(ctx context.Context, config protocol.NodeConfig, entry protocol.Image) error {
	hash := imageHash(entry)
	if n.loaded[hash] { // only this goroutine writes it
		return nil
	}
	var archive io.ReadCloser
	if entry.Program != "" {
		archive = image.Stream(entry.Name, n.programPath(config, entry.Program))
	} else if path := n.blobPath(entry.Archive); path == "" {
		return nil // its arrival brings us back
	} else if file, err := os.Open(path); err != nil {
		return err
	} else {
		archive = file
	}
	defer archive.Close()
	// Pinned, since the kubelet could not pull it again after collecting it.
	if _, err := n.ctr(ctx, config, archive, "images", "import", "--local",
		"--label", sourceLabel+hash, "--label", "io.cri-containerd.pinned=pinned", "-"); err != nil {
		return fmt.Errorf("load image %s: %w", entry.Name, err)
	}
	n.update(func() { n.loaded[hash] = true })
	return nil
}

func (n *Node) ctr(ctx context.Context, config protocol.NodeConfig, stdin io.Reader, args ...string) (string, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, n.programPath(config, "ctr"), append([]string{"--namespace=k8s.io"}, args...)...)
	cmd.Stdin, cmd.Stderr = stdin, &stderr
	out, err := cmd.Output()
	if lines := strings.Split(strings.TrimSpace(stderr.String()), "\n"); err != nil {
		return "", fmt.Errorf("ctr: %w: %s", err, lines[len(lines)-1])
	}
	return string(out), nil
}
