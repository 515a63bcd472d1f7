package logtail_test

import (
	"bufio"
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"stockman.dev/stockman/internal/logtail"
)

func TestLastLines(t *testing.T) {
	path, long := filepath.Join(t.TempDir(), "log"), strings.Repeat("x", 70<<10)+"\n"
	serve := func(lines string) *httptest.ResponseRecorder {
		w := httptest.NewRecorder()
		logtail.Serve(w, httptest.NewRequest(http.MethodGet, "/?lines="+lines, nil), path)
		return w
	}
	if w := serve("1"); w.Code != http.StatusNotFound {
		t.Errorf("with no file the status is %d", w.Code)
	}
	for _, c := range []struct{ content, lines, want string }{
		{"", "1", ""},
		{"a\nb\nc\n", "2", "b\nc\n"},
		{"a\nb\nc", "1", "c"},
		{"a\n\n\n", "2", "\n\n"},
		{"a\nb\n", "9", "a\nb\n"},
		{"a\nb\n", "-1", "a\nb\n"},
		{"a\nb\n", "", "a\nb\n"},
		{"a\nb\n", "0", ""},
		{"a\n" + long + long, "2", long + long},
	} {
		if err := os.WriteFile(path, []byte(c.content), 0o600); err != nil {
			t.Fatal(err)
		}
		if got := serve(c.lines).Body.String(); got != c.want {
			t.Errorf("%s lines of %.20q: got %.20q", c.lines, c.content, got)
		}
	}
}

func TestFollowsThroughRotations(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log")
	write := func(text string) error { return os.WriteFile(path, []byte(text), 0o600) }
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { logtail.Serve(w, r, path) }))
	defer server.Close()
	if err := write(""); err != nil {
		t.Fatal(err)
	}
	response, err := (&http.Client{Timeout: time.Minute}).Get(server.URL + "?follow=true")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	lines := bufio.NewScanner(response.Body)
	expect := func(want string, err error) {
		t.Helper()
		if err != nil || !lines.Scan() || lines.Text() != want {
			t.Fatalf("got %q (%v, %v), want %q", lines.Text(), err, lines.Err(), want)
		}
	}
	expect("a line that is added", write("a line that is added\n"))
	expect("truncated", write("truncated\n"))
	expect("in a new file, after a rename", errors.Join(os.Rename(path, path+".1"), write("in a new file, after a rename\n")))
}
