package operator

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"slices"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/utils/clock"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/cache"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metricsserver "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/controllers"
	"github.com/offstage-dev/offstage/internal/callbacks"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/certs"
	"github.com/offstage-dev/offstage/internal/dispatch"
	"github.com/offstage-dev/offstage/internal/gateway"
	"github.com/offstage-dev/offstage/internal/intake"
	"github.com/offstage-dev/offstage/internal/issuers"
	"github.com/offstage-dev/offstage/internal/ledger"
	"github.com/offstage-dev/offstage/internal/memory"
	"github.com/offstage-dev/offstage/internal/model"
	"github.com/offstage-dev/offstage/internal/netguard"
	"github.com/offstage-dev/offstage/internal/service"
	"github.com/offstage-dev/offstage/internal/stepper"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
	"github.com/offstage-dev/offstage/internal/trigger"
	"github.com/offstage-dev/offstage/internal/watch"
	"github.com/offstage-dev/offstage/runner"
	httprunner "github.com/offstage-dev/offstage/runner/http"
	"github.com/offstage-dev/offstage/runner/mcp"
	"github.com/offstage-dev/offstage/runner/pod"
)

// parts are the pieces of one running manager.
type parts struct {
	*options
	manager    ctrl.Manager
	store      *store.Store
	catalog    *catalog.Catalog
	ledger     *ledger.Ledger
	dispatcher *dispatch.Dispatcher
	stepper    *stepper.Stepper
	intake     *intake.Intake
	audit      *controllers.Audit
	clock      clock.RealClock
	memory     memory.Budget
	courier    *callbacks.Courier
	// certificate is that of the gateway's TLS port.
	certificate certs.Source
	// leading is closed once this replica leads and has audited its records.
	leading chan struct{}
	// term ends when this replica resigns.
	term    context.Context
	endTerm context.CancelFunc
	ready   atomic.Bool
}

// Run runs the manager until ctx ends, and then drains it. It waits while another manager has the database.
func (o *Operator) Run(ctx context.Context, config *rest.Config) (err error) {
	if err := errors.Join(o.options.complete(), o.checkCallbacks()); err != nil {
		return err
	}
	if err := checkCRDs(config); err != nil {
		return err
	}
	stopTracing, err := telemetry.StartTracing(ctx)
	if err != nil {
		return fmt.Errorf("starting to trace: %w", err)
	}
	defer func() {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
		defer cancel()
		if err := stopTracing(ctx); err != nil {
			ctrl.LoggerFrom(ctx).Error(err, "Could not send the last spans")
		}
	}()
	p := &parts{options: &o.options, leading: make(chan struct{}), memory: memory.NewBudget()}
	p.term, p.endTerm = context.WithCancel(context.Background())
	defer p.endTerm()
	p.store, err = store.Open(ctx, store.Options{
		Location: p.database, Address: shimAddress(p.replicaAddress, p.pod), StepLimit: p.stepConcurrency, Clock: p.clock,
		Memory: p.memory.Changes,
	})
	if errors.Is(err, context.Canceled) {
		return nil
	} else if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, p.store.Close()) }()
	if p.manager, err = p.newManager(config); err != nil {
		return err
	}
	if err := p.loadCertificates(ctx); err != nil {
		return err
	}

	guarded := netguard.Guard{AllowLoopback: p.allowLoopback}.Client()
	mcpRunner := mcp.New(guarded)
	defer mcpRunner.Close()
	podRunner, err := pod.Setup(p.manager, p.pod)
	if err != nil {
		return err
	}
	p.assemble(o, guarded, map[v1alpha1.RunnerKind]runner.Runner{
		v1alpha1.RunnerHTTP: httprunner.New(guarded), v1alpha1.RunnerMCP: mcpRunner,
		v1alpha1.RunnerFunction: &o.Functions, v1alpha1.RunnerPod: podRunner,
	})

	// The controllers and the gateway go on while the work drains, so that its outcomes are seen.
	alive, stop := context.WithCancel(context.WithoutCancel(ctx))
	defer stop()
	defer context.AfterFunc(ctx, func() {
		if !p.ready.Load() {
			stop()
		}
	})()
	if err := p.register(ctx, alive, stop); meta.IsNoMatchError(err) {
		return fmt.Errorf("the cluster lacks Offstage's CRDs; apply config/crd: %w", err)
	} else if err != nil {
		return err
	}
	return p.manager.Start(alive)
}

