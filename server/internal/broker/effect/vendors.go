package effect

import (
	"net/http"
	"slices"
	"strings"

	"github.com/parcai/parcai/store"
)

// modelCalls comes before every rule that would read such a body. A company's gateway has the same paths.
// So may any web application, whose forms can ask for a DELETE.
var modelCalls = vendor{rules: []rule{
	{methods: "POST", when: isNoForm, path: `.*/(?:messages|messages/count_tokens|messages/batches|completions|complete|responses|responses/compact|embeddings|embed|rerank|moderations|chat|generate)`},
	{methods: "POST", path: `.*/(?:audio/(?:transcriptions|translations)|images/(?:edits|variations))`},
	{methods: "POST", when: isNoForm, path: `.*/(?:audio|images)/\w+|.*/models/[^/]+:\w+|/v1internal:\w+|/model/.+/(?:invoke|converse)[\w-]*`},
}}

// modelStorage is what a conversation leaves at a model's vendor. Tuned models, keys and members are not.
var modelStorage = vendor{
	serves: at("api.anthropic.com api.openai.com *.api.openai.com *.openai.azure.com generativelanguage.googleapis.com api.mistral.ai api.groq.com api.x.ai"),
	rules: []rule{
		{methods: "POST", path: `.*`},
		{methods: "DELETE", path: `(?:/openai)?(?:/v1\w*)?/(?:files|responses|conversations|threads|containers|cachedContents|messages/batches|chat/completions)/.+`},
	},
}

const (
	gitHubRoot = `(?:/api/v3)?`
	gitHubRepo = gitHubRoot + `/repos/(?P<repo>[^/]+/[^/]+)`
)

func isGitHub(r *Request) bool {
	return at("api.github.com api.*.ghe.com")(r) || strings.HasPrefix(r.URL.Path, "/api/v3/") || r.URL.Path == "/api/graphql"
}

var gitHub = vendor{serves: isGitHub, rules: []rule{
	{methods: "DELETE", path: gitHubRepo + `/issues/\d+/(?:labels(?:/.+)?|assignees|lock)`},
	{methods: "DELETE", path: gitHubRepo + `/(?:pulls/\d+/requested_reviewers|(?:issues/|pulls/)?(?:comments/)?\d+/reactions/\d+|subscription)`},
	{methods: "DELETE", path: gitHubRoot + `/(?:installation/token|user/(?:starred|following)/.+|notifications/threads/.+)`},
	{methods: "DELETE", path: gitHubRoot + `/repos/(?P<repo>(?P<owner>[^/]+)/[^/]+)`, says: "deletes the repository $repo at $host", scope: "deleting any repository of $owner at $host"},
	{methods: "DELETE", path: gitHubRepo + `/git/refs/heads/(?P<name>.+)`, says: "deletes the branch $name of $repo at $host", scope: "deleting any branch of $repo at $host"},
	{methods: "DELETE", path: gitHubRepo + `/git/refs/tags/(?P<name>.+)`, says: "deletes the tag $name of $repo at $host", scope: "deleting any tag of $repo at $host"},
	{methods: "DELETE", path: gitHubRepo + `/releases/(?P<name>\d+)`, says: "deletes the release with id $name of $repo at $host", scope: "deleting any release of $repo at $host"},
	{
		methods: "DELETE", path: gitHubRepo + `(?:/actions|/releases|/issues)?/(?P<thing>secret|variable|run|artifact|cache|asset|comment|label|hook|key|environment)s/(?P<name>[^/]+)`,
		says: "deletes the $thing $name of $repo at $host", scope: "deleting any $thing of $repo at $host",
	},
}}

const gitLabProject = `/api/v4/projects/(?P<repo>.+?)`

var gitLab = vendor{rules: []rule{
	{methods: "DELETE", path: gitLabProject + `/repository/branches/(?P<name>.+)`, says: "deletes the branch $name of the project $repo at $host", scope: "deleting any branch of the project $repo at $host"},
	{methods: "DELETE", path: gitLabProject + `/repository/tags/(?P<name>.+)`, says: "deletes the tag $name of the project $repo at $host", scope: "deleting any tag of the project $repo at $host"},
}}

const (
	npmPublish, npmChange, npmUntag          = "npm publish", "npm deprecate", "npm dist-tag rm"
	npmUnlist, npmUnpublish, npmUnpublishAll = "npm unlist", "npm unpublish", "npm unpublish all"

	npmPackage = `.*?/(?P<name>(?:@[^/]+/)?[^/]+)`
)

