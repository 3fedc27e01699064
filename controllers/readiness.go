package controllers

import (
	"errors"
	"strings"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/catalog"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

const maxReadyMessage = 4 << 10

// setReady sets Ready from the result of a check. An error that says nothing about the object is returned.
func setReady(readiness *v1alpha1.Readiness, generation int64, checked error) error {
	ready := metav1.Condition{
		Type:               v1alpha1.ConditionReady,
		Status:             metav1.ConditionTrue,
		Reason:             v1alpha1.ReasonReady,
		ObservedGeneration: generation,
	}
	if problem, ok := errors.AsType[*catalog.Problem](checked); ok {
		ready.Status, ready.Message = metav1.ConditionFalse, jsonvalue.Shorten(problem.Message, maxReadyMessage)
		ready.Reason = problem.Reason
	} else if checked != nil {
		return checked
	}
	readiness.ObservedGeneration = generation
	meta.SetStatusCondition(&readiness.Conditions, ready)
	return nil
}

// showWarnings repeats the warnings of an object that is ready in its condition, which kubectl get prints.
func showWarnings(readiness *v1alpha1.Readiness, warnings []string) {
	ready := meta.FindStatusCondition(readiness.Conditions, v1alpha1.ConditionReady)
	if ready != nil && ready.Status == metav1.ConditionTrue {
		ready.Message = strings.Join(warnings, " ")
	}
}