func (o *Operator) checkCallbacks() error {
	s := &o.options
	for _, callback := range slices.Concat(s.onComplete, s.onFailed, s.onSuspended, s.onCancelled) {
		if callback.Function != nil && !o.Hooks.HasCallback(callback.Function.Name) {
			return fmt.Errorf("no callback named %q is registered in Hooks", callback.Function.Name)
		}
	}
	return nil
}

func (p *parts) newManager(config *rest.Config) (ctrl.Manager, error) {
	scheme := runtime.NewScheme()
	if err := errors.Join(corev1.AddToScheme(scheme), v1alpha1.AddToScheme(scheme)); err != nil {
		return nil, err
	}
	config = rest.CopyConfig(config)
	config.QPS = -1
	var namespaces map[string]cache.Config
	if len(p.namespaces) > 0 {
		namespaces = map[string]cache.Config{}
	}
	for _, namespace := range p.namespaces {
		namespaces[namespace] = cache.Config{}
	}
	mgr, err := ctrl.NewManager(config, ctrl.Options{
		Scheme:                 scheme,
		Metrics:                metricsserver.Options{BindAddress: p.metricsAddress},
		PprofBindAddress:       p.pprofAddress,
		HealthProbeBindAddress: p.healthAddress,
		Cache: cache.Options{
			DefaultNamespaces: namespaces,
			DefaultTransform:  cache.TransformStripManagedFields(),
			ByObject:          map[client.Object]cache.ByObject{&corev1.Pod{}: {Label: pod.CacheSelector()}},
		},
		GracefulShutdownTimeout: new(p.drainTimeout + 5*time.Second),
	})
	return ledManager{mgr, p.leading, p.term}, err
}

func (p *parts) assemble(o *Operator, guarded *http.Client, runners map[v1alpha1.RunnerKind]runner.Runner) {
	p.catalog = &catalog.Catalog{
		Cache: p.manager.GetCache(), Live: p.manager.GetAPIReader(), Policy: p.policy, Runners: runners, Functions: &o.Hooks,
		Issuers: issuers.NewVerifier(netguard.Guard{AllowLoopback: p.allowLoopback}, p.clock),
	}
	p.ledger = &ledger.Ledger{
		Store: p.store, RetryDelay: p.retryDelay, Retention: p.retention,
		OnComplete: p.onComplete, OnFailed: p.onFailed, OnSuspended: p.onSuspended, OnCancelled: p.onCancelled,
	}
	p.intake = &intake.Intake{Ledger: p.ledger, Catalog: p.catalog, Cache: p.manager.GetCache()}
	p.audit = &controllers.Audit{Ledger: p.ledger, Cache: p.manager.GetCache(), Live: p.manager.GetAPIReader()}
	p.dispatcher = dispatch.New(dispatch.Config{
		Ledger: p.ledger, Catalog: p.catalog, Limits: p.limits, Clock: p.clock, Memory: p.memory,
	})
	p.stepper = stepper.New(stepper.Config{
		Ledger: p.ledger, Catalog: p.catalog, Dispatcher: p.dispatcher, Model: model.NewClient(guarded, p.model),
		Hooks: &o.Hooks, Backpressure: p.backpressure, Concurrency: p.stepConcurrency, Clock: p.clock, Memory: p.memory,
	})
	p.courier = &callbacks.Courier{
		Store: p.store, Catalog: p.catalog, Hooks: &o.Hooks, ManagerSigner: p.signer, Clock: p.clock,
		Memory:  p.memory.Callbacks,
		Guarded: guarded, Trusted: netguard.Guard{AllowLoopback: true}.Client(), StopJob: p.dispatcher.StopJob,
	}
}

