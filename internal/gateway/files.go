package gateway

import (
	"cmp"
	"encoding/base64"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/offstage-dev/offstage/internal/chat"
)

// parseFile reads an image, a file or an attachment. The manager never fetches a URL; the provider does.
func parseFile(part field) (chat.Part, error) {
	file := chat.Part{
		MediaType: part.get("mediaType", "mimeType", "contentType").Str, Filename: part.get("filename", "name").Str,
	}
	return completeFile(file, part.get("data", "image", "url"), part.get("type").is("image"))
}

// completeFile gives a file its bytes or its URL, and a media type if it has none.
func completeFile(file chat.Part, source field, isImage bool) (_ chat.Part, err error) {
	file.Type = chat.PartFile
	switch {
	case source.IsObject():
		file.Data, err = decodeBytes(source.Result)
	case source.Type == gjson.String:
		err = readSource(&file, strings.TrimSpace(source.Str))
	}
	if err != nil || file.URL == "" && len(file.Data) == 0 {
		return file, source.refuse("must be an http or https URL, a data URL, or bytes in base64")
	}
	switch {
	case file.MediaType != "":
	case file.URL == "":
		file.MediaType, _, _ = strings.Cut(http.DetectContentType(file.Data), ";")
	case isImage:
		file.MediaType = "image/*"
	}
	return file, nil
}

func readSource(file *chat.Part, source string) (err error) {
	scheme, rest, isURL := strings.Cut(source, ":")
	switch scheme = strings.ToLower(scheme); {
	case !isURL:
		file.Data, err = decodeBase64(source)
	case scheme == "http" || scheme == "https":
		_, err = url.Parse(source)
		file.URL = source
	case scheme == "data":
		head, data, _ := strings.Cut(rest, ",")
		mediaType, _, _ := strings.Cut(head, ";")
		file.MediaType = cmp.Or(mediaType, file.MediaType)
		if data, err = url.PathUnescape(data); err == nil && strings.HasSuffix(head, ";base64") {
			file.Data, err = decodeBase64(data)
		} else {
			file.Data = []byte(data)
		}
	}
	return err
}

func decodeBase64(text string) ([]byte, error) {
	encoding := base64.RawStdEncoding
	if strings.ContainsRune(text, '-') || strings.ContainsRune(text, '_') {
		encoding = base64.RawURLEncoding
	}
	return encoding.DecodeString(strings.TrimRight(text, "="))
}

// decodeBytes reads what JSON.stringify, and so Mastra's client, makes of a Buffer or a Uint8Array.
func decodeBytes(value gjson.Result) (data []byte, err error) {
	if value.Get("type").Str == "Buffer" {
		value = value.Get("data")
	}
	for key, number := range value.ForEach {
		b, err := strconv.ParseUint(number.Raw, 10, 8)
		if err != nil || key.Int() != int64(len(data)) {
			return nil, errors.New("not a list of bytes")
		}
		data = append(data, byte(b))
	}
	return data, nil
}
