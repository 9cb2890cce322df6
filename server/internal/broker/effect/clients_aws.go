package effect

import (
	"slices"
	"strings"
)

const awsOptions = "--profile --region --endpoint-url --output --query --ca-bundle --color --cli-read-timeout --cli-connect-timeout --exclude --include"

// signingNames are those of the services that the command line calls otherwise.
var signingNames = map[string]string{
	"s3api": "s3", "elb": "elasticloadbalancing", "elbv2": "elasticloadbalancing", "cloudwatch": "monitoring", "stepfunctions": "states",
	"efs": "elasticfilesystem", "emr": "elasticmapreduce", "sesv2": "ses", "apigatewayv2": "apigateway", "opensearch": "es",
	"docdb": "rds", "neptune": "rds", "configservice": "config", "deploy": "codedeploy",
}

func describeAWS(l commandLine) []Consent {
	if len(l.operands) < 2 {
		return nil
	}
	service, operation := l.operands[0], l.operands[1]
	covers := awsOperation(l, operation)
	switch service {
	case "s3":
		covers = s3Command(l, operation)
	case "s3api":
		covers = s3Operation(l, operation)
	}
	region, endpoint := l.value("--region"), l.value("--endpoint-url")
	return []Consent{{once: service != "s3", covers: func(e Effect) bool {
		r := e.request
		// A global service and a bucket have their own regions.
		inRegion := region == "" || region == r.AWSRegion || r.isS3() || among(r.AWSService, "iam route53 cloudfront organizations")
		atEndpoint := r.goesTo(endpoint) || r.isS3() && strings.HasSuffix(r.site(), "."+strings.TrimPrefix(endpoint, "https://"))
		return r.AWSService != "" && (r.AWSService == service || r.AWSService == signingNames[service]) && inRegion && atEndpoint && covers(e)
	}}}
}

// mentions returns a test for the values that a command gives, also inside JSON or the shorthand for it.
func mentions(l commandLine) func(string) bool {
	var values []string
	for _, word := range l.Args {
		_, value, _ := strings.Cut(word, "=")
		values = append(append(values, word, value), strings.FieldsFunc(word, func(c rune) bool { return strings.ContainsRune(`{}[]",= `, c) })...)
	}
	return func(value string) bool { return slices.Contains(values, value) }
}

func every(targets []string, test func(string) bool) bool {
	return !slices.ContainsFunc(targets, func(target string) bool { return !test(target) })
}

func awsOperation(l commandLine, operation string) func(Effect) bool {
	isGiven := mentions(l)
	return func(e Effect) bool {
		if e.action != awsREST {
			return e.action == "aws "+strings.ReplaceAll(operation, "-", "") && every(e.targets, isGiven)
		}
		// The request does not name its operation. It has to have every value of the command, and end in one or in the operation's noun.
		said := e.request.pathAndQuery() + " " + strings.Join(e.targets, " ")
		path := strings.TrimSuffix(e.request.URL.Path, "/")
		values := l.operands[2:]
		endsInValue := slices.ContainsFunc(values, func(value string) bool { return strings.HasSuffix(path, "/"+value) })
		endsInNoun := hasWord(path[strings.LastIndex(path, "/")+1:], strings.ReplaceAll(operation, "-", " "))
		return len(values) > 0 && every(values, func(value string) bool { return strings.Contains(said, value) }) && every(e.targets, isGiven) && (endsInValue || endsInNoun)
	}
}

func s3Operation(l commandLine, operation string) func(Effect) bool {
	isGiven, action := mentions(l), s3Setting
	switch {
	case operation == "delete-bucket":
		action = s3Bucket
	case among(operation, "delete-object delete-objects"):
		action = s3Objects
	}
	versions := action == s3Objects && hasWord(strings.Join(l.Args, " "), "version")
	return func(e Effect) bool {
		return (e.action == action || versions && e.action == s3Versions) && every(e.targets, func(target string) bool {
			bucket, key, _ := strings.Cut(target, "/")
			return isGiven(bucket) && (key == "" || isGiven(key))
		})
	}
}

func s3Command(l commandLine, verb string) func(Effect) bool {
	var place string
	switch paths := l.operands[2:]; {
	case among(verb, "rm rb mv") && len(paths) > 0:
		place = paths[0]
	case verb == "sync" && l.has("--delete") && len(paths) > 1:
		place = paths[1]
	}
	place, remote := strings.CutPrefix(place, "s3://")
	bucket, _, _ := strings.Cut(place, "/")
	pattern := l.pattern(place)
	if l.has("--recursive --force --delete") {
		pattern = l.pattern(strings.TrimSuffix(place, "/")) + "/.*"
	}
	isMeant := matcher(pattern)
	return func(e Effect) bool {
		inBucket := func(target string) bool { return strings.HasPrefix(target, bucket+"/") && isMeant(target) }
		return remote && (e.action == s3Objects && every(e.targets, inBucket) || verb == "rb" && e.action == s3Bucket && e.targets[0] == bucket)
	}
}
