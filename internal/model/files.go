package model

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"mime"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/offstage-dev/offstage/internal/chat"
)

const mediaTypePDF = "application/pdf"

// documentFormats are the extensions of documents that are not plain text.
var documentFormats = map[string]string{
	mediaTypePDF:               "pdf",
	"application/msword":       "doc",
	"application/vnd.ms-excel": "xls",
	"application/vnd.openxmlformats-officedocument.wordprocessingml.document": "docx",
	"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet":       "xlsx",
}

// plainFile gives a file its usual media type, and turns one that holds text into text, which every model reads.
func plainFile(file chat.Part) chat.Part {
	if head, encoded, ok := strings.Cut(file.URL, ";base64,"); ok && strings.HasPrefix(head, "data:") {
		if data, err := base64.StdEncoding.DecodeString(encoded); err == nil {
			file.MediaType, file.Data, file.URL = cmp.Or(strings.TrimPrefix(head, "data:"), file.MediaType), data, ""
		}
	}
	isVague := file.MediaType == "" || strings.HasSuffix(file.MediaType, "/*")
	if address, err := url.Parse(file.URL); err == nil && isVague {
		file.MediaType = cmp.Or(mime.TypeByExtension(path.Ext(address.Path)), file.MediaType)
	}
	if len(file.Data) > 0 && (file.MediaType == "" || isImage(file)) {
		// Providers check an image against its media type, which clients often guess.
		if found := http.DetectContentType(file.Data); file.MediaType == "" || strings.HasPrefix(found, "image/") {
			file.MediaType = found
		}
	}
	mediaType, _, _ := strings.Cut(file.MediaType, ";")
	file.MediaType = strings.ToLower(strings.TrimSpace(mediaType))
	if file.URL == "" && isText(file.MediaType) && utf8.Valid(file.Data) {
		return chat.Part{Type: chat.PartText, Text: fmt.Sprintf("File %s:\n%s", describe(file), file.Data)}
	}
	return file
}

func isText(mediaType string) bool {
	return strings.HasPrefix(mediaType, "text/") || strings.HasSuffix(mediaType, "json") ||
		strings.HasSuffix(mediaType, "yaml") || strings.HasSuffix(mediaType, "/xml") || strings.HasSuffix(mediaType, "+xml")
}

func isImage(file chat.Part) bool { return strings.HasPrefix(file.MediaType, "image/") }

// isWebImage is true of the formats that every provider reads. Behind a URL, the format is the provider's to find.
func isWebImage(file chat.Part) bool {
	if isImage(file) && file.URL != "" {
		return true
	}
	return slices.Contains([]string{"image/png", "image/jpeg", "image/gif", "image/webp"}, file.MediaType)
}

// isReachable refuses URLs such as gs:// and file://, which a provider would read with rights that are not the
// sender's.
func isReachable(file chat.Part) bool {
	scheme, _, _ := strings.Cut(file.URL, "://")
	return file.URL == "" || strings.EqualFold(scheme, "https") || strings.EqualFold(scheme, "http")
}

func fileNote(file chat.Part) chat.Part {
	return chat.Part{Type: chat.PartText, Text: "(This model cannot take the file " + describe(file) + ".)"}
}

func describe(file chat.Part) string {
	kind := file.MediaType
	if file.URL != "" {
		kind += ", by URL"
	}
	return fmt.Sprintf("%q (%s)", cmp.Or(file.Filename, "unnamed"), kind)
}

// fileURL returns the file's URL, or its data as one.
func fileURL(file chat.Part) string {
	if file.URL != "" {
		return file.URL
	}
	return "data:" + file.MediaType + ";base64," + base64.StdEncoding.EncodeToString(file.Data)
}

// filename returns a name, which OpenAI demands of a document.
func filename(file chat.Part) string {
	_, subtype, _ := strings.Cut(file.MediaType, "/")
	return cmp.Or(file.Filename, "file."+cmp.Or(documentFormats[file.MediaType], subtype))
}

// screenFiles deals with files that a protocol cannot carry. One in the newest
// message is an error. An older one becomes a note, or it would fail every
// later turn of its thread.
func screenFiles(history []chat.Message, newest chat.Message, p *protocol) error {
	refused := func(part chat.Part) bool {
		return part.Type == chat.PartFile && (!isReachable(part) || !p.carries(part))
	}
	for _, part := range userParts(newest) {
		if refused(part) {
			return fmt.Errorf("%s cannot take the file %s", p.name, describe(part))
		}
	}
	for _, message := range history {
		for i, part := range message.Parts {
			if refused(part) {
				message.Parts[i] = fileNote(part)
			}
		}
	}
	return nil
}
