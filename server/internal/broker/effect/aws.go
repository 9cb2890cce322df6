package effect

import (
	"cmp"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/store"
)

const (
	awsTarget = "X-Amz-Target"
	// awsVerbs begin the name of an action that deletes, after any of awsAdverbs.
	awsVerbs   = "delete terminate purge destroy deregister"
	awsAdverbs = "batch bulk admin force start"
	// awsREST is the action of a request that has no name for it.
	awsREST = "aws rest"
)

// awsAction is one that its verb does not describe, or not well enough.
type awsAction struct {
	// does is "" for a harmless one.
	does string
	// holding is the name of a parameter without which it is harmless.
	holding string
}

// awsActions are by the service's signing name.
var awsActions = map[string]awsAction{
	"ec2 TerminateInstances":                 {does: "terminates the EC2 instance"},
	"ec2 DeleteVolume":                       {does: "deletes the EBS volume"},
	"rds DeleteDBInstance":                   {does: "deletes the RDS database"},
	"dynamodb DeleteTable":                   {does: "deletes the DynamoDB table"},
	"dynamodb DeleteItem":                    {does: "deletes an item of the DynamoDB table"},
	"dynamodb BatchWriteItem":                {does: "deletes DynamoDB items", holding: "DeleteRequest"},
	"dynamodb TransactWriteItems":            {does: "deletes DynamoDB items", holding: "Delete"},
	"cloudformation DeleteStack":             {does: "deletes all that is in the CloudFormation stack"},
	"sqs PurgeQueue":                         {does: "deletes every message of the queue"},
	"kms ScheduleKeyDeletion":                {does: "schedules the deletion of the KMS key"},
	"organizations CloseAccount":             {does: "closes the AWS account"},
	"fsx DetachAndDeleteS3AccessPoint":       {does: "deletes the access point"},
	"personalize CreateDataDeletionJob":      {does: "deletes the data of"},
	"transfer StartRemoteDelete":             {does: "deletes a remote file through"},
	"ec2 DeleteTags":                         {},
	"ssm TerminateSession":                   {},
	"cloudformation DeleteChangeSet":         {},
	"elasticloadbalancing DeregisterTargets": {},
}

// awsPaths are the REST requests that their method and the words of their path do not describe.
var awsPaths = []struct {
	service, methods string
	path             func() *regexp.Regexp
	deletes          bool
}{
	{"bedrock", "POST", whole(`/(?:model|agents|guardrail)/.+/(?:invoke[\w-]*|converse[\w-]*|count-tokens|text|apply)`), false},
	{"lambda", "POST", whole(`/[\d-]+/functions/[^/]+/(?:invocations|response-streaming-invocations|invoke-async/?|versions|aliases|policy)`), false},
	{"lambda", "PUT", whole(`/[\d-]+/functions/[^/]+/(?:code|configuration)`), false},
	{"glacier", "DELETE", whole(`/[^/]+/vaults/[^/]+/multipart-uploads/[^/]+`), false},
	{"execute-api", "DELETE", whole(`(?:/[^/]+)?/@connections/[^/]+`), false},
	{"omics", "DELETE", whole(`/sequencestore/[^/]+/upload/[^/]+/abort`), false},
	{"batch", "POST", whole(`/v1/(?:delete|terminate|deregister)\w+`), true},
	{"lex", "POST", whole(`.*/batchdelete`), true},
	{"route53", "POST", whole(`.*/deauthorizevpcassociation`), true},
	{"amplifybackend", "POST", whole(`.*/remove`), true},
	{"auditmanager", "PUT", whole(`/assessments/[^/]+/delegations`), true},
	{"clouddirectory", "PUT", whole(`/amazonclouddirectory/[\d-]+/(?:directory|schema)`), true},
	{"connect", "POST", whole(`/vocabulary-remove/.+`), true},
	{"detective", "POST", whole(`/graph/(?:members/)?removal`), true},
}

var (
	smithyPath = lazy.Regexp(`/service/[^/]+/operation/([^/]+)/*$`)
	awsTagPath = whole(`(?:/[\w-]+)?/tags/arn:.+`)
)

