// Package archive reads the image archives that users bring.
package archive

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	oci "github.com/opencontainers/image-spec/specs-go/v1"
)

const maxIndex = 4 << 20

// Names lists the images in an archive in Docker's or the OCI's form. It reads
// to the end, so a cut archive is an error.
func Names(plain io.Reader) ([]string, error) {
	var docker []struct{ RepoTags []string }
	var index oci.Index
	for entries := tar.NewReader(endless{plain}); ; {
		entry, err := entries.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, fmt.Errorf("not a whole image archive: %w", err)
		}
		switch path.Clean(entry.Name) {
		case "manifest.json":
			err = json.NewDecoder(io.LimitReader(entries, maxIndex)).Decode(&docker)
		case oci.ImageIndexFile:
			err = json.NewDecoder(io.LimitReader(entries, maxIndex)).Decode(&index)
		}
		if err != nil {
			return nil, fmt.Errorf("its %s is damaged: %w", entry.Name, err)
		}
	}
	// A compressed stream's checksum comes after the archive's own end.
	if _, err := io.Copy(io.Discard, plain); err != nil {
		return nil, fmt.Errorf("not a whole image archive: %w", err)
	}

	var names []string
	for _, image := range docker {
		names = append(names, image.RepoTags...)
	}
	for _, manifest := range index.Manifests {
		if name := manifest.Annotations["io.containerd.image.name"]; name != "" && len(docker) == 0 {
			names = append(names, name)
		}
	}
	if slices.Sort(names); len(names) == 0 {
		return nil, errors.New("it holds no image with a name")
	}
	return slices.Compact(names), nil
}

// endless makes it an error to read past the end. A whole archive stops its
// reader with a closing mark, but archive/tar also accepts one cut between entries.
type endless struct{ io.Reader }

func (e endless) Read(p []byte) (int, error) {
	n, err := e.Reader.Read(p)
	switch {
	case !errors.Is(err, io.EOF):
		return n, err
	case n > 0:
		return n, nil
	}
	return 0, io.ErrUnexpectedEOF
}
