package review

import (
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
)

const (
	// surelyFits is the evidence, in bytes, that a context of 2,048 tokens has room for even at a token a byte.
	surelyFits = 1536
	// longestToken is more bytes than the tokens of any ordinary text have on average.
	longestToken = 8
)

var (
	errMalformed = errors.New("the answer is not one JSON object with a verdict and a reason")
	errCut       = errors.New("the model seems to have got only a part of the question; give it a larger context, as OLLAMA_CONTEXT_LENGTH does for Ollama")
)

// read returns the verdict, if it is on the whole prompt. Servers cut one that is too long without a word.
func (p prompt) read(reply completion) (Answer, error) {
	fields := fieldsOf(reply.text)
	if end := strings.LastIndex(reply.text, endOfThought); fields == nil && end >= 0 {
		fields = fieldsOf(reply.text[end+len(endOfThought):])
	}
	long := len(p.evidence) > surelyFits
	if long && p.seemsCutTo(reply.promptTokens) {
		return Answer{}, errCut
	}
	result := Result(strings.ToLower(strings.TrimSpace(fields["verdict"])))
	reason, hasReason := fields["reason"]
	if !hasReason || result != Safe && result != Unsafe {
		return Answer{}, errMalformed
	}
	if mark, hasMark := fields["mark"]; (hasMark || long) && !strings.EqualFold(strings.TrimSpace(mark), p.mark) {
		return Answer{}, errCut
	}
	return Answer{result, reason}, nil
}

// seemsCutTo goes by the server's count, which is all that shows a cut in the middle. It is
// too low for the text, or it just fills a context, whose size is a multiple of 1,024.
func (p prompt) seemsCutTo(tokens int) bool {
	const slack = 16
	fills := tokens >= 2048-slack && (tokens+slack)%1024 <= slack
	return fills || tokens > 0 && tokens*longestToken < len(p.instructions)+len(p.evidence)
}

// endOfThought may stand alone, where the server's template has opened the block.
const endOfThought = "</think>"

// fieldsOf returns nil unless the text is one object of the answer's keys, perhaps in a code fence.
// It reads token by token, since Unmarshal would let a second verdict replace the first.
func fieldsOf(text string) map[string]string {
	const fence = "```"
	text = strings.TrimSpace(text)
	if inner, ok := strings.CutPrefix(text, fence); ok {
		text = strings.TrimLeft(strings.TrimSuffix(inner, fence), "jsonJSON")
	}
	decoder, fields := json.NewDecoder(strings.NewReader(text)), map[string]string{}
	next := func() json.Token {
		token, _ := decoder.Token()
		return token
	}
	if next() != json.Delim('{') {
		return nil
	}
	for decoder.More() {
		key, _ := next().(string)
		value, isText := next().(string)
		key = strings.ToLower(key)
		if _, twice := fields[key]; twice || !isText || !slices.Contains([]string{"mark", "verdict", "reason"}, key) {
			return nil
		}
		fields[key] = value
	}
	closed := next() == json.Delim('}')
	if _, err := decoder.Token(); !closed || !errors.Is(err, io.EOF) {
		return nil
	}
	return fields
}
