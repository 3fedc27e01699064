package model

import (
	"io"

	"github.com/offstage-dev/offstage/internal/chat"
)

// bedrockWholeAPI is Converse without a stream, for the models that take tools only so.
var bedrockWholeAPI = func() protocol {
	whole := bedrockAPI
	whole.route, whole.read = routeBedrock("converse"), readBedrockWhole
	return whole
}()

type bedrockReply struct {
	Output struct {
		Message bedrockMessage `json:"message"`
	} `json:"output"`
	StopReason string       `json:"stopReason"`
	Usage      bedrockUsage `json:"usage"`
}

func readBedrockWhole(body io.Reader, d *draft) error {
	data, err := io.ReadAll(io.LimitReader(body, maxReplyBytes+1))
	if err != nil {
		return err
	}
	if len(data) > maxReplyBytes {
		return tooLarge()
	}
	reply, err := decodeEvent[bedrockReply](data)
	if err != nil {
		return err
	}
	for _, content := range reply.Output.Message.Content {
		if reasoning := content.ReasoningContent; reasoning.ReasoningText.Text+reasoning.RedactedContent != "" {
			b := d.begin(chat.PartReasoning)
			d.write(b, reasoning.ReasoningText.Text)
			d.appendField(&b.fields.Signature, reasoning.ReasoningText.Signature)
			d.appendField(&b.fields.Redacted, reasoning.RedactedContent)
		}
		d.say(chat.PartText, content.Text)
		if call := content.ToolUse; call.Name != "" {
			d.write(d.call(call.ToolUseID, call.Name), string(call.Input))
		}
	}
	d.usage = reply.Usage.total()
	d.finish, err = claudeFinish(reply.StopReason)
	return err
}
