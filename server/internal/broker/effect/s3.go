package effect

import (
	"net/http"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/lazy"
	"github.com/parcai/parcai/store"
)

// The targets of these are a bucket, or a bucket and a key with a slash between.
const s3Objects, s3Versions, s3Bucket, s3Setting = "s3 objects", "s3 versions", "s3 bucket", "s3 setting"

// s3Settings are the parameters that make a DELETE one of a bucket's setting.
const s3Settings = "analytics cors encryption intelligent-tiering inventory lifecycle metadataConfiguration metadataTable metrics " +
	"ownershipControls policy publicAccessBlock replication tagging website"

var bucketInHost = lazy.Regexp(`^(.+)\.(?:s3(?:express)?[.-].*amazonaws\.[a-z.]+|[^.]+\.r2\.cloudflarestorage\.com|[^.]+\.digitaloceanspaces\.com)$`)

func (r *Request) isS3() bool {
	return among(r.AWSService, "s3 s3express s3-outposts") && !strings.Contains(r.Host, "s3-control.")
}

func readS3(r *Request, method string) []Effect {
	bucket, key, _ := strings.Cut(strings.TrimPrefix(r.URL.Path, "/"), "/")
	if host := bucketInHost().FindStringSubmatch(r.Host); host != nil {
		bucket, key = host[1], strings.TrimPrefix(r.URL.Path, "/")
	}
	query, _ := r.queryFields()
	setting := slices.IndexFunc(query, func(f field) bool { return among(f.path[0], s3Settings) })
	e := Effect{action: s3Bucket, What: "deletes the S3 bucket " + bucket, targets: []string{bucket}}
	switch {
	case method == http.MethodPost && query.has("delete"):
		list, err := xmlFields(r.body())
		e = deletesObjects(r, bucket, list.values("Object", "Key"), len(list.values("Object", "VersionId")) > 0)
		if err != nil || len(e.targets) == 0 {
			e = unreadable(r, "a list of objects in the S3 bucket "+bucket)
		}
	case method != http.MethodDelete, key != "" && query.first("uploadId") != "" && !query.has("versionId"):
		return nil
	case key != "" && query.has("tagging"):
		e = Effect{action: s3Setting, What: "deletes the tags of s3://" + bucket + "/" + key, targets: []string{bucket + "/" + key}}
	case key != "":
		e = deletesObjects(r, bucket, []string{key}, query.has("versionId"))
	case setting >= 0:
		e.action, e.What = s3Setting, "deletes the "+query[setting].path[0]+" setting of the S3 bucket "+bucket
	}
	e.Kind, e.form = store.Delete, s3Error
	return []Effect{e}
}

func deletesObjects(r *Request, bucket string, keys []string, versions bool) Effect {
	e := Effect{action: s3Objects, What: "deletes ", Scope: "deleting any object"}
	if versions {
		e = Effect{action: s3Versions, What: "deletes for good a version of ", Scope: "deleting any version of any object"}
	}
	var shown []string
	for _, key := range keys {
		e.targets, shown = append(e.targets, bucket+"/"+key), append(shown, "s3://"+bucket+"/"+key)
	}
	e.What += listed(shown)
	e.Scope += " in the S3 bucket " + bucket + " at " + r.site()
	return e
}
