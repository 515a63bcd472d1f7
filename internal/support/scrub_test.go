package support

import (
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"fmt"
	mathrand "math/rand/v2"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"stockman.dev/stockman/api/crds"
	"stockman.dev/stockman/internal/pki"
	"stockman.dev/stockman/internal/testenv"
)

func TestWhatLooksLikeASecretIsRemoved(t *testing.T) {
	for text, want := range map[string]string{
		`args=["--bind-password=hunter2", "--v=2"]`:      `args=["--bind-password=[removed] "--v=2"]`,
		`["--client-cert-auth=true","--token=abc"]`:      `["--client-cert-auth=true","--token=[removed]`,
		`ran db --password hunter2 --token --v 2`:        `ran db --password [removed] --token --v 2`,
		`["--api-key", "abc", "--v"]`:                    `["--api-key", "[removed]", "--v"]`,
		`msg=refused token="two words" user=ops`:         `msg=refused token=[removed] user=ops`,
		`{"level":"warn","clientSecret":"a\"b","n":1}`:   `{"level":"warn","clientSecret":[removed],"n":1}`,
		`body="{\"apiKey\":\"a b\",\"n\":1}"`:            `body="{\"apiKey\":[removed],\"n\":1}"`,
		"password: hunter\nuser: ops\n":                  "password: [removed]\nuser: ops\n",
		`AWS_SECRET_ACCESS_KEY=abc HOME=/root`:           `AWS_SECRET_ACCESS_KEY=[removed] HOME=/root`,
		`proxy http://ops:p@ss@proxy:3128/a failed`:      `proxy http://[removed]@proxy:3128/a failed`,
		`GET https://s3/b?X-Amz-Signature=0f3a failed`:   `GET https://s3/b?X-Amz-Signature=[removed] failed`,
		`Authorization: Basic b3BzOndvcmQ= sent`:         `Authorization: [removed] sent`,
		`map[Authorization:[Bearer abcdef.0123456789x]]`: `map[Authorization:[Bearer [removed]]]`,
		`got eyJhbGciOiJub25lIn0.eyJzdWIiOiJ4In0.c2ln.`:  `got [removed].`,
		`with AGE-SECRET-KEY-1QQ0 open`:                  `with [removed] open`,
		"with join-abc." + rand.Text() + " at 10:00":     "with join-abc.[removed] at 10:00",
	} {
		if got := newScrubber(nil).scrub(text); got != want {
			t.Errorf("%s became\n%s, want\n%s", text, got, want)
		}
	}
}

func TestWhatExplainsAFaultIsKept(t *testing.T) {
	for _, text := range []string{
		`invalid token: expired`,
		`failed to read secret: connection refused`,
		`{"token":null,"secret":{"name":"s3"}}`,
		`--service-account-key-file=/var/lib/stockman-agent/etc/sa.pub --token-auth-file=/etc/tokens`,
		`image registry.example.com/web@sha256:` + strings.Repeat("0f3a", 16),
		`feature ServiceAccountTokenNodeBindingValidation is on`,
		`/subscriptions/0f3a/resourceGroups/Shop/providers/Microsoft.ContainerService/managedClusters/Prod/agentPools/Work`,
		`open /tmp/ARunOfACluster1234567/001/StateOfAServer/logs/etcd.log: no such file`,
		`STOCKMAN_A_VARIABLE_WITH_A_VERY_LONG_NAME_INDEED is set`,
		"naïve \xff bytes\r\n",
	} {
		if got := newScrubber(nil).scrub(text); got != text {
			t.Errorf("%s became\n%s", text, got)
		}
	}
}

func TestKeysAreRemovedInEveryForm(t *testing.T) {
	_, key, err := pki.NewKey()
	testenv.Must(t, err)
	lines := strings.Split(strings.TrimSpace(string(key)), "\n")
	for _, form := range []string{string(key), fmt.Sprintf("%q", key), string(key[:len(key)-30]) + "…", base64.StdEncoding.EncodeToString(key)} {
		got := newScrubber(nil).scrub("before " + form + " (after)")
		if len(got) > 40 || !strings.HasPrefix(got, "before ") || !strings.HasSuffix(got, "(after)") || strings.Contains(got, lines[1][:10]) {
			t.Errorf("%s became %s", form, got)
		}
	}
	random, secret := mathrand.NewChaCha8([32]byte{1}), make([]byte, 32)
	for range 1000 {
		_, err := random.Read(secret)
		testenv.Must(t, err)
		for _, encoding := range []*base64.Encoding{base64.RawStdEncoding, base64.RawURLEncoding} {
			if got := newScrubber(nil).scrub("a " + encoding.EncodeToString(secret)); got != "a "+removed {
				t.Errorf("a key stays: %s", got)
			}
		}
	}
}

