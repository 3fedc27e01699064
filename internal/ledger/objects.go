package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
	"github.com/offstage-dev/offstage/internal/payload"
	"github.com/offstage-dev/offstage/internal/store"
	"github.com/offstage-dev/offstage/internal/telemetry"
)

// CancelledByAnnotation is the message of what a user cancelled with kubectl.
const CancelledByAnnotation = "cancelled with the annotation " + v1alpha1.AnnotationCancel

// CancelRequested reports whether an object's annotation asks to cancel it, in any of the ways that people say yes.
func CancelRequested(object metav1.Object) bool {
	value := strings.Trim(object.GetAnnotations()[v1alpha1.AnnotationCancel], " \t\r\n\"'")
	return slices.Contains([]string{"true", "yes", "y", "1", "on"}, strings.ToLower(value))
}

func objectKey(object metav1.Object) types.NamespacedName {
	return types.NamespacedName{Namespace: object.GetNamespace(), Name: object.GetName()}
}

// begun reports whether a status shows work. To admit such an object would do that work twice.
func begun(status v1alpha1.Progress) bool {
	return status.StartedAt != nil || status.Phase != "" && status.Phase != v1alpha1.PhasePending
}

// madeFromRecord reports whether Offstage created a run's object after its record. Without that record, the work
// may have begun whatever the status says.
func madeFromRecord(object *v1alpha1.AgentRun) bool {
	isSubagent := object.Labels[v1alpha1.LabelCreatedBy] == v1alpha1.CreatedBySubagentCall
	return isSubagent || object.Annotations[v1alpha1.AnnotationRecord] != ""
}

// Belongs reports whether a task's object is that of a record.
func Belongs(object *v1alpha1.BackgroundTask, call *store.Call) bool {
	if call.UID != "" {
		return call.UID == object.UID
	}
	return (object.Spec.Origin != nil || object.Spec.RetryOf != "" && call.RetryOf.ID != "") && call.GoneAt.IsZero()
}

// Behind reports whether a task's object holds anything that ObserveTask has yet to take in.
func Behind(call *store.Call, object *v1alpha1.BackgroundTask) bool {
	return call.UID != object.UID || call.Open() && CancelRequested(object) || TaskIsAhead(call, &object.Status) ||
		!maps.EqualFunc(resumeAnnotations(object), call.Annotations, func(text string, seen store.Annotation) bool {
			return digest(text) == seen.Digest
		})
}

func resumeAnnotations(object metav1.Object) map[string]string {
	found := maps.Clone(object.GetAnnotations())
	maps.DeleteFunc(found, func(key, _ string) bool { return !strings.HasPrefix(key, v1alpha1.AnnotationResume) })
	return found
}

// Observation is a task's record after ObserveTask.
type Observation struct {
	Call *store.Call
	// Warnings are about answers that stay on the object but do nothing.
	Warnings []string
}

// ObserveTask takes in a BackgroundTask: its existence, a request to cancel it, and its answers.
// known is the latest record with the object's name, if there is one.
func (l *Ledger) ObserveTask(object *v1alpha1.BackgroundTask, known *store.Call) (Observation, error) {
	ref := store.Ref{Conversation: string(object.UID), ID: string(object.UID)}
	if known != nil && Belongs(object, known) {
		ref = known.Ref()
	} else if known != nil {
		if err := IgnoreStale(l.DropTask(known.Ref())); err != nil {
			return Observation{}, err
		}
	}
	return returning(l, func(seen *Observation) edit {
		return edit{ref.Conversation, func(c *change) (err error) {
			if seen.Call, err = c.recordOf(object, ref.ID); err != nil {
				return err
			}
			call := seen.Call
			if err := c.adoptTask(call, &object.Status); err != nil {
				return err
			}
			if CancelRequested(object) {
				if err := c.cancelCall(call, v1alpha1.ReasonCancelled, CancelledByAnnotation); err != nil {
					return err
				}
			}
			seen.Warnings, err = c.takeAnnotations(call, resumeAnnotations(object))
			c.SaveCall(call)
			return err
		}}
	})
}

// recordOf returns the record with an id, joined to its object. A task written by hand gets its record here.
func (c *change) recordOf(object *v1alpha1.BackgroundTask, id string) (*store.Call, error) {
	call, err := c.Call(id)
	switch {
	case errors.Is(err, store.ErrNotFound) && id == string(object.UID):
		return c.admitTask(object)
	case err != nil:
		return nil, staleIfMissing(err)
	case !Belongs(object, call):
		return nil, ErrStale
	case call.UID == "":
		call.UID = object.UID
		if call.Suspended() {
			c.notifyTask(store.TaskSuspended, call)
		}
	}
	return call, nil
}

