package chat_test

import (
	"encoding/json"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/chat"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

var _ = DescribeTable("An excerpt has the true start and end of a text, wherever its JSON is cut", func(raw string) {
	value := json.RawMessage(raw)
	text := jsonvalue.Text(value)
	for size := 60; size < 160; size++ {
		excerpt := chat.ExcerptOfJSON(value[:size], value[len(value)-size:], len(value))
		for _, e := range []chat.Excerpt{excerpt, excerpt.Within(21)} {
			Expect(text).To(And(HavePrefix(e.Head), HaveSuffix(e.Tail)), "cut at %d", size)
			Expect([]string{e.Head, e.Tail}).NotTo(ContainElement(""))
		}
	}
},
	Entry("with escapes", `"`+strings.Repeat(`x\n\"\\\t\u00e9\ud83d\ude00\\n`, 20)+`"`),
	Entry("with long characters", `"`+strings.Repeat("é語😀", 50)+`"`),
	Entry("that is no string", `[`+strings.Repeat(`{"語":"\n"},`, 50)+`1]`),
)
