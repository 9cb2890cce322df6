//go:build linux

package registry

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/parcai/parcai/e2e/internal/rig"
	"github.com/parcai/parcai/internal/testkit"
	"github.com/parcai/parcai/internal/testkit/sigv4"
)

var (
	userKey = sigv4.Key{ID: "ASIAQ3R7T2V6X5Z4B3D2", Secret: secret + "/K7MDENG+bPxRfiC", Token: "IQoJb3JpZ2luX2VjEr3alS3ss10n/T0k3n+9f8e7d6c5b4a=="}
	roleKey = sigv4.Key{ID: "ASIAM4N5P6Q7R2S3T4U5", Secret: "r0l3S3cr3t/K7MDENG+bPxRfiC1a2b3c4d5e6f7g", Token: "IQoJb3JpZ2luX2VjEr0l3S3ss10n/T0k3n+1a2b3c4d5e6f=="}
)

// newAWS serves STS at the top, and takes uploads. The bucket "role" is for roleKey alone.
func newAWS(t *testing.T, tool string) *company {
	c := newCompany(t, tool)
	c.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) {
		key := userKey
		if strings.HasPrefix(r.URL.Path, "/role/") {
			key = roleKey
		}
		if _, err := key.Verify(r); err != nil {
			t.Errorf("%s %s: %v", r.Method, r.URL, err)
			w.WriteHeader(http.StatusForbidden)
			return
		}
		if r.URL.Path != "/" {
			return
		}
		fmt.Fprintf(w, "<AssumeRoleResponse><AssumeRoleResult><Credentials><AccessKeyId>%s</AccessKeyId><SecretAccessKey>%s</SecretAccessKey>"+
			"<SessionToken>%s</SessionToken></Credentials></AssumeRoleResult></AssumeRoleResponse>", roleKey.ID, roleKey.Secret, roleKey.Token)
	})
	c.export("AWS_CA_BUNDLE=@CA@", "AWS_ENDPOINT_URL=https://@HOST@", "AWS_DEFAULT_REGION=eu-west-1", "AWS_EC2_METADATA_DISABLED=true")
	return c
}

func (c *company) awsWorks(script, want string) {
	c.t.Helper()
	c.works(script, want, "AWS_SECRET_ACCESS_KEY", userKey.ID, userKey.Token, roleKey.ID, roleKey.Secret, roleKey.Token)
}

func TestCurlSignsWithAKeyFromAFile(t *testing.T) {
	c := newAWS(t, "curl")
	c.save(".env", fmt.Sprintf("AWS_ENDPOINT_URL=https://@HOST@\nAWS_ACCESS_KEY_ID=%s\nAWS_SECRET_ACCESS_KEY=%s\nAWS_SESSION_TOKEN=%s\n", userKey.ID, userKey.Secret, userKey.Token))
	c.awsWorks(`. ./.env; curl -sS --fail-with-body --aws-sigv4 aws:amz:eu-west-1:sts -u "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
		-H "X-Amz-Security-Token: $AWS_SESSION_TOKEN" -d Action=AssumeRole "$AWS_ENDPOINT_URL/"`, "<AccessKeyId>ASIA")
}

func newBoto3(t *testing.T) *company {
	c := newAWS(t, "python3")
	if c.Command(rig.Need(t, "python3"), "-c", "import boto3").Run() != nil {
		testkit.Missing(t, "boto3 is not installed")
	}
	c.export("AWS_ACCESS_KEY_ID="+userKey.ID, "AWS_SECRET_ACCESS_KEY="+userKey.Secret, "AWS_SESSION_TOKEN="+userKey.Token)
	return c
}

func TestBoto3(t *testing.T) {
	c := newBoto3(t)
	c.save("uploads.py", c.Read(rig.Testdata("uploads.py")))
	c.awsWorks("python3 uploads.py", "all signed")
}
