package expression

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/http"
	"strings"

	"github.com/google/cel-go/common/types"
	"github.com/google/cel-go/common/types/ref"
	"github.com/google/cel-go/common/types/traits"
	kubejson "k8s.io/apimachinery/pkg/util/json"
)

// maxValueBytes bounds a result, roughly. Naming a large value many times costs an expression next to nothing.
const maxValueBytes = 32 << 20

// FromJSON returns the value of a variable of type Any. Whole numbers are ints, and what is not JSON is null.
func FromJSON(raw json.RawMessage) any {
	var value any
	if kubejson.Unmarshal(raw, &value) != nil {
		return nil
	}
	return value
}

// FromHeader returns the value of a variable of type Headers. It has each name in lower case and as Content-Type is
// written.
func FromHeader(header http.Header) map[string]string {
	headers := make(map[string]string, 2*len(header))
	for name, values := range header {
		joined := strings.Join(values, ", ")
		headers[name], headers[strings.ToLower(name)] = joined, joined
	}
	return headers
}

// toJSON converts a result, and takes its size from room. CEL's own conversion turns large integers into strings.
func toJSON(value ref.Val, room *int) (any, error) {
	if *room--; *room < 0 {
		return nil, fmt.Errorf("the value is over %d MiB", maxValueBytes>>20)
	}
	switch typed := value.(type) {
	case types.Null:
		return nil, nil
	case types.Bool, types.Int, types.Uint:
		return value.Value(), nil
	case types.Double:
		if math.IsNaN(float64(typed)) || math.IsInf(float64(typed), 0) {
			return nil, errors.New("the value is not a finite number")
		}
		return value.Value(), nil
	case traits.Mapper:
		return objectOf(typed, room)
	case traits.Lister:
		return arrayOf(typed, room)
	}
	text, ok := value.ConvertToType(types.StringType).(types.String)
	if !ok {
		return nil, fmt.Errorf("a value of type %s is not JSON", value.Type().TypeName())
	}
	*room -= len(text)
	return string(text), nil
}

func objectOf(mapper traits.Mapper, room *int) (_ map[string]any, err error) {
	object := map[string]any{}
	for keys := mapper.Iterator(); keys.HasNext() == types.True; {
		key := keys.Next()
		name := fmt.Sprint(key.Value())
		*room -= len(name)
		if object[name], err = toJSON(mapper.Get(key), room); err != nil {
			return nil, err
		}
	}
	return object, nil
}

func arrayOf(lister traits.Lister, room *int) ([]any, error) {
	array := []any{}
	for items := lister.Iterator(); items.HasNext() == types.True; {
		item, err := toJSON(items.Next(), room)
		if err != nil {
			return nil, err
		}
		array = append(array, item)
	}
	return array, nil
}
