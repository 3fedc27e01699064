package model_test

import (
	"net/http"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/internal/chat"
)

var _ = Describe("A file", func() {
	var (
		// Its media type is the client's wrong guess.
		gif    = chat.Part{MediaType: "image/jpeg", Data: []byte("GIF89a")}
		pdf    = chat.Part{MediaType: "application/pdf", Filename: "a.pdf", Data: []byte("%PDF-1")}
		linked = chat.Part{MediaType: "image/*", URL: "https://files.test/a.png"}
		zip    = chat.Part{MediaType: "application/zip", Filename: "a.zip", Data: []byte("PK")}
	)
	sending := func(files ...chat.Part) chat.Message {
		for i := range files {
			files[i].Type = chat.PartFile
		}
		return stored(chat.Message{Role: chat.RoleUser, Parts: files})
	}

	DescribeTable("reaches the provider in its words", func(name, path, expected string) {
		Expect(serveAs(name).sent(ask(sending(gif, pdf, linked))).get(path)).To(MatchJSON(expected))
	},
		Entry("through Chat Completions", completions.model, "messages.1.content", `[
			{"type":"image_url","image_url":{"url":"data:image/gif;base64,R0lGODlh"}},
			{"type":"file","file":{"filename":"a.pdf","file_data":"data:application/pdf;base64,JVBERi0x"}},
			{"type":"image_url","image_url":{"url":"https://files.test/a.png"}}]`),
		Entry("through Responses", responses.model, "input.0.content", `[
			{"type":"input_image","detail":"auto","image_url":"data:image/gif;base64,R0lGODlh"},
			{"type":"input_file","filename":"a.pdf","file_data":"data:application/pdf;base64,JVBERi0x"},
			{"type":"input_image","detail":"auto","image_url":"https://files.test/a.png"}]`),
		Entry("with Anthropic", anthropic.model, "messages.0.content", `[
			{"type":"image","source":{"type":"base64","media_type":"image/gif","data":"R0lGODlh"}},
			{"type":"document","title":"a.pdf","source":{"type":"base64","media_type":"application/pdf","data":"JVBERi0x"}},
			{"type":"image","source":{"type":"url","url":"https://files.test/a.png"}}]`),
		Entry("with Gemini", gemini.model, "contents.0.parts", `[
			{"inlineData":{"mimeType":"image/gif","data":"R0lGODlh"}},
			{"inlineData":{"mimeType":"application/pdf","data":"JVBERi0x"}},
			{"fileData":{"mimeType":"image/png","fileUri":"https://files.test/a.png"}}]`),
	)

	It("reaches Bedrock under a name of its own, with text beside it", func() {
		asURL := chat.Part{URL: "data:image/gif;base64,R0lGODlh"}
		Expect(serveAs(bedrock.model).sent(ask(sending(asURL, pdf, pdf))).get("messages.0.content")).To(MatchJSON(`[
			{"image":{"format":"gif","source":{"bytes":"R0lGODlh"}}},
			{"document":{"format":"pdf","name":"document 1","source":{"bytes":"JVBERi0x"}}},
			{"document":{"format":"pdf","name":"document 2","source":{"bytes":"JVBERi0x"}}},
			{"text":"File \"a.pdf\" (application/pdf)"}]`))
	})

	It("becomes text if that is what it holds", func() {
		csv := chat.Part{MediaType: "Text/CSV; charset=utf-8", Filename: "a.csv", Data: []byte("a,b")}
		Expect(serveAs(compatible).sent(ask(sending(csv))).get("messages.1.content")).To(Equal(`"File \"a.csv\" (text/csv):\na,b"`))
	})

	DescribeTable("that cannot be carried fails its own turn and no later one", func(name string, file chat.Part) {
		p := serveAs(name)
		Expect(p.failure(ask(sending(file))).Message).To(ContainSubstring("cannot take the file"))
		Expect(p.received()).To(BeEmpty())
		Expect(p.sent(ask(sending(file), user("Never mind."))).body).To(ContainSubstring("This model cannot take the file"))
	},
		Entry("for its type", anthropic.model, zip),
		Entry("for being a URL", bedrock.model, linked),
		Entry("for being in a bucket", gemini.model, chat.Part{MediaType: "application/pdf", URL: "gs://private/a.pdf"}),
	)

	It("that the provider refuses fails its own turn and no later one", func() {
		refuse := respond(http.StatusBadRequest, `{"error":{"message":"Could not process image"}}`)
		p := serve(anthropic.model, refuse, refuse, refuse, refuse, anthropic.reply())
		Expect(p.failure(ask(sending(gif))).Message).To(Equal("Could not process image"))
		Expect(p.sent(ask(sending(gif), user("Never mind."))).body).To(And(ContainSubstring("cannot take the file"), Not(ContainSubstring("R0lGODlh"))))
	})
})
