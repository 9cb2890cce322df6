package secrets

import (
	"cmp"
	"slices"
	"strings"

	"github.com/parcai/parcai/internal/hostrule"
)

var (
	awsDomains = [...]string{"amazonaws.com", "amazonaws.com.cn", "amazonaws.eu", "api.aws", "on.aws"}
	awsRegion  = anchored(`[a-z]{2}(?:-gov)?-[a-z]+-\d$`)
	// awsEndings end the names of a credential's parts, which begin alike.
	awsEndings = map[AWSRole][]string{
		AWSKeyID:        {"ACCESSKEYID", "ACCESSKEY", "KEYID", "KEY"},
		AWSSecretKey:    {"SECRETACCESSKEY", "SECRETKEY", "SECRET"},
		AWSSessionToken: {"SESSIONTOKEN", "SECURITYTOKEN"},
	}
)

// region is checked, since a word such as s3 in its place would make the host a bucket's.
func (n *siblings) region() string {
	if region := cmp.Or(n.values["AWSREGION"], n.values["AWSDEFAULTREGION"]); awsRegion().MatchString(region) {
		return region
	}
	return "us-east-1"
}

func (n *siblings) awsPart(start string, role AWSRole) string {
	for _, ending := range awsEndings[role] {
		if value := n.values[start+ending]; value != "" {
			return value
		}
	}
	return ""
}

// awsRoute recognises a part of a credential for AWS, or for a store that speaks S3, by the other parts.
func (n *siblings) awsRoute(f finding) (route, bool) {
	name := joined(stemWords(f.name))
	for _, role := range [...]AWSRole{AWSSessionToken, AWSSecretKey, AWSKeyID} {
		for _, ending := range awsEndings[role] {
			start, ok := strings.CutSuffix(name, ending)
			if !ok || n.awsPart(start, role) != f.secret || n.awsPart(start, AWSSecretKey) == "" {
				continue
			}
			id := n.awsPart(start, AWSKeyID)
			if isAmazons(id) || id != "" && (n.values[start+"ACCESSKEYID"] == id || slices.ContainsFunc([]string{"AWS", "S3", "R2", "MINIO"}, func(word string) bool {
				return strings.HasSuffix(start, word)
			})) {
				return n.signedRoute(f, start, AWS{role, id}), true
			}
		}
	}
	return route{}, false
}

func isAmazons(keyID string) bool {
	prefix := prefixOf(keyID).prefix
	return prefix == "AKIA" || prefix == "ASIA"
}

func (n *siblings) signedRoute(f finding, start string, part AWS) route {
	r := route{aws: part}
	for _, domain := range awsDomains {
		r.hosts = append(r.hosts, hostrule.Rule{Host: domain})
	}
	sites := n.storesOf(start)
	for _, s := range sites {
		if s.protocol == https || s.protocol == unstated {
			// A bucket is a subdomain.
			r.hosts = append(r.hosts, hostrule.Rule{Host: s.host, Port: cmp.Or(s.port, httpsPort)})
		}
	}
	switch {
	case isAmazons(part.KeyID):
	case dummyValues.has(strings.ToLower(n.awsPart(start, AWSSecretKey))):
		r.local = isPlaceholder
	case areLocal(sites) && !n.isElsewhere(f):
		r.local = isLoopback
	}
	return r
}

// storesOf returns the servers that stand in for AWS, for the credential whose names have this start.
func (n *siblings) storesOf(start string) (sites []site) {
	for _, s := range n.endpoints {
		if name := joined(s.words); start != "" && strings.HasPrefix(name, start) || start == "AWS" && s.words[0] == "S3" {
			sites = append(sites, s.site)
		}
	}
	// Laravel's AWS_URL is only where browsers fetch the files.
	if start != "AWS" {
		for _, s := range n.servers[start] {
			sites = append(sites, s.site)
		}
	}
	return sites
}