func (c *change) admitTask(object *v1alpha1.BackgroundTask) (*store.Call, error) {
	spec, id := &object.Spec, string(object.UID)
	call := &store.Call{
		Lifecycle: c.begin(id, object.Namespace, object.Name),
		Mode:      store.ModeBackground, Tool: spec.Tool, ToolName: spec.Tool, Args: payload.Value{JSON: json.RawMessage("{}")},
		Asked: v1alpha1.Execution{Timeout: spec.Timeout, MaxRetries: spec.MaxRetries, SuspendTimeout: spec.SuspendTimeout},
	}
	call.UID, call.Traceparent = object.UID, telemetry.Clean(object.Annotations[v1alpha1.AnnotationTraceparent])
	c.noteTransition(call)
	if problem := errors.Join(checkDepth("args", spec.Args), checkDepth("context", spec.Context)); problem != nil {
		return call, c.failCall(call, v1alpha1.ReasonInvalidSpec, problem.Error())
	}
	if spec.Args != nil {
		call.Args = c.Keep(id, spec.Args.Raw)
	}
	if spec.Context != nil {
		call.Context = c.Keep(id, spec.Context.Raw)
	}
	switch {
	case begun(object.Status.Progress):
		return call, c.failCall(call, v1alpha1.ReasonRecordLost, lostMessage)
	case spec.RetryOf != "":
		return call, c.failCall(call, v1alpha1.ReasonInvalidSpec, retryByHand)
	case spec.Origin != nil:
		return call, c.failCall(call, v1alpha1.ReasonRecordLost, "spec.origin: no run made this task; leave origin out of a task that you write")
	}
	return call, nil
}

func checkDepth(field string, value *apiextensionsv1.JSON) error {
	if value == nil || jsonvalue.CheckDepth(value.Raw) == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", field, jsonvalue.ErrTooDeep)
}

// DropTask cancels a task whose object is gone.
func (l *Ledger) DropTask(ref store.Ref) error {
	return l.write(onCall(ref, (*change).dropTask))
}

func (c *change) dropTask(call *store.Call) error {
	if call.GoneAt.IsZero() {
		call.GoneAt = c.Now
		c.SaveCall(call)
	}
	return c.cancelCall(call, v1alpha1.ReasonDeleted, "the task was deleted")
}

func (c *change) takeAnnotations(call *store.Call, annotations map[string]string) (warnings []string, err error) {
	// An early answer can be taken back or changed until its suspension comes.
	maps.DeleteFunc(call.Annotations, func(key string, seen store.Annotation) bool {
		text, present := annotations[key]
		return !present || digest(text) != seen.Digest
	})
	maps.DeleteFunc(call.Answers, func(number int32, answer store.Answer) bool {
		_, stands := call.Annotations[answer.Annotation]
		return answer.Annotation != "" && !stands && !accepted(call, number)
	})

	for _, key := range slices.Sorted(maps.Keys(annotations)) {
		if _, seen := call.Annotations[key]; seen {
			continue
		}
		if call.Annotations == nil {
			call.Annotations = map[string]store.Annotation{}
		}
		seen := store.Annotation{Digest: digest(annotations[key])}
		number, err := c.takeAnnotation(call, key, annotations[key])
		if refusal, refused := errors.AsType[*Refusal](err); refused && accepted(call, number) {
			warnings = append(warnings, key+": "+refusal.Message)
		} else if refused {
			seen.Refused, call.RefusedAnswer = refusal.Message, key+": "+refusal.Message
		} else if err != nil {
			return nil, err
		}
		call.Annotations[key] = seen
	}
	return warnings, nil
}

func (c *change) takeAnnotation(call *store.Call, key, text string) (int32, error) {
	number, ok := parseResumeKey(key)
	if !ok {
		return 0, refuse("the key must be %s or %[1]s.N, where N counts suspensions from 1", v1alpha1.AnnotationResume)
	}
	data, err := jsonvalue.Answer(text)
	if err != nil && accepted(call, number) {
		return number, alreadyAnswered(call, number)
	} else if err != nil {
		return number, &Refusal{Message: err.Error()}
	}
	return number, c.takeAnswer(call, number, data, store.Answer{Annotation: key})
}

// parseResumeKey returns the number of the suspension that an annotation answers.
func parseResumeKey(key string) (number int32, ok bool) {
	if key == v1alpha1.AnnotationResume {
		return 1, true
	}
	digits, numbered := strings.CutPrefix(key, v1alpha1.AnnotationResume+".")
	parsed, err := strconv.ParseInt(digits, 10, 32)
	return int32(parsed), numbered && err == nil && parsed >= 1
}
