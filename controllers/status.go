package controllers

import (
	"sync"
	"time"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	kubejson "k8s.io/apimachinery/pkg/util/json"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/schema"
	"github.com/offstage-dev/offstage/internal/store"
)

// seconds rounds as the API server does, so that a status that was written compares as equal.
func seconds(t time.Time) metav1.Time { return metav1.NewTime(t.Truncate(time.Second)) }

func optional(t time.Time) *metav1.Time {
	if t.IsZero() {
		return nil
	}
	return new(seconds(t))
}

func progressOf(record *store.Lifecycle, generation int64) v1alpha1.Progress {
	phase := metav1.Condition{
		Type: string(record.Phase), Status: metav1.ConditionTrue, Reason: record.Reason, Message: record.Message,
		ObservedGeneration: generation, LastTransitionTime: seconds(record.PhaseAt),
	}
	finished := phase
	finished.Type = v1alpha1.ConditionFinished
	if record.Open() {
		finished.Status, finished.Message, finished.LastTransitionTime = metav1.ConditionFalse, "", seconds(record.CreatedAt)
	}
	// Flux and kstatus read these three.
	ready := finished
	ready.Type, ready.Status, ready.Message = v1alpha1.ConditionReady, metav1.ConditionFalse, ""
	conditions := []metav1.Condition{phase, finished}
	switch abnormal := phase; {
	case record.Phase == v1alpha1.PhaseCompleted:
		ready.Status = metav1.ConditionTrue
	case record.Open():
		abnormal.Type, abnormal.LastTransitionTime = v1alpha1.ConditionReconciling, seconds(record.CreatedAt)
		conditions = append(conditions, abnormal)
	default:
		abnormal.Type = v1alpha1.ConditionStalled
		conditions = append(conditions, abnormal)
	}
	return v1alpha1.Progress{
		Phase: record.Phase, Reason: record.Reason, Message: record.Message, ObservedGeneration: generation,
		Conditions: append(conditions, ready), StartedAt: optional(record.StartedAt), FinishedAt: optional(record.FinishedAt),
	}
}

// fit returns a value as an object can hold it: whole, or as a preview.
func fit(value payload.Value) (*apiextensionsv1.JSON, *v1alpha1.Preview) {
	if value.JSON == nil {
		return nil, value.Preview
	}
	// The API server refuses some valid JSON, such as 1e999.
	var decoded any
	if kubejson.Unmarshal(value.JSON, &decoded) != nil {
		return nil, payload.PreviewOf(value.JSON)
	}
	return &apiextensionsv1.JSON{Raw: value.JSON}, nil
}

func taskStatus(call *store.Call, generation int64) v1alpha1.BackgroundTaskStatus {
	status := v1alpha1.BackgroundTaskStatus{
		Progress: progressOf(&call.Lifecycle, generation),
		Attempt:  call.Attempt, Error: call.Error, RefusedAnswer: call.RefusedAnswer, SubagentRun: call.ChildName,
		RetriedAs: call.RetriedAs.Name,
	}
	status.Result, status.ResultPreview = fit(call.Result)
	if suspension := call.Suspension; suspension != nil {
		status.Suspension = &v1alpha1.Suspension{
			Number: suspension.Number, Approval: suspension.Approval, SuspendedAt: seconds(suspension.At),
			AnsweredBy: call.Answers[suspension.Number].By,
		}
		status.Suspension.Payload, status.Suspension.PayloadPreview = fit(suspension.Payload)
	}
	for _, t := range call.History {
		status.History = append(status.History, v1alpha1.Transition{Number: t.Number, Phase: t.Phase, Reason: t.Reason, At: seconds(t.At)})
	}
	return status
}

// sameTaskStatus leaves out users' JSON, which the API server rewrites and which never changes by itself.
func sameTaskStatus(a, b v1alpha1.BackgroundTaskStatus) bool {
	for _, status := range []*v1alpha1.BackgroundTaskStatus{&a, &b} {
		status.Result = nil
		if status.Suspension != nil {
			status.Suspension = new(*status.Suspension)
			status.Suspension.Payload = nil
		}
	}
	return equality.Semantic.DeepEqual(a, b)
}

// readingLargeText keeps reconcilers from holding more than one large answer between them.
var readingLargeText sync.Mutex

func runStatus(db *store.Reader, run *store.Run, generation int64) (v1alpha1.AgentRunStatus, error) {
	status := v1alpha1.AgentRunStatus{
		Progress: progressOf(&run.Lifecycle, generation),
		Turns:    run.Turns, Usage: run.Usage, Tasks: run.Tasks, ContinuedBy: run.ContinuedBy,
		RetriedAs: run.RetriedAs.Name, ShortenedResults: run.Shortened,
		Warnings: schema.Misspellings("outputSchema", run.Options.OutputSchema),
	}
	if run.Text.Payload != 0 {
		readingLargeText.Lock()
		defer readingLargeText.Unlock()
	}
	raw, err := db.Load(run.Text)
	text := jsonvalue.Text(raw)
	status.Text = jsonvalue.Head(text, payload.InlineBytes)
	if len(status.Text) < len(text) {
		status.TextBytes = int64(len(text))
	}
	return status, err
}
