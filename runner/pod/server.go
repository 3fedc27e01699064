package pod

import (
	"bufio"
	"bytes"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/shim"
	"github.com/offstage-dev/offstage/runner"
)

const (
	// maxBodyBytes fits a report with the largest value, and a batch of lines that are all escapes.
	maxBodyBytes = 2 * runner.MaxResultBytes
	// statusNotYet makes the shim ask again.
	statusNotYet = http.StatusNoContent
)

func podPath(namespace, name string) string {
	return "/v1/namespaces/" + namespace + "/pods/" + name
}

// server listens for shims. Requests end with the manager, and the shims ask the next one.
func (r *Runner) server() manager.Runnable {
	mux := http.NewServeMux()
	for route, serve := range map[string]shimHandler{
		shim.RouteWork:   r.serveWork,
		shim.RouteOutput: serveOutput,
		shim.RouteReport: serveReport,
	} {
		mux.Handle("POST "+podPath("{namespace}", "{name}")+"/"+route, r.withSession(serve))
	}
	return manager.RunnableFunc(func(ctx context.Context) error {
		server := manager.Server{Name: "shim", ShutdownTimeout: new(time.Second), Server: &http.Server{
			Addr:              r.options.BindAddress,
			Handler:           http.MaxBytesHandler(mux, maxBodyBytes),
			BaseContext:       func(net.Listener) context.Context { return ctx },
			ReadHeaderTimeout: 10 * time.Second,
			ReadTimeout:       5 * time.Minute,
			IdleTimeout:       2 * time.Minute,
		}}
		if certificate := r.options.Certificate; certificate != nil {
			listener, err := tls.Listen("tcp", r.options.BindAddress, &tls.Config{GetCertificate: certificate.GetCertificate})
			if err != nil {
				return err
			}
			server.Listener = listener
		}
		return server.Start(ctx)
	})
}

// shimHandler answers a shim with a status and, for work, a body.
type shimHandler func(*http.Request, *session, *corev1.Pod) (int, []byte)

// withSession checks the shim's token, and holds its request until its pod has a session.
func (r *Runner) withSession(serve shimHandler) http.HandlerFunc {
	return func(w http.ResponseWriter, request *http.Request) {
		ctx, cancel := context.WithTimeout(request.Context(), shim.MaxHold)
		defer cancel()
		key := types.NamespacedName{Namespace: request.PathValue("namespace"), Name: request.PathValue("name")}
		token, _ := strings.CutPrefix(request.Header.Get("Authorization"), "Bearer ")

		var body []byte
		session, pod, status := r.awaitSession(ctx, key, token)
		if session != nil {
			status, body = serve(request.WithContext(ctx), session, pod)
		}
		w.WriteHeader(status)
		_, _ = w.Write(body)
	}
}

// awaitSession reads only the cache, so that strangers cause no API calls and an API outage stops no report.
func (r *Runner) awaitSession(
	ctx context.Context, key types.NamespacedName, token string,
) (*session, *corev1.Pod, int) {
	changed, stop := r.changes.watch(key)
	defer stop()
	for {
		var pod corev1.Pod
		if err := r.client.Get(ctx, key, &pod); err != nil {
			return nil, nil, http.StatusUnauthorized
		}
		// The shim can be quicker than the status that vouches for it.
		if installed := statusOf(&pod, shimContainer).State.Terminated; installed != nil {
			if installed.Message != shim.Fingerprint(token) {
				return nil, nil, http.StatusUnauthorized
			}
			if session := r.sessions.ofPod(pod.UID); session != nil {
				return session, &pod, http.StatusOK
			}
			if _, assigned := servedBy(&pod); assigned && retired(&pod) {
				return nil, nil, http.StatusGone
			}
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, nil, statusNotYet
		}
	}
}