// readAWS tries every protocol's way to name an action, so that none can hide another.
func readAWS(r *Request, method string) (effects []Effect) {
	if r.isS3() {
		return readS3(r, method)
	}
	parameters, err := r.queryFields()
	names := r.actionsInHead()
	// A function or a gateway takes any body, and calls no action by it.
	atTop := strings.Trim(r.URL.Path, "/") == "" && !among(r.AWSService, "lambda execute-api")
	isForm := atTop && r.Length != 0 && (r.mediaType() == encodedForm || len(names) == 0 && !strings.Contains(r.mediaType(), "json"))
	if isForm && err == nil {
		var form fields
		form, err = formFields(r.body())
		parameters = append(parameters, form...)
	}
	names = append(names, parameters.values("Action")...)
	for _, name := range names {
		effects = append(effects, readAWSAction(r, name, parameters)...)
	}
	if len(names) == 0 || method == http.MethodDelete {
		effects = append(effects, readAWSPath(r, method)...)
	}
	// Only mail has a reason to be longer than what is read.
	if len(effects) == 0 && (err != nil && r.AWSService != "ses" || isForm && len(names) == 0) {
		effects = []Effect{unreadable(r, "an AWS request")}
	}
	for i := range effects {
		effects[i].form = r.awsForm(isForm || parameters.has("Action"))
	}
	return effects
}

// actionsInHead are those that the JSON and the RPC protocols name.
func (r *Request) actionsInHead() (names []string) {
	for _, target := range r.Header.Values(awsTarget) {
		names = append(names, target[strings.LastIndex(target, ".")+1:])
	}
	if operation := smithyPath().FindStringSubmatch(r.URL.Path); operation != nil {
		names = append(names, operation[1])
	}
	return names
}

func readAWSAction(r *Request, name string, parameters fields) []Effect {
	action, known := awsActions[r.AWSService+" "+name]
	words := slices.DeleteFunc(wordsOf(name), func(word string) bool { return among(word, awsAdverbs) })
	if !known && len(words) > 0 && among(words[0], awsVerbs) {
		action.does = words[0] + "s the " + cmp.Or(strings.Join(words[1:], " "), "resource")
	}
	if action.does == "" || r.AWSService == "ec2" && slices.Equal(parameters.values("DryRun"), []string{"true"}) {
		return nil
	}
	where := r.AWSService + " " + name + " in " + r.AWSRegion
	if strings.Contains(r.mediaType(), "json") {
		body, err := jsonFields(r.body())
		if action.holding != "" && !slices.ContainsFunc(body, func(f field) bool { return slices.Contains(f.path, action.holding) }) {
			if err == nil {
				return nil
			}
			e := unreadable(r, "a "+name+" request")
			e.Scope = "any " + where + " that cannot be read"
			return []Effect{e}
		}
		// What lies deeper is data, such as an item's key.
		parameters = append(parameters, slices.DeleteFunc(body, func(f field) bool { return len(f.path) > 2 })...)
	}
	targets := parameters.identifiers()
	return []Effect{{
		Kind: store.Delete, What: strings.TrimSpace(action.does+" "+listed(targets)) + " (" + where + ")", Scope: "any " + where,
		action: "aws " + strings.ToLower(name), targets: targets,
	}}
}

// queryDeletes reports a query such as ?delete or ?operation=batch-delete. Its other values are data.
func (r *Request) queryDeletes() bool {
	query, _ := r.queryFields()
	return slices.ContainsFunc(query, func(f field) bool {
		return f.value == "" && hasWord(f.path[0], awsVerbs) || among(strings.ToLower(f.path[0]), "operation action op") && hasWord(f.value, awsVerbs)
	})
}

func readAWSPath(r *Request, method string) []Effect {
	untags := awsTagPath().MatchString(r.URL.Path) && hasPlainPath(r)
	deletes := method == http.MethodDelete && !untags
	if among(method, "POST PUT PATCH") {
		deletes = hasWord(r.URL.Path, awsVerbs) || r.queryDeletes()
	}
	if r.AWSService == "route53" && strings.Contains(r.URL.Path, "/rrset") && method == http.MethodPost {
		changes, err := xmlFields(r.body())
		deletes = err != nil || slices.ContainsFunc(changes.values("ChangeBatch", "Changes", "Change", "Action"), func(action string) bool { return !among(action, "CREATE UPSERT") })
	}
	for _, row := range awsPaths {
		if row.service == r.AWSService && among(method, row.methods) && row.path().MatchString(r.URL.Path) {
			deletes = row.deletes || deletes && !hasPlainPath(r)
		}
	}
	if !deletes {
		return nil
	}
	e := plainDelete(r, "")[0]
	e.action = awsREST
	if method != http.MethodDelete {
		body, _ := jsonFields(r.body())
		e.targets = body.identifiers()
		e.What = "deletes " + cmp.Or(listed(e.targets), "something") + " with " + method + " " + r.site() + r.URL.Path + shownQuery(r)
		e.Scope = "any " + method + " to " + r.site() + r.URL.Path
	}
	return []Effect{e}
}