// To unpublish one version, npm first sends the list of those that stay, and then deletes the file.
var npm = vendor{form: npmError, rules: []rule{
	{methods: "DELETE", path: `.*/-/user/token/[^/]+`},
	{methods: "DELETE", path: npmPackage + `/-/(?:@[^/]+/)?(?P<file>[^/]+)/-rev/[^/]+`, action: npmUnpublish, says: "unpublishes the file $file of $name from $host"},
	{methods: "DELETE", path: npmPackage + `/-rev/[^/]+`, action: npmUnpublishAll, says: "unpublishes every version of $name from $host"},
	{methods: "DELETE", path: `.*/-/package/(?P<name>.+)/dist-tags/(?P<tag>[^/]+)`, action: npmUntag, says: "deletes the tag $tag of $name at $host", scope: "deleting any tag of $name at $host"},
	{methods: "PUT", path: npmPackage + `/-rev/[^/]+`, read: readNpmRevision},
	{methods: "POST", path: `.*/-/stage/package/(?P<name>.+)`, read: readNpmPackage},
	{methods: "PUT", path: `.*/-/(?:user|package|org|team)/.+`},
	{methods: "PUT", path: npmPackage, read: readNpmPackage},
}}

const (
	cargoPublish, cargoYank = "cargo publish", "cargo yank"

	cargoCrates = `.*/api/v1/crates/`
)

var cargo = vendor{form: cargoError, rules: []rule{
	{methods: "PUT", path: cargoCrates + `new`, read: readCrate},
	{methods: "DELETE", path: cargoCrates + `(?P<name>(?P<crate>[^/]+)/(?P<version>[^/]+))/yank`, action: cargoYank, says: "yanks $crate $version from $host", scope: "yanking any version of $crate from $host"},
	{methods: "PATCH", path: cargoCrates + `(?P<crate>[^/]+)/(?P<version>\d[^/]*)`, says: "may yank $crate $version from $host"},
	{methods: "DELETE", path: cargoCrates + `(?P<name>[^/]+)/owners`, says: "removes an owner of $name at $host"},
	{methods: "DELETE", path: cargoCrates + `(?P<name>[^/]+)`, says: "deletes every version of $name from $host"},
	{methods: "DELETE", path: `/api/v1/(?:trusted_publishing/tokens|tokens/current)`},
}}

const pyPIPublish = "pypi upload"

// A private index takes uploads at any path.
var pyPI = vendor{form: plainText, rules: []rule{
	{methods: "POST", path: `.*`, when: func(r *Request) bool { return isPyPI(r) || r.mediaType() == multipartForm }, read: readDistribution},
}}

const gemPublish, gemYank = "gem push", "gem yank"

var rubyGems = vendor{form: plainText, rules: []rule{
	{methods: "POST", path: `.*/api/v1/gems`, kind: store.Publish, action: gemPublish, says: "publishes a gem to $host"},
	{methods: "DELETE", path: `.*/api/v1/gems/yank`, action: gemYank, says: "yanks a gem from $host"},
}}

var graphQL = vendor{form: graphQLError, rules: []rule{
	{methods: "GET POST PUT", path: `.*`, when: isGraphQL, read: readGraphQL},
	{methods: "POST", path: `.*`, when: startsLikeGraphQL, read: readGraphQL},
}}

const (
	// deletingWords are those in a mutation's name that say that it deletes.
	deletingWords = "delete destroy remove purge terminate erase wipe drop truncate unpublish"
	// harmlessMutations are GitHub's, and each is as easily reversed.
	harmlessMutations = "removeLabelsFromLabelable removeAssigneesFromAssignable removeReaction removeStar removeUpvote removeSubIssue removeBlockedBy"
)

var anyServer = vendor{rules: []rule{
	// These end an MCP session, abort the upload of an image, and log out.
	{methods: "DELETE", path: `.*/mcp|/mcp/.*`, when: hasMCPSession},
	{methods: "DELETE", path: `/|/sse|/v\d+`, when: hasMCPSession},
	{methods: "DELETE", path: `/v2/.+/blobs/uploads/[^/]+`},
	{methods: "DELETE", path: `(?:/api)?(?:/v\d+)?(?:/auth|/users)?/(?:logout|sign_?out|session|sessions/current)`},
	{methods: "DELETE", path: `.*`, read: plainDelete},
	{methods: "POST", path: `.*`, when: formAsksForDelete, read: plainDelete},
}}

func hasMCPSession(r *Request) bool { return r.Header.Get("Mcp-Session-Id") != "" }

func isNoForm(r *Request) bool { return r.mediaType() != encodedForm && r.mediaType() != multipartForm }

// formAsksForDelete reports the override of Rails and Laravel.
func formAsksForDelete(r *Request) bool {
	var form fields
	switch r.mediaType() {
	case encodedForm:
		form, _ = formFields(r.body())
	case multipartForm:
		form, _ = r.multipartFields()
	}
	return slices.ContainsFunc(form.values("_method"), func(method string) bool { return strings.EqualFold(method, http.MethodDelete) })
}
