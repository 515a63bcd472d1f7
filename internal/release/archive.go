package release

import (
	"archive/tar"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/opencontainers/go-digest"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/blob"
	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/statefile"
)

// An archive is a tar file under zstd: the manifest, and then each program
// once, named for its digest.
const (
	archiveFormat = 1
	manifestName  = "stockman-release.json"
	maxManifest   = 1 << 20
)

type manifest struct {
	Format   int          `json:"format"`
	Version  string       `json:"version"`
	Programs []v1.Program `json:"programs"`
}

// entries maps the name of each program's entry to the program. Several may share one.
func (m manifest) entries() map[string]v1.Program {
	all := map[string]v1.Program{}
	for _, p := range m.Programs {
		all["blobs/"+strings.Replace(string(p.Digest), ":", "/", 1)] = p
	}
	return all
}

// Missing names a program that blobs does not hold, if there is one.
func Missing(blobs blob.Dir, programs []v1.Program) error {
	for _, p := range programs {
		if _, err := blobs.Path(string(p.Digest)); err != nil {
			return fmt.Errorf(`the server does not hold %s for %s (%s); add it with "stockman release add"`, p.Name, p.Arch, p.Digest)
		}
	}
	return nil
}

// WriteArchive writes a release's own programs as one file.
func WriteArchive(w io.Writer, r *v1.Release, blobs blob.Dir) (err error) {
	m := manifest{Format: archiveFormat, Version: r.Name, Programs: r.Spec.Programs}
	text, err := json.Marshal(m)
	if err != nil {
		return err
	}
	compressed, err := compression.CompressStream(w, compression.Zstd)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, compressed.Close()) }()
	out := tar.NewWriter(compressed)
	if err := out.WriteHeader(&tar.Header{Name: manifestName, Mode: 0o644, Size: int64(len(text))}); err != nil {
		return err
	}
	if _, err := out.Write(text); err != nil {
		return err
	}
	entries := m.entries()
	for _, name := range slices.Sorted(maps.Keys(entries)) {
		if err := writeBlob(out, name, blobs, entries[name].Digest); err != nil {
			return err
		}
	}
	return out.Close()
}

func writeBlob(out *tar.Writer, name string, blobs blob.Dir, sum v1.Digest) error {
	path, err := blobs.Path(string(sum))
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	if err := out.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: info.Size()}); err != nil {
		return err
	}
	_, err = io.Copy(out, file)
	return err
}

// CheckArchive reads all of an archive, checks every digest, and describes it.
func CheckArchive(r io.Reader) (*v1.Release, error) {
	return ReadArchive(r, func(p v1.Program, _ int64, content io.Reader) error {
		got, err := digest.FromReader(content)
		if err == nil && got.String() != string(p.Digest) {
			err = fmt.Errorf("%s for %s has digest %s, not %s", p.Name, p.Arch, got, p.Digest)
		}
		return damaged(err)
	})
}

// ReadArchive hands over each distinct program in an archive, unchecked, and
// describes the release.
func ReadArchive(r io.Reader, each func(p v1.Program, size int64, content io.Reader) error) (*v1.Release, error) {
	plain, err := compression.DecompressStream(r)
	if err != nil {
		return nil, damaged(err)
	}
	defer plain.Close()
	in := tar.NewReader(plain)
	m, err := readManifest(in, plain.GetCompression() == compression.Zstd)
	if err != nil {
		return nil, err
	}
	for awaited := m.entries(); len(awaited) > 0; {
		header, err := in.Next()
		if errors.Is(err, io.EOF) {
			return nil, damaged(fmt.Errorf("it lacks %d of its programs", len(awaited)))
		} else if err != nil {
			return nil, damaged(err)
		}
		p, ok := awaited[header.Name]
		switch delete(awaited, header.Name); {
		case !ok:
			return nil, damaged(fmt.Errorf("it holds %.100q, which its manifest does not call for", header.Name))
		case header.Size > protocol.MaxUpload:
			return nil, fmt.Errorf("%s: %w", p.Name, protocol.ErrTooLarge)
		}
		if err := each(p, header.Size, in); err != nil {
			return nil, err
		}
	}
	// What is left is tar's padding, and then zstd's checksum, which covers the manifest too.
	if left, err := io.Copy(io.Discard, io.LimitReader(plain, maxManifest)); err != nil {
		return nil, damaged(err)
	} else if left == maxManifest {
		return nil, damaged(errors.New("it goes on after its last program"))
	}
	return &v1.Release{ObjectMeta: metav1.ObjectMeta{Name: m.Version}, Spec: v1.ReleaseSpec{Source: v1.SourceFile, Programs: m.Programs}}, nil
}

func readManifest(in *tar.Reader, isZstd bool) (m manifest, err error) {
	header, err := in.Next()
	if _, unreadable := errors.AsType[*fs.PathError](err); unreadable || isZstd && err != nil && !errors.Is(err, tar.ErrHeader) {
		return m, damaged(err)
	} else if err != nil || header.Name != manifestName || header.Size > maxManifest {
		return m, errors.New(`it is not a file that "stockman release export" wrote; give one, a folder of programs, or a version`)
	}
	text, err := io.ReadAll(in)
	if err != nil {
		return m, damaged(err)
	}
	if err := statefile.Decode(text, archiveFormat, &m); err != nil {
		return m, err
	}
	if len(m.Programs) == 0 || m.Version == "" {
		return m, damaged(errors.New("its manifest lacks the version or the programs"))
	}
	return m, nil
}

func damaged(err error) error {
	if _, ofDisk := errors.AsType[*fs.PathError](err); err == nil || ofDisk {
		return err
	}
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		return errors.New("it is cut short; copy or export it again")
	}
	return fmt.Errorf("it is damaged: %w; copy or export it again", err)
}
