package ledger

import (
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/api/v1alpha1"
)

// CheckID refuses an id of a run, thread or resource that the database could not tell from another.
func CheckID(id string) error {
	switch {
	case !utf8.ValidString(id):
		return errors.New("must be valid UTF-8")
	case strings.ContainsRune(id, '\uffff'):
		return errors.New("must not contain U+FFFF")
	}
	return nil
}

// checkIDs applies CheckID to a run's spec. In an applied run it also refuses U+FFFD, which is all that the API
// server leaves of a lone surrogate.
func checkIDs(object *v1alpha1.AgentRun) error {
	var memory v1alpha1.RunMemory
	if object.Spec.Memory != nil {
		memory = *object.Spec.Memory
	}
	for _, id := range []struct{ field, text string }{
		{"runId", object.Spec.RunID}, {"memory.thread", memory.Thread}, {"memory.resource", memory.Resource},
		{"resource", object.Spec.Resource},
	} {
		if err := CheckID(id.text); err != nil {
			return fmt.Errorf("%s: %w", id.field, err)
		}
		if !fromGateway(object) && strings.ContainsRune(id.text, utf8.RuneError) {
			return fmt.Errorf("%s: must not contain a lone surrogate or U+FFFD", id.field)
		}
	}
	return nil
}

func fromGateway(object *v1alpha1.AgentRun) bool {
	return object.Labels[v1alpha1.LabelCreatedBy] == v1alpha1.CreatedByGateway
}

// dropBadIDs takes ids that checkIDs refuses off an admission, so that the run fails without touching the
// thread or run that they could be taken for.
func (a *Admission) dropBadIDs() {
	a.badID = checkIDs(a.Object)
	if a.badID != nil {
		a.Object = a.Object.DeepCopy()
		a.Object.Spec.RunID, a.Object.Spec.Memory, a.Object.Spec.Resource = "", nil, ""
	}
}
