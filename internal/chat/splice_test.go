package chat_test

import (
	"bytes"
	"strings"
	"testing"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

func TestChat(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Chat")
}

var _ = DescribeTable("Large messages are encoded as the plain encoder would", func(piece string) {
	text := strings.Repeat(piece, 100_001)
	messages := []chat.Message{chat.Say(chat.RoleUser, text), {Role: chat.RoleTool, Parts: []chat.Part{
		{Type: chat.PartToolResult, Result: jsonvalue.Encode(text)},
		{Type: chat.PartToolResult, Result: jsonvalue.Encode([]string{text})},
		{Type: chat.PartFile, Data: []byte(text)},
	}}}
	spliced := chat.Encode(messages)
	Expect(bytes.Equal(spliced, jsonvalue.Encode(messages))).To(BeTrue())
},
	Entry("plain", "x"), Entry("with escapes", "\"\\\n\x00<\u2028"), Entry("with wide characters", "a€😀"),
	Entry("not in UTF-8", "\x80"), Entry("blank", " "),
)
