package pull_test

import (
	"bytes"
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	provider "k8s.io/kubelet/pkg/apis/credentialprovider/v1"

	"stockman.dev/stockman/internal/protocol"
	"stockman.dev/stockman/internal/pull"
	"stockman.dev/stockman/internal/testenv"
	"stockman.dev/stockman/test/registry"
)

const ecrName = "123456789012.dkr.ecr.eu-west-1.example.test"

// startECR points the SDK at a fake, and away from all of this host's own settings.
func startECR(t *testing.T) *registry.ECR {
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); strings.HasPrefix(name, "AWS_") {
			t.Setenv(name, "")
		}
	}
	fake, none := registry.StartECR(t, loopback, "eu-west-1"), filepath.Join(t.TempDir(), "none")
	t.Setenv("AWS_EC2_METADATA_DISABLED", "true")
	t.Setenv("AWS_ENDPOINT_URL_ECR", "http://"+fake.Host)
	t.Setenv("AWS_CONFIG_FILE", none)
	t.Setenv("AWS_SHARED_CREDENTIALS_FILE", none)
	return fake
}

func keysOf(fake *registry.ECR) protocol.ECRLogin {
	return protocol.ECRLogin{Region: "eu-west-1", Keys: &protocol.AWSKeys{Access: fake.AccessKey, Secret: fake.SecretKey, Session: fake.SessionToken}}
}

func TestTheKubeletIsGivenATokenOfECR(t *testing.T) {
	const version = "credentialprovider.kubelet.k8s.io/v1beta1"
	fake, file := startECR(t), filepath.Join(t.TempDir(), "pulls.json")
	ask := func(login protocol.ECRLogin, image, wantError string) {
		t.Helper()
		writePulls(t, file, protocol.Pulls{ECR: map[string]protocol.ECRLogin{ecrName: login}})
		var out bytes.Buffer
		err := pull.ECRMain(t.Context(), []string{file}, strings.NewReader(`{"apiVersion": "`+version+`", "image": "`+image+`"}`), &out)
		if wantError != "" {
			if err == nil || !strings.Contains(err.Error(), wantError) || strings.Contains(err.Error(), fake.SecretKey) || out.Len() > 0 {
				t.Errorf("want an error with %q, and no key; got %v and %q", wantError, err, &out)
			}
			return
		}
		testenv.Must(t, err)
		var answer provider.CredentialProviderResponse
		testenv.Must(t, json.Unmarshal(out.Bytes(), &answer))
		if answer.APIVersion != version || len(answer.Auth) != 1 || answer.Auth[ecrName] != (provider.AuthConfig{Username: "AWS", Password: fake.Password}) {
			t.Errorf("the answer is %s", &out)
		}
	}
	const image = ecrName + "/shop/web"
	own, wrong, empty := protocol.ECRLogin{Region: "eu-west-1"}, keysOf(fake), keysOf(fake)
	wrong.Keys.Secret += "x"
	*empty.Keys = protocol.AWSKeys{}

	ask(keysOf(fake), image, "")
	ask(keysOf(fake), "other.example.test/web", "has no ecr")
	ask(wrong, image, "with the Secret's keys, which must allow ecr:GetAuthorizationToken")
	ask(own, image, "with the machine's own role")

	t.Setenv("AWS_ACCESS_KEY_ID", fake.AccessKey)
	t.Setenv("AWS_SECRET_ACCESS_KEY", fake.SecretKey)
	ask(own, image, "")
	ask(empty, image, "credentials are empty") // and the machine's do not stand in

	lasting := keysOf(fake)
	fake.SessionToken = "temporary"
	ask(keysOf(fake), image, "")
	ask(lasting, image, "with the Secret's keys")
}
