// Command eso runs the External Secrets Operator's own reconcilers, as a library, against the cluster of one
// kubeconfig. It serves no webhook and no metrics.
package main

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	esv1 "github.com/external-secrets/external-secrets/apis/externalsecrets/v1"
	esv1alpha1 "github.com/external-secrets/external-secrets/apis/externalsecrets/v1alpha1"
	generators "github.com/external-secrets/external-secrets/apis/generators/v1alpha1"
	"github.com/external-secrets/external-secrets/pkg/controllers/common"
	"github.com/external-secrets/external-secrets/pkg/controllers/externalsecret"
	"github.com/external-secrets/external-secrets/pkg/controllers/externalsecret/esmetrics"
	"github.com/external-secrets/external-secrets/pkg/controllers/metrics"
	"github.com/external-secrets/external-secrets/pkg/controllers/pushsecret"
	"github.com/external-secrets/external-secrets/pkg/controllers/pushsecret/psmetrics"
	"github.com/external-secrets/external-secrets/pkg/controllers/secretstore"
	"github.com/external-secrets/external-secrets/pkg/controllers/secretstore/ssmetrics"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	builtin "k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/tools/clientcmd"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

// The defaults of ESO's own command. Tests rely on them being far longer than any test waits.
const (
	storeInterval  = 5 * time.Minute
	secretInterval = time.Hour
)

func main() {
	flags := flag.NewFlagSet("eso", flag.ExitOnError)
	kubeconfig := flags.String("kubeconfig", "", "the cluster to serve (required)")
	_ = flags.Parse(os.Args[1:]) // It exits on an error.
	if err := run(*kubeconfig); err != nil {
		fmt.Fprintln(os.Stderr, "eso:", err)
		os.Exit(1)
	}
}

func run(kubeconfig string) error {
	ctrl.SetLogger(zap.New())
	mgr, err := newManager(kubeconfig)
	if err != nil {
		return err
	}
	if err := addReconcilers(mgr); err != nil {
		return err
	}
	return mgr.Start(ctrl.SetupSignalHandler())
}

func newManager(kubeconfig string) (ctrl.Manager, error) {
	if kubeconfig == "" {
		return nil, errors.New("--kubeconfig is required: no ambient one is used")
	}
	// The Kubernetes provider looks for its own cluster by itself.
	if err := os.Setenv(clientcmd.RecommendedConfigPathEnvVar, kubeconfig); err != nil {
		return nil, err
	}
	config, err := clientcmd.BuildConfigFromFlags("", kubeconfig)
	if err != nil {
		return nil, err
	}
	config.QPS, config.Burst = 50, 100

	scheme := runtime.NewScheme()
	kinds := runtime.NewSchemeBuilder(builtin.AddToScheme, esv1.AddToScheme, esv1alpha1.AddToScheme, generators.AddToScheme)
	if err := kinds.AddToScheme(scheme); err != nil {
		return nil, err
	}
	uncached := []client.Object{&corev1.Secret{}, &corev1.ConfigMap{}}
	return ctrl.NewManager(config, ctrl.Options{
		Scheme:  scheme,
		Metrics: server.Options{BindAddress: "0"},
		Client:  client.Options{Cache: &client.CacheOptions{DisableFor: uncached}},
	})
}

func addReconcilers(mgr ctrl.Manager) error {
	// The reconcilers panic on metrics that are not registered.
	metrics.SetUpLabelNames(false)
	ssmetrics.SetUpMetrics()
	esmetrics.SetUpMetrics()
	psmetrics.SetUpMetrics()

	copies, err := common.BuildManagedSecretClient(mgr, "")
	if err != nil {
		return err
	}
	reconcilers := []interface {
		SetupWithManager(ctrl.Manager, controller.Options) error
	}{
		&secretstore.StoreReconciler{
			Client: mgr.GetClient(), Scheme: mgr.GetScheme(), Log: ctrl.Log.WithName("SecretStore"),
			RequeueInterval: storeInterval,
		},
		&externalsecret.Reconciler{
			Client: mgr.GetClient(), Scheme: mgr.GetScheme(), Log: ctrl.Log.WithName("ExternalSecret"),
			RequeueInterval: secretInterval, RestConfig: mgr.GetConfig(), SecretClient: copies, EnableFloodGate: true,
		},
		&pushsecret.Reconciler{
			Client: mgr.GetClient(), Scheme: mgr.GetScheme(), Log: ctrl.Log.WithName("PushSecret"),
			RequeueInterval: secretInterval, RestConfig: mgr.GetConfig(),
		},
	}
	for _, reconciler := range reconcilers {
		if err := reconciler.SetupWithManager(mgr, controller.Options{RateLimiter: common.BuildRateLimiter()}); err != nil {
			return err
		}
	}
	return nil
}