func TestASecretsValuesAreRemovedWhateverTheyLookLike(t *testing.T) {
	s := newScrubber([]corev1.Secret{{Data: map[string][]byte{
		"a": []byte("correct horse\n"), "b": []byte("correct horse battery"), "c": []byte("password"), "short": []byte("etcd"), "name": []byte("production"),
		"record": []byte(`{"ecr-credentials":"sha256:0f3a"}`), "values.yaml": []byte("replicas: 2\ndb:\n  password: \"plain words\"\n"),
	}}})
	text := "correct horse battery, correct horse, plain words, " + base64.StdEncoding.EncodeToString([]byte("plain words")) + " etcd sha256:0f3a of production, password=x"
	if got, want := s.scrub(text), "[removed], [removed], [removed], [removed]= etcd sha256:0f3a of production, password=[removed]"; got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestObjectsLoseTheirUsersOwnText(t *testing.T) {
	var object unstructured.Unstructured
	testenv.Must(t, object.UnmarshalJSON([]byte(`{"apiVersion": "stockman.dev/v1", "kind": "Cluster",
		"metadata": {"name": "kept-1", "managedFields": [{"manager": "planted"}],
			"annotations": {"kubectl.kubernetes.io/last-applied-configuration": "planted", "stockman.dev/managed-by": "kept-2"}},
		"spec": {
			"files": [{"path": "kept-3", "content": "planted"}], "env": [{"name": "kept-4", "value": "planted"}],
			"taints": [{"key": "kept-5", "value": "kept-6"}], "selector": {"matchExpressions": [{"values": ["kept-7"]}]},
			"extraArgs": {"oidc-client-secret": "planted", "max-pods": "kept-8"}, "repeatedArgs": {"token": ["planted"]},
			"values": {"kept-9": {"list": ["planted", 73737373]}}, "keySecretRef": {"name": "kept-10"}, "url": "https://ops:planted@kept-11/"},
		"status": {"manifest": "foreign", "conditions": [{"message": "kept-12: password=planted"}]}}`)))
	foreign, err := json.Marshal(only(object, "status.conditions", "spec.url.none").Object)
	testenv.Must(t, err)
	if text := string(foreign); !strings.Contains(text, "kept-12") || !strings.Contains(text, "kept-1\"") || strings.Contains(text, "foreign") || strings.Contains(text, `"spec"`) {
		t.Errorf("of another's kind it keeps %s", text)
	}
	cleaned, err := json.Marshal(newScrubber(nil).clean(object.Object, "", false))
	testenv.Must(t, err)
	if text := string(cleaned); strings.Contains(text, "planted") || strings.Contains(text, "7373") || strings.Count(text, "kept-") != 12 {
		t.Errorf("it keeps %s", text)
	}
}

func TestEveryFreeFormFieldIsWithheldOrFitToShow(t *testing.T) {
	// A template's cluster is a Cluster's spec, whose fields are withheld by their own names.
	shown := []string{"affinity", "caBundle", "cluster", "hostKey", "message", "policy", "sshPublicKey"}
	met := map[string]bool{}
	var walk func(schema *apiextensionsv1.JSONSchemaProps, parent, field string)
	walk = func(schema *apiextensionsv1.JSONSchemaProps, parent, field string) {
		met[field], met[parent+"."+field] = true, true
		free := schema.XPreserveUnknownFields != nil || schema.MaxLength != nil && *schema.MaxLength > 2048
		if free && !isWithheld(parent, field) && !slices.Contains(shown, field) {
			t.Errorf("%s.%s could hold a secret: add it to withheld, or to this test's list", parent, field)
		}
		for name, inner := range schema.Properties {
			walk(&inner, field, name)
		}
		if schema.Items != nil {
			walk(schema.Items.Schema, parent, field)
		}
		if schema.AdditionalProperties != nil {
			walk(schema.AdditionalProperties.Schema, parent, field)
		}
	}
	all, err := crds.All()
	testenv.Must(t, err)
	for _, crd := range all {
		walk(crd.Spec.Versions[0].Schema.OpenAPIV3Schema, "", "")
	}
	for _, field := range withheld {
		if !met[field] {
			t.Errorf("%s is withheld, but the API has no such field", field)
		}
	}
}
