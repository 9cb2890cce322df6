package effect

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"encoding/xml"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/multipart"
	"net/url"
	"slices"
	"strconv"
	"strings"
)

const (
	encodedForm   = "application/x-www-form-urlencoded"
	multipartForm = "multipart/form-data"
	maxDepth      = 64
)

// ErrTooLong is what Request.Head ends with if the body goes on.
var ErrTooLong = errors.New("the body is longer than what is read of it")

var errTooDeep = errors.New("the body is nested too deeply")

// field is one value of a body, with the names that lead to it.
type field struct {
	path  []string
	value string
}

// fields keeps their order and every repetition, since servers differ in which one they take.
type fields []field

func (all fields) values(path ...string) (values []string) {
	for _, f := range all {
		if slices.Equal(f.path, path) {
			values = append(values, f.value)
		}
	}
	return values
}

func (all fields) first(path ...string) string { return append(all.values(path...), "")[0] }

// keys lists the names directly below one at the top.
func (all fields) keys(top string) (keys []string) {
	for _, f := range all {
		if len(f.path) > 1 && f.path[0] == top {
			keys = append(keys, f.path[1])
		}
	}
	return slices.Compact(keys)
}

func (all fields) has(top string) bool {
	return slices.ContainsFunc(all, func(f field) bool { return len(f.path) > 0 && f.path[0] == top })
}

// identifiers are the values whose names say that they name something.
func (all fields) identifiers() (values []string) {
	for _, f := range all {
		if f.value != "" && among(lastWord(f.path), "id ids name names arn arns identifier identifiers url cluster service") {
			values = append(values, f.value)
		}
	}
	return values
}

// lastWord looks only at the ends of names, since many fields can share a long one.
func lastWord(path []string) string {
	const tail = 64
	for _, name := range slices.Backward(path) {
		words := slices.DeleteFunc(wordsOf(name[max(len(name)-tail, 0):]), func(word string) bool { return word == "member" })
		if len(words) > 0 {
			return words[len(words)-1]
		}
	}
	return ""
}

func (r *Request) mediaType() string {
	kind, _, _ := strings.Cut(r.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(kind))
}

// body is the head without its compression. Any but gzip stays, and so does not parse.
func (r *Request) body() io.Reader {
	if strings.EqualFold(r.Header.Get("Content-Encoding"), "gzip") {
		if plain, err := gzip.NewReader(r.Head()); err == nil {
			return Bounded(plain)
		}
	}
	return r.Head()
}

// Bounded fails with ErrTooLong where a source has more than MaxHead bytes.
func Bounded(source io.Reader) io.Reader {
	return bounded{&io.LimitedReader{R: source, N: MaxHead + 1}}
}

type bounded struct{ *io.LimitedReader }

func (b bounded) Read(into []byte) (int, error) {
	n, err := b.LimitedReader.Read(into)
	if b.N == 0 {
		return n, ErrTooLong
	}
	return n, err
}

// jsonFields returns what it has read, also with an error. An object or an array is a field too, without a value.
func jsonFields(source io.Reader) (fields, error) {
	walk := jsonWalk{Decoder: json.NewDecoder(source)}
	walk.UseNumber()
	if err := walk.value(nil); err != nil {
		return walk.found, err
	}
	if _, err := walk.Token(); !errors.Is(err, io.EOF) {
		return walk.found, errors.Join(err, errors.New("more follows the JSON value"))
	}
	return walk.found, nil
}

type jsonWalk struct {
	*json.Decoder
	found fields
}

func (w *jsonWalk) value(path []string) error {
	const maxFields = 100_000
	token, err := w.Token()
	switch {
	case err != nil:
		return err
	case len(path) > maxDepth:
		return errTooDeep
	case len(w.found) == maxFields:
		return ErrTooLong
	}
	opening, nested := token.(json.Delim)
	if !nested && token != nil {
		w.found = append(w.found, field{path, fmt.Sprint(token)})
		return nil
	}
	w.found = append(w.found, field{path: path})
	if !nested {
		return nil
	}
	for index := 0; w.More(); index++ {
		var name json.Token = strconv.Itoa(index)
		if opening == '{' {
			if name, err = w.Token(); err != nil {
				return err
			}
		}
		if err := w.value(append(slices.Clip(path), fmt.Sprint(name))); err != nil {
			return err
		}
	}
	_, err = w.Token()
	return err
}

// xmlFields leaves the root's name out of the paths.
func xmlFields(source io.Reader) (found fields, err error) {
	var path []string
	var text bytes.Buffer
	for decoder := xml.NewDecoder(source); len(path) <= maxDepth; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) && len(found) > 0 {
			return found, nil
		} else if err != nil {
			return found, err
		}
		switch token := token.(type) {
		case xml.StartElement:
			path = append(path, token.Name.Local)
			text.Reset()
		case xml.CharData:
			text.Write(token)
		case xml.EndElement:
			found, path = append(found, field{slices.Clone(path[1:]), text.String()}), path[:len(path)-1]
			text.Reset()
		}
	}
	return found, errTooDeep
}

func formFields(source io.Reader) (found fields, err error) {
	text, err := io.ReadAll(source)
	for pair := range strings.SplitSeq(string(text), "&") {
		name, value, _ := strings.Cut(pair, "=")
		name, badName := url.QueryUnescape(name)
		value, badValue := url.QueryUnescape(value)
		if err == nil {
			err = errors.Join(badName, badValue)
		}
		if pair != "" {
			found = append(found, field{[]string{name}, value})
		}
	}
	return found, err
}

func (r *Request) queryFields() (fields, error) { return formFields(strings.NewReader(r.URL.RawQuery)) }

// multipartFields returns what it has read, also with an error. A file's value is its name.
func (r *Request) multipartFields() (found fields, err error) {
	_, parameters, _ := mime.ParseMediaType(r.Header.Get("Content-Type"))
	for parts := multipart.NewReader(r.body(), parameters["boundary"]); ; {
		part, err := parts.NextPart()
		if err == io.EOF { //nolint:errorlint // A wrapped one is a body that ends too early.
			return found, nil
		} else if err != nil {
			return found, err
		}
		name := []string{part.FormName()}
		if file := part.FileName(); file != "" {
			found = append(found, field{name, file})
			continue
		}
		value, err := io.ReadAll(part)
		if err != nil {
			return found, err
		}
		found = append(found, field{name, string(value)})
	}
}
