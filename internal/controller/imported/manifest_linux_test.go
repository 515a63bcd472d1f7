package imported

import (
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "stockman.dev/stockman/api/v1"
	"stockman.dev/stockman/internal/agentpod"
	"stockman.dev/stockman/internal/testenv"
)

func (r *rig) testManifest(t *testing.T) {
	ctx, key := t.Context(), client.ObjectKey{Namespace: "default", Name: "manifest"}
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: key.Name}}
	testenv.Must(t, r.Create(ctx, secret))
	cluster := r.declare(t, "kept", v1.Imported{ManifestSecret: &v1.ManifestSecret{Name: key.Name}})
	r.await(t, cluster, v1.ConditionManifestCurrent, metav1.ConditionFalse, "something else has made")

	var token string
	stored := func() *v1.JoinToken {
		name, _, _ := strings.Cut(token, ".")
		return &v1.JoinToken{ObjectMeta: metav1.ObjectMeta{Namespace: key.Namespace, Name: name}}
	}
	absent := func(o client.Object) bool { return apierrors.IsNotFound(r.Get(ctx, client.ObjectKeyFromObject(o), o)) }
	renewed := func(after string) (former *v1.JoinToken) {
		t.Helper()
		testenv.Eventually(t, limit, "a new token after "+after, func() error {
			if secret = (&corev1.Secret{}); r.Get(ctx, key, secret) != nil || string(secret.Data[v1.ManifestTokenKey]) == token {
				return errors.New("there is none")
			}
			return nil
		})
		former, token = stored(), string(secret.Data[v1.ManifestTokenKey])
		if !strings.Contains(string(secret.Data[v1.ManifestKey]), base64.StdEncoding.EncodeToString([]byte(token))) {
			t.Error("the manifest has another token")
		}
		return former
	}
	testenv.Must(t, r.Delete(ctx, secret))
	renewed("the other Secret has gone")
	testenv.Must(t, r.Delete(ctx, stored()))
	renewed("a revocation")
	testenv.Must(t, r.Delete(ctx, secret))
	if !absent(renewed("the Secret's deletion")) {
		t.Error("the token outlived its Secret")
	}

	// A token of 24 hours is halfway through a life of twice that.
	testenv.Must(t, r.Patch(ctx, cluster, merge(`{"spec": {"imported": {"manifestSecret": {"lifetime": "48h"}}}}`)))
	if absent(renewed("half of its life")) {
		t.Error("a manifest that was fetched a moment ago no longer works")
	}
	if now := stored(); absent(now) || time.Until(now.Spec.ExpirationTime.Time) < 47*time.Hour {
		t.Errorf("the new token is %+v", now.Spec)
	}

	invitation := agentpod.Bootstrap(cluster, r.gateway.Home())
	invitation.Token = token
	start(t, t.TempDir(), r.dir.Kubeconfig(), invitation)
	renewed("its use")
	testenv.Eventually(t, limit, "the agent to find the API's address", func() error {
		if found := r.await(t, cluster, v1.ConditionAvailable, metav1.ConditionTrue, "").Status.Imported.Found; found == nil || !strings.HasPrefix(found.URL, "https://") {
			return fmt.Errorf("it has found %+v", found)
		}
		return nil
	})

	testenv.Must(t, r.Patch(ctx, cluster, merge(`{"spec": {"imported": {"manifestSecret": null}}}`)))
	testenv.Eventually(t, limit, "the Secret and its token to go", func() error {
		if !absent(secret) || !absent(stored()) {
			return errors.New("one is left")
		}
		return nil
	})
}