// retired reports whether the end of the pod's attempt is known to be stored.
func retired(pod *corev1.Pod) bool {
	return !controllerutil.ContainsFinalizer(pod, Finalizer) &&
		(pod.DeletionTimestamp != nil || pod.Annotations[annotationKeepUntil] != "")
}

func (r *Runner) serveWork(request *http.Request, s *session, pod *corev1.Pod) (int, []byte) {
	work, err := r.work(request.Context(), s.attempt, pod)
	if err != nil {
		ctrl.LoggerFrom(request.Context()).Error(err, "Could not prepare a pod's work", "pod", s.pod)
		return http.StatusInternalServerError, nil
	}
	if isPastDeadline(s.attempt) {
		s.report(runner.Outcome{}, errTimedOut)
	} else if pod.DeletionTimestamp == nil && s.start() {
		return http.StatusOK, jsonvalue.Encode(work)
	}
	return awaitStored(request.Context(), s, http.StatusGone), nil
}

func serveOutput(request *http.Request, s *session, _ *corev1.Pod) (int, []byte) {
	var batch shim.Batch
	if err := json.NewDecoder(request.Body).Decode(&batch); err != nil {
		return http.StatusBadRequest, nil
	}
	if !s.publish(batch) {
		return awaitStored(request.Context(), s, http.StatusGone), nil
	}
	return http.StatusOK, nil
}

func serveReport(request *http.Request, s *session, pod *corev1.Pod) (int, []byte) {
	body := bufio.NewReader(request.Body)
	var report shim.Report
	head, err := body.ReadBytes('\n')
	if err != nil || json.Unmarshal(head, &report) != nil {
		return http.StatusBadRequest, nil
	}
	// A report that is sent again needs no second copy.
	if s.hasReport() {
		_, _ = io.Copy(io.Discard, body)
		return awaitStored(request.Context(), s, http.StatusOK), nil
	}
	value, err := s.claim.ReadAll(request.Context(), body, min(request.ContentLength, maxBodyBytes))
	if request.Context().Err() != nil && err != nil {
		_, _ = io.Copy(io.Discard, body)
		return statusNotYet, nil
	} else if err != nil {
		return http.StatusBadRequest, nil
	}
	s.report(interpret(report, value, pod))
	return awaitStored(request.Context(), s, http.StatusOK), nil
}

// awaitStored returns status once the end of the attempt is stored.
func awaitStored(ctx context.Context, s *session, status int) int {
	select {
	case <-s.closed:
		if s.stored {
			return status
		}
	case <-ctx.Done():
	}
	return statusNotYet
}

func interpret(report shim.Report, value []byte, pod *corev1.Pod) (runner.Outcome, error) {
	switch report.Ending {
	case shim.Completed, shim.Suspended:
		decoded, err := decode(value)
		return runner.Outcome{Value: decoded, Suspended: report.Ending == shim.Suspended}, err
	case shim.TooLarge:
		return runner.Outcome{}, runner.TooLarge()
	case shim.TimedOut:
		return runner.Outcome{}, errTimedOut
	case shim.OutOfMemory:
		return runner.Outcome{}, outOfMemory(pod)
	case shim.NotStarted:
		return runner.Outcome{}, permanent(ReasonCommandNotFound,
			fmt.Sprintf("the command could not be started in the image %s: %s", toolOf(pod).Image, report.Message))
	default:
		return runner.Outcome{}, failure(v1alpha1.ReasonToolError, report.Message)
	}
}

// decode turns the bytes that a command left into JSON.
func decode(value []byte) (json.RawMessage, error) {
	switch {
	case len(value) > runner.MaxResultBytes:
		return nil, runner.TooLarge()
	case len(value) == 0:
		return json.RawMessage("null"), nil
	case bytes.IndexByte(value, 0) >= 0:
		return nil, permanent(v1alpha1.ReasonInvalidResult,
			"the command ran, but its result is binary data: write text or JSON, such as a link, to $OFFSTAGE_RESULT")
	default:
		return jsonvalue.OrText(value), nil
	}
}
