package ledger

import (
	"bytes"
	"encoding/json"
	"fmt"

	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

// verdict is an answer to an approval.
type verdict struct {
	Approved *bool  `json:"approved"`
	Reason   string `json:"reason"`
}

func parseVerdict(data json.RawMessage) (verdict, error) {
	var v verdict
	decoder := json.NewDecoder(bytes.NewReader(data))
	// A field such as args would suggest an approval of something other than what runs.
	decoder.DisallowUnknownFields()
	var err error
	if bytes.HasPrefix(data, []byte("{")) {
		err = decoder.Decode(&v)
	} else {
		err = decoder.Decode(&v.Approved)
	}
	if err != nil || v.Approved == nil {
		given := jsonvalue.Shorten(string(data), 100)
		return v, fmt.Errorf(`an approval takes true, false or {"approved": true or false, "reason": "…"}, not %s`, given)
	}
	return v, nil
}

// DenialStart begins the message of a task that was denied.
const DenialStart = "a person denied the call, so the tool did not run"

func (v verdict) denial() string {
	if v.Reason == "" {
		return DenialStart
	}
	return DenialStart + "; their reason: " + v.Reason
}

// Verdict returns what the data of an answer says to an approval, and with which reason. approved is nil if the data
// is no verdict.
func Verdict(data json.RawMessage) (approved *bool, reason string) {
	v, err := parseVerdict(data)
	if err != nil {
		return nil, ""
	}
	return v.Approved, v.Reason
}
