package versions

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

const minioVersion = "2025.01.20.14.49.07"

func minioPath() string { return filepath.Join(tools(), "minio-"+minioVersion) }

// MinIO returns the path of a real S3 server's program: the fetched one, or else
// one on the PATH. With neither it skips the test, which CI may not.
func MinIO(t testing.TB) string {
	t.Helper()
	for _, name := range []string{minioPath(), "minio"} {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	const advice = `put minio on the PATH, or install micromamba and run "make versions"`
	if os.Getenv("CI") != "" {
		t.Fatal("CI must have an S3 server: " + advice)
	}
	t.Skip("SKIPPED WITHOUT AN S3 SERVER: " + advice)
	return ""
}

// FetchMinIO gets it from conda-forge, unless it is there or micromamba is not.
func FetchMinIO(ctx context.Context, log io.Writer) error {
	micromamba, _ := exec.LookPath("micromamba") // MinIO tells those who lack it
	if _, err := os.Stat(minioPath()); micromamba == "" || !errors.Is(err, os.ErrNotExist) {
		return nil
	}
	if err := os.MkdirAll(filepath.Join(tools(), "conda-meta"), 0o755); err != nil {
		return err
	}
	work, err := os.MkdirTemp(tools(), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(work) }()
	fmt.Fprintln(log, "Fetching an S3 server for the tests, once.")
	prefix := filepath.Join(work, "prefix")
	cmd := exec.CommandContext(ctx, micromamba, "create", "-qy", "-p", prefix, "-c", "conda-forge", "minio-server=="+minioVersion)
	cmd.Stdout, cmd.Stderr = log, log
	if err := cmd.Run(); err != nil {
		return fmt.Errorf("fetch minio-server: %w", err)
	}
	return os.Rename(filepath.Join(prefix, "bin", "minio"), minioPath())
}
