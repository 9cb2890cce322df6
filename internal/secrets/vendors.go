package secrets

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/hostrule"
)

// vendor is one service's credentials. Its lists are separated by spaces.
type vendor struct {
	// prefixes begin its tokens. A prefix outweighs a name, since OPENAI_API_KEY often
	// holds another vendor's key. These names outweigh the prefixes in borrows.
	prefixes, names, borrows string
	// hosts are exact. A "*." is only for a domain below which no customer gets to see a request.
	hosts string
	// places are the names of headers, "basic", and those of query parameters after a "?".
	places string
	// addresses are the settings that point its tools at another server, beside those that siblings.go finds.
	addresses string
	// body has the bytes of a token beside letters, digits, "_" and "-".
	body               string
	unswappable, local string
}

const (
	bearer      = "authorization"
	bearerBasic = "authorization basic"
	base64Bytes = "+/="
	gitHub      = "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_"
	// regionMark stands in a host for the AWS region that the source sets.
	regionMark = "REGION"
)

var vendors = []vendor{
	// Models.
	{prefixes: "sk-ant- sk-ant-api03- sk-ant-oat01- sk-ant-ort01- sk-ant-admin01-", names: "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_API_KEY CLAUDE_CODE_OAUTH_TOKEN",
		hosts: "api.anthropic.com", places: "authorization x-api-key", addresses: "ANTHROPIC_BASE_URL"},
	{prefixes: "sk-proj- sk-svcacct- sk-admin-", names: "OPENAI_API_KEY OPENAI_KEY OPENAI_ADMIN_KEY CODEX_API_KEY",
		hosts: "api.openai.com *.api.openai.com", places: "authorization api-key sec-websocket-protocol", addresses: "OPENAI_BASE_URL"},
	{names: "AZURE_OPENAI_API_KEY AZURE_OPENAI_KEY", places: "authorization api-key ?api-key"},
	{prefixes: "AIza", names: "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY", places: "authorization x-goog-api-key ?key", addresses: "GOOGLE_GEMINI_BASE_URL",
		hosts: "generativelanguage.googleapis.com aiplatform.googleapis.com maps.googleapis.com places.googleapis.com translation.googleapis.com " +
			"vision.googleapis.com youtube.googleapis.com www.googleapis.com"},
	{prefixes: "ya29.", body: ".", places: "authorization ?access_token",
		hosts: "cloudcode-pa.googleapis.com generativelanguage.googleapis.com aiplatform.googleapis.com oauth2.googleapis.com www.googleapis.com"},
	{prefixes: "ABSK bedrock-api-key-", body: base64Bytes, names: "AWS_BEARER_TOKEN_BEDROCK", places: bearer, addresses: "ANTHROPIC_BEDROCK_BASE_URL",
		hosts: "bedrock-runtime.REGION.amazonaws.com bedrock.REGION.amazonaws.com"},
	{prefixes: "hf_ api_org_", names: "HF_TOKEN HUGGING_FACE_HUB_TOKEN HUGGINGFACE_TOKEN HUGGINGFACE_API_KEY HUGGINGFACEHUB_API_TOKEN", places: bearerBasic,
		hosts: "huggingface.co router.huggingface.co datasets-server.huggingface.co", addresses: "HF_ENDPOINT"},
	{prefixes: "sk-or- sk-or-v1-", names: "OPENROUTER_API_KEY", hosts: "openrouter.ai", places: "authorization x-api-key"},
	{prefixes: "gsk_", names: "GROQ_API_KEY", hosts: "api.groq.com", places: bearer},
	{prefixes: "xai-", names: "XAI_API_KEY", hosts: "api.x.ai", places: bearer},
	{prefixes: "pplx-", names: "PERPLEXITY_API_KEY PPLX_API_KEY", hosts: "api.perplexity.ai", places: bearer},
	{prefixes: "csk-", names: "CEREBRAS_API_KEY", hosts: "api.cerebras.ai", places: bearer},
	{prefixes: "r8_", names: "REPLICATE_API_TOKEN", hosts: "api.replicate.com", places: bearer},
	{prefixes: "nvapi-", names: "NVIDIA_API_KEY", hosts: "integrate.api.nvidia.com ai.api.nvidia.com", places: bearer},
	{prefixes: "tvly-", names: "TAVILY_API_KEY", hosts: "api.tavily.com", places: bearer},
	{prefixes: "lsv2_pt_ lsv2_sk_", names: "LANGSMITH_API_KEY LANGCHAIN_API_KEY", hosts: "api.smith.langchain.com *.api.smith.langchain.com", places: "x-api-key"},
	{prefixes: "pcsk_", names: "PINECONE_API_KEY", hosts: "*.pinecone.io", places: "api-key"},
	{names: "MISTRAL_API_KEY", hosts: "api.mistral.ai", places: bearer},
	{names: "COHERE_API_KEY CO_API_KEY", hosts: "api.cohere.com api.cohere.ai", places: bearer},
	{names: "DEEPSEEK_API_KEY", hosts: "api.deepseek.com", places: "authorization x-api-key"},
	{names: "TOGETHER_API_KEY", hosts: "api.together.xyz api.together.ai", places: bearer},
	{names: "FIREWORKS_API_KEY", hosts: "api.fireworks.ai", places: bearer},
	{names: "MOONSHOT_API_KEY", hosts: "api.moonshot.ai api.moonshot.cn", places: "authorization x-api-key"},
	{names: "DASHSCOPE_API_KEY", hosts: "dashscope.aliyuncs.com dashscope-intl.aliyuncs.com", places: bearer},
	{names: "OLLAMA_API_KEY", hosts: "ollama.com", places: bearer},
	{names: "VOYAGE_API_KEY", hosts: "api.voyageai.com", places: bearer},
	{names: "ELEVENLABS_API_KEY", hosts: "api.elevenlabs.io", places: "xi-api-key"},
	{names: "DEEPGRAM_API_KEY", hosts: "api.deepgram.com", places: "authorization sec-websocket-protocol"},
	{names: "WANDB_API_KEY", hosts: "api.wandb.ai", places: bearerBasic},

	// Code and packages.
	{prefixes: gitHub, body: ".", names: "GITHUB_TOKEN GH_TOKEN GITHUB_PAT GITHUB_API_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN", places: bearerBasic,
		hosts:     "github.com api.github.com uploads.github.com codeload.github.com gist.github.com lfs.github.com *.pkg.github.com raw.githubusercontent.com ghcr.io *.githubcopilot.com",
		addresses: "GITHUB_SERVER_URL GITHUB_HOST"},
	{names: "GH_ENTERPRISE_TOKEN GITHUB_ENTERPRISE_TOKEN", borrows: gitHub, places: bearerBasic, addresses: "GH_HOST GITHUB_HOST"},
	{prefixes: "glpat- gldt- glptt- glrt- glcbt- glft- gloas- glsoat- glagent- glimt- glffct-", body: ".", names: "GITLAB_TOKEN GL_TOKEN GITLAB_PRIVATE_TOKEN GITLAB_ACCESS_TOKEN",
		hosts: "gitlab.com registry.gitlab.com", places: "authorization basic private-token deploy-token job-token ?private_token ?access_token",
		addresses: "GITLAB_HOST GITLAB_URL GITLAB_URI GL_HOST"},
	{prefixes: "npm_", names: "NPM_TOKEN NPM_AUTH_TOKEN NODE_AUTH_TOKEN", hosts: "registry.npmjs.org registry.yarnpkg.com", places: bearerBasic, addresses: "NPM_CONFIG_REGISTRY"},
	{prefixes: "pypi- pypi-AgEIcHlwaS5vcmc", names: "PYPI_TOKEN PYPI_API_TOKEN", hosts: "upload.pypi.org", places: bearerBasic},
	{prefixes: "pypi-AgENdGVzdC5weXBpLm9yZw", names: "TEST_PYPI_TOKEN", hosts: "test.pypi.org", places: bearerBasic},
	{prefixes: "rubygems_", names: "GEM_HOST_API_KEY RUBYGEMS_API_KEY", hosts: "rubygems.org", places: bearer, addresses: "RUBYGEMS_HOST"},
	{names: "CARGO_REGISTRY_TOKEN", hosts: "crates.io", places: bearer},
	{prefixes: "dckr_pat_ dckr_oat_", names: "DOCKERHUB_TOKEN", hosts: "auth.docker.io registry-1.docker.io hub.docker.com", places: bearerBasic},
	{prefixes: "bkua_", names: "BUILDKITE_API_TOKEN", hosts: "api.buildkite.com", places: bearer},
	{prefixes: "PMAK-", names: "POSTMAN_API_KEY", hosts: "api.getpostman.com", places: "x-api-key"},

	// Hosting and operations.
	{prefixes: "dop_v1_ doo_v1_ dor_v1_", names: "DIGITALOCEAN_TOKEN DIGITALOCEAN_ACCESS_TOKEN", hosts: "api.digitalocean.com", places: bearer},
	{prefixes: "nfp_", names: "NETLIFY_AUTH_TOKEN", hosts: "api.netlify.com", places: bearer},
	{prefixes: "sbp_", names: "SUPABASE_ACCESS_TOKEN", hosts: "api.supabase.com", places: bearer},
	{prefixes: "sb_secret_", names: "SUPABASE_KEY SUPABASE_SECRET_KEY SUPABASE_SERVICE_KEY SUPABASE_SERVICE_ROLE_KEY", places: supabasePlaces},
	{prefixes: "sntrys_ sntryu_", body: base64Bytes, names: "SENTRY_AUTH_TOKEN", hosts: "sentry.io us.sentry.io de.sentry.io", places: bearer, addresses: "SENTRY_URL SENTRY_HOST"},
	{prefixes: "pul-", names: "PULUMI_ACCESS_TOKEN", hosts: "api.pulumi.com", places: bearer},
	{prefixes: "dp.pt. dp.st.", body: ".", names: "DOPPLER_TOKEN", hosts: "api.doppler.com", places: bearerBasic},
	{names: "CLOUDFLARE_API_TOKEN CLOUDFLARE_API_KEY CF_API_TOKEN", hosts: "api.cloudflare.com", places: "authorization x-auth-key"},
	{names: "VERCEL_TOKEN", hosts: "api.vercel.com", places: bearer},
	{prefixes: "HRKU-", names: "HEROKU_API_KEY", hosts: "api.heroku.com git.heroku.com", places: bearerBasic},
	{names: "HCLOUD_TOKEN", hosts: "api.hetzner.cloud", places: bearer},
	{prefixes: "fo1_ fm1a_ fm1r_ fm2_", body: base64Bytes, names: "FLY_API_TOKEN FLY_ACCESS_TOKEN", hosts: "api.fly.io api.machines.dev", places: bearer},
	{prefixes: "pscale_tkn_ pscale_oauth_", body: ".=", names: "PLANETSCALE_SERVICE_TOKEN", hosts: "api.planetscale.com", places: bearer},
	{prefixes: "glc_", body: base64Bytes, hosts: "grafana.com", places: bearerBasic},
	{names: "DD_API_KEY DD_APP_KEY DATADOG_API_KEY", places: "dd-api-key dd-application-key",
		hosts: "api.datadoghq.com api.us3.datadoghq.com api.us5.datadoghq.com api.ap1.datadoghq.com api.datadoghq.eu"},
	{prefixes: "hvs. hvb. hvr.", body: ".", names: "VAULT_TOKEN", places: "authorization x-vault-token"},
	{prefixes: "dapi", names: "DATABRICKS_TOKEN", places: bearerBasic},
	{names: "TURSO_AUTH_TOKEN", places: bearer, addresses: "TURSO_DATABASE_URL"},
	{names: "KEYCLOAK_CLIENT_SECRET KEYCLOAK_SECRET", addresses: "KEYCLOAK_URL KEYCLOAK_ISSUER KEYCLOAK_SERVER_URL"},

	// Payments, messages and documents.
	{prefixes: "sk_live_ rk_live_ sk_prod_ rk_prod_", names: "STRIPE_SECRET_KEY STRIPE_API_KEY STRIPE_KEY STRIPE_SECRET", hosts: stripeHosts, places: bearerBasic},
	{prefixes: "sk_test_ rk_test_", hosts: stripeHosts, places: bearerBasic, local: isTestKey},
	{names: "CLERK_SECRET_KEY", borrows: "sk_live_ sk_test_", hosts: "api.clerk.com", places: bearer},
	{prefixes: "xoxb- xoxp- xoxa- xoxr- xoxs- xoxo- xoxe- xoxe.xoxb- xoxe.xoxp- xapp-", names: "SLACK_TOKEN SLACK_BOT_TOKEN SLACK_APP_TOKEN SLACK_USER_TOKEN",
		hosts: "slack.com www.slack.com files.slack.com", places: bearer},
	{names: "DISCORD_TOKEN DISCORD_BOT_TOKEN", hosts: "discord.com", places: bearer},
	{prefixes: "SG.", body: ".", names: "SENDGRID_API_KEY", hosts: "api.sendgrid.com", places: bearer},
	{names: "MAILGUN_API_KEY MAILGUN_SECRET", hosts: "api.mailgun.net api.eu.mailgun.net", places: "basic"},
	{names: "RESEND_API_KEY", hosts: "api.resend.com", places: bearer},
	{prefixes: "xkeysib-", names: "BREVO_API_KEY", hosts: "api.brevo.com", places: "api-key"},
	{names: "TWILIO_AUTH_TOKEN", hosts: "api.twilio.com", places: "basic"},
	{prefixes: "lin_api_", names: "LINEAR_API_KEY", hosts: "api.linear.app", places: bearer},
	{prefixes: "ntn_", names: "NOTION_TOKEN NOTION_API_KEY", hosts: "api.notion.com", places: bearer},
	{prefixes: "figd_", names: "FIGMA_TOKEN FIGMA_ACCESS_TOKEN", hosts: "api.figma.com", places: "authorization x-figma-token"},
	{names: "AIRTABLE_API_KEY AIRTABLE_TOKEN", hosts: "api.airtable.com", places: bearer},

	// What no proxy can swap.
	{prefixes: "AKIA ASIA", unswappable: signs, names: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN"},
	{prefixes: webhookPrefix + " shpss_", body: base64Bytes, unswappable: signs, names: "AZURE_STORAGE_KEY ACCOUNT_KEY SLACK_SIGNING_SECRET SUPABASE_JWT_SECRET"},
	{prefixes: "ops_eyJ AGE-SECRET-KEY-1", body: base64Bytes, names: "RAILS_MASTER_KEY RAILS_PRODUCTION_KEY RAILS_STAGING_KEY", unswappable: decrypts},
	{prefixes: "pscale_pw_", body: ".=", unswappable: isDatabase},
	{names: "TELEGRAM_BOT_TOKEN", unswappable: inPath},

	// Shapes that several vendors share, or whose hosts are the customer's.
	{prefixes: "sk- GOCSPX- shpat_ shpca_ shppa_ glsa_ AKCp NRAK- pnu_ rdme_ sgp_ squ_ sqp_ sqa_ sq0atp- shippo_live_ duffel_live_ EZAK"},
	{prefixes: "ATATT3 ops_", body: base64Bytes},
	{prefixes: jwtPrefix + " dt0c01.", body: "."},
	{prefixes: "shippo_test_ duffel_test_ EZTK FLWSECK_TEST-", local: isTestKey},
	{prefixes: "sb_publishable_ phc_", local: isPublished},
}

const (
	stripeHosts    = "api.stripe.com files.stripe.com"
	supabasePlaces = "authorization apikey ?apikey"
	webhookPrefix  = "whsec_"
)

// isKnown reports a vendor that says where its secrets go, or that they go nowhere.
func (v *vendor) isKnown() bool { return v.hosts != "" || v.unswappable != "" }

func (v *vendor) route(region string) route {
	r := route{unswappable: v.unswappable}
	for host := range strings.FieldsSeq(strings.ReplaceAll(v.hosts, regionMark, region)) {
		domain, below := strings.CutPrefix(host, "*.")
		r.hosts = append(r.hosts, hostrule.Rule{Host: domain, SubdomainsOnly: below, Exact: !below})
	}
	for place := range strings.FieldsSeq(v.places) {
		switch name, isQuery := strings.CutPrefix(place, "?"); {
		case isQuery:
			r.places.Query = append(r.places.Query, name)
		case place == "basic":
			r.places.Basic = true
		default:
			r.places.Headers = append(r.places.Headers, place)
		}
	}
	return r
}

// noVendor is the vendor of what the table does not have.
var noVendor = &vendor{}

type tokenPrefix struct {
	prefix string
	*vendor
}

// vendorIndex has the prefixes by their first byte, and the vendors by name.
var vendorIndex = sync.OnceValues(func() (*[256][]tokenPrefix, map[string]*vendor) {
	var prefixes [256][]tokenPrefix
	names := map[string]*vendor{}
	for i := range vendors {
		v := &vendors[i]
		for prefix := range strings.FieldsSeq(v.prefixes) {
			prefixes[prefix[0]] = append(prefixes[prefix[0]], tokenPrefix{prefix, v})
		}
		for name := range strings.FieldsSeq(v.names) {
			names[strings.ReplaceAll(name, "_", "")] = v
		}
	}
	for _, list := range prefixes {
		slices.SortFunc(list, func(a, b tokenPrefix) int { return cmp.Compare(len(b.prefix), len(a.prefix)) })
	}
	return &prefixes, names
})

// prefixOf returns the longest vendor's prefix that leaves enough to fake.
func prefixOf(value string) tokenPrefix {
	if len(value) > shortest {
		prefixes, _ := vendorIndex()
		for _, p := range prefixes[value[0]] {
			if len(value) >= len(p.prefix)+shortest && strings.HasPrefix(value, p.prefix) {
				return p
			}
		}
	}
	return tokenPrefix{vendor: noVendor}
}

// shapeOf is prefixOf, and also reads what a token says of itself further in.
func shapeOf(value string) tokenPrefix {
	shape := prefixOf(value)
	switch {
	case shape.prefix == jwtPrefix:
		shape.vendor = issuerOf(value)
	case shape.prefix == "sk-" && strings.Contains(value, "T3BlbkFJ"): // "OpenAI" in base64
		shape.vendor = vendorNamed("OPENAI_API_KEY")
	}
	return shape
}

// vendorNamed also reads openai.api_key, from nested keys, as OPENAI_API_KEY.
func vendorNamed(name string) *vendor {
	_, names := vendorIndex()
	parts := strings.Split(name, ".")
	for count := 1; count <= min(2, len(parts)); count++ {
		if v := names[strings.Join(stemWords(strings.Join(parts[len(parts)-count:], ".")), "")]; v != nil {
			return v
		}
	}
	return noVendor
}
