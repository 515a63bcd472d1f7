package controller

import (
	"context"
	"errors"
	"testing"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"
	"sigs.k8s.io/controller-runtime/pkg/client/interceptor"

	"stockman.dev/stockman/internal/testenv"
)

func TestOwnSecretsAreNeverOlderThanTheirLastWrite(t *testing.T) {
	ctx, store := t.Context(), fake.NewClientBuilder().Build()
	secret := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: "record"}}
	var heard string // the version that the cache has
	var lostAnswer error
	reads := 0
	own := &OwnSecrets{
		Client: interceptor.NewClient(store, interceptor.Funcs{
			Get: func(_ context.Context, _ client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
				if into.SetResourceVersion(heard); heard == "" {
					return apierrors.NewNotFound(corev1.Resource("secrets"), key.Name)
				}
				return nil
			},
			Update: func(ctx context.Context, c client.WithWatch, o client.Object, _ ...client.UpdateOption) error {
				return errors.Join(c.Update(ctx, o), lostAnswer)
			},
		}),
		Store: interceptor.NewClient(store, interceptor.Funcs{Get: func(ctx context.Context, c client.WithWatch, key client.ObjectKey, into client.Object, _ ...client.GetOption) error {
			reads++
			return c.Get(ctx, key, into)
		}}),
	}
	for _, step := range []struct {
		name      string
		do        func() error
		wantReads int
	}{
		{"the cache has yet to hear of it", func() error { return own.Create(ctx, secret) }, 1},
		{"the cache is current", func() error { heard = secret.ResourceVersion; return nil }, 0},
		{"the cache is behind a write", func() error { return own.Update(ctx, secret) }, 0},
		{"a write's answer is lost", func() error { lostAnswer = errors.New("lost"); _ = own.Update(ctx, secret); return nil }, 1},
		{"another has written", func() error { defer func() { heard = secret.ResourceVersion }(); return store.Update(ctx, secret) }, 1},
	} {
		reads = 0
		var got corev1.Secret
		testenv.Must(t, step.do(), own.Get(ctx, client.ObjectKeyFromObject(secret), &got))
		if got.ResourceVersion != secret.ResourceVersion || reads != step.wantReads {
			t.Errorf("%s: got version %s after %d reads, want %s after %d", step.name, got.ResourceVersion, reads, secret.ResourceVersion, step.wantReads)
		}
	}
	testenv.Must(t, own.Delete(ctx, secret))
	if err := own.Get(ctx, client.ObjectKeyFromObject(secret), secret); !apierrors.IsNotFound(err) {
		t.Errorf("a deleted Secret that the cache still has: %v", err)
	}
}