// register adds everything to the manager. The work drains when ctx ends, and then calls stop, which ends alive.
func (p *parts) register(ctx, alive context.Context, stop func()) error {
	mgr := p.manager
	clientCA, err := p.clientCA(ctx, alive)
	if err != nil {
		return err
	}
	access, err := gateway.NewAccess(mgr.GetConfig(), mgr.GetHTTPClient(), clientCA)
	if err != nil {
		return err
	}
	eraser, err := p.setUpErasure(alive)
	if err != nil {
		return err
	}
	starter := trigger.New(trigger.Config{
		Intake: p.intake, Client: mgr.GetClient(), Clock: p.clock, MaxObjectDelay: p.maxObjectDelay,
	})
	api := &gateway.Gateway{
		Options: p.gateway, Access: access, Client: mgr.GetClient(), Store: p.store, Catalog: p.catalog, Memory: p.memory,
		Hub: watch.NewHub(mgr.GetCache(), p.store),
		Service: &service.Service{
			Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Heartbeat: p.gateway.Heartbeat,
			Store: p.store, Ledger: p.ledger, Catalog: p.catalog, Intake: p.intake, MaxObjectDelay: p.maxObjectDelay,
			Eraser: eraser, Namespaces: p.intake.Namespaces, Triggers: starter,
		},
	}
	server := api.Server(alive)
	// Requests wait on the socket until the caches are filled, instead of being refused.
	if server.Listener, err = new(net.ListenConfig).Listen(ctx, "tcp", p.gateway.BindAddress); err != nil {
		return fmt.Errorf("--gateway-bind-address: %w", err)
	}
	return errors.Join(
		p.catalog.Watch(ctx), p.catalog.FollowTools(alive),
		p.intake.Watch(ctx), p.watch(ctx, &v1alpha1.BackgroundTask{}), p.watch(ctx, &v1alpha1.AgentTrigger{}),
		(&controllers.ToolReconciler{Catalog: p.catalog, Clock: p.clock}).SetupWithManager(mgr),
		(&controllers.AgentReconciler{Catalog: p.catalog, Clock: p.clock}).SetupWithManager(mgr),
		(&controllers.RunReconciler{Ledger: p.ledger, Intake: p.intake, Clock: p.clock}).SetupWithManager(mgr),
		(&controllers.TaskReconciler{Ledger: p.ledger, Namespaces: p.intake.Namespaces, Clock: p.clock}).
			SetupWithManager(mgr),
		(&controllers.TriggerReconciler{Starter: starter, Store: p.store, Namespaces: p.namespaces}).
			SetupWithManager(mgr),
		mgr.Add(everyReplica(server.Start)),
		p.serveTLS(ctx, api.Server(alive)),
		mgr.Add(manager.RunnableFunc(func(ctx context.Context) error { return p.store.SweepEvery(ctx, p.taskEventLife) })),
		mgr.Add(everyReplica(func(running context.Context) error {
			err := p.work(ctx, running)
			// An error stops the manager by itself, and would go unreported after stop.
			if err == nil {
				stop()
			}
			return err
		})),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("working", func(*http.Request) error {
			// A manager with no other to take its place stays ready, so that its Services reach it while it drains.
			if !p.ready.Load() || ctx.Err() != nil && p.store.Shared() {
				return errors.New("starting or draining")
			}
			return nil
		}),
	)
}

// watch fills a cache on every replica, so that one which takes the lead can start at once.
func (p *parts) watch(ctx context.Context, object client.Object) error {
	_, err := p.manager.GetCache().GetInformer(ctx, object)
	return err
}
