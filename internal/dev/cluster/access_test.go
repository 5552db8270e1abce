package cluster

import (
	"os"
	"path/filepath"
	"testing"

	"k8s.io/client-go/rest"
)

func TestKubeconfigNeverReplacesAFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "config")
	if err := os.WriteFile(path, []byte("precious"), 0o600); err != nil {
		t.Fatal(err)
	}
	err := WriteKubeconfig(path, &rest.Config{})
	if content, _ := os.ReadFile(path); err == nil || string(content) != "precious" {
		t.Errorf("got %v, and the file holds %q", err, content)
	}
}
