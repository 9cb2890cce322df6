package effect

import (
	"encoding/binary"
	"encoding/json"
	"html"
	"net/http"
	"strings"
)

// form is how a vendor's server words an error, which is the only one that its clients show.
type form uint8

const (
	messageError form = iota
	plainText
	npmError
	cargoError
	graphQLError
	s3Error
	ec2Error
	awsQueryError
	awsJSONError
	awsCBORError
)

const awsDenied = "AccessDenied"

func (r *Request) awsForm(query bool) form {
	switch {
	case r.AWSService == "ec2":
		return ec2Error
	case r.Header.Get("Smithy-Protocol") == "rpc-v2-cbor":
		return awsCBORError
	case query, among(r.AWSService, "route53 cloudfront s3"):
		return awsQueryError
	}
	return awsJSONError
}

// Refuse answers in the server's place, with a status that no client retries.
func (e Effect) Refuse(w http.ResponseWriter, why string) {
	type object = map[string]any
	why = strings.TrimSpace(why)
	kind, body := "application/json", ""
	asJSON := func(value object) string {
		text, _ := json.Marshal(value)
		return string(text) + "\n"
	}
	asXML := "<Error><Code>" + awsDenied + "</Code><Message>" + html.EscapeString(why) + "</Message></Error>"
	switch e.form {
	case messageError:
		body = asJSON(object{"message": why})
	case plainText:
		kind, body = "text/plain; charset=utf-8", why+"\n"
	case npmError:
		body = asJSON(object{"error": why})
	case cargoError:
		body = asJSON(object{"errors": []object{{"detail": why}}})
	case graphQLError:
		body = asJSON(object{"errors": []object{{"message": why}}})
	case s3Error:
		kind, body = "application/xml", asXML
	case ec2Error:
		kind, body = "text/xml", "<Response><Errors>"+asXML+"</Errors></Response>"
	case awsQueryError:
		kind, body = "text/xml", "<ErrorResponse>"+asXML+"</ErrorResponse>"
	case awsJSONError:
		w.Header().Set("X-Amzn-Errortype", awsDenied)
		body = asJSON(object{"__type": awsDenied, "message": why})
	case awsCBORError:
		const mapOfTwo = "\xa2"
		w.Header().Set("Smithy-Protocol", "rpc-v2-cbor")
		kind, body = "application/cbor", mapOfTwo+cborText("__type")+cborText(awsDenied)+cborText("message")+cborText(why)
	}
	w.Header().Set("Content-Type", kind)
	w.WriteHeader(http.StatusForbidden)
	_, _ = w.Write([]byte(body))
}

func cborText(text string) string {
	const textWith32BitLength = 0x7a
	return string(binary.BigEndian.AppendUint32([]byte{textWith32BitLength}, uint32(len(text)))) + text
}
