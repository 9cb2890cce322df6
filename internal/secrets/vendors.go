package secrets

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/parcai/parcai/internal/hostrule"
)

// Why a secret cannot be swapped.
const (
	tooShort     = "it is too short to tell from other text"
	signs        = "it signs requests and is never sent"
	isPrivateKey = "a private key is used locally and never sent"
	isDatabase   = "a database password does not travel in HTTPS"
	inPath       = "it is part of a URL's path"
	noHost       = `no host is known for it; name one in "secret_hosts"`
)

// vendor lists are separated by spaces. A host covers its subdomains, so none
// may be a domain below which customers run their own servers.
type vendor struct{ prefixes, names, hosts, unswappable string }

var vendors = []vendor{
	{prefixes: "sk-ant- sk-ant-api03- sk-ant-oat01- sk-ant-ort01- sk-ant-admin01-", names: "ANTHROPIC_API_KEY ANTHROPIC_AUTH_TOKEN CLAUDE_API_KEY CLAUDE_CODE_OAUTH_TOKEN", hosts: "api.anthropic.com"},
	{prefixes: "sk-proj- sk-svcacct- sk-admin-", names: "OPENAI_API_KEY OPENAI_KEY OPENAI_ADMIN_KEY CODEX_API_KEY", hosts: "api.openai.com"},
	{prefixes: "AIza", names: "GEMINI_API_KEY GOOGLE_API_KEY GOOGLE_GENERATIVE_AI_API_KEY GOOGLE_MAPS_API_KEY",
		hosts: "generativelanguage.googleapis.com aiplatform.googleapis.com maps.googleapis.com places.googleapis.com translation.googleapis.com vision.googleapis.com youtube.googleapis.com"},
	{prefixes: "ghp_ gho_ ghs_ ghu_ ghr_ github_pat_", names: "GITHUB_TOKEN GH_TOKEN GITHUB_PAT GITHUB_API_TOKEN GITHUB_PERSONAL_ACCESS_TOKEN",
		hosts: "github.com raw.githubusercontent.com ghcr.io api.githubcopilot.com"},
	{prefixes: "glpat- gldt- glptt- glrt-", names: "GITLAB_TOKEN GL_TOKEN GITLAB_PRIVATE_TOKEN GITLAB_ACCESS_TOKEN", hosts: "gitlab.com"},
	{prefixes: "npm_", names: "NPM_TOKEN NPM_AUTH_TOKEN NODE_AUTH_TOKEN", hosts: "registry.npmjs.org registry.yarnpkg.com"},
	{prefixes: "pypi- pypi-AgEIcHlwaS5vcmc", names: "PYPI_TOKEN PYPI_API_TOKEN", hosts: "upload.pypi.org"},
	{prefixes: "pypi-AgENdGVzdC5weXBpLm9yZw", names: "TEST_PYPI_TOKEN", hosts: "test.pypi.org"},
	{prefixes: "hf_", names: "HF_TOKEN HUGGING_FACE_HUB_TOKEN HUGGINGFACE_TOKEN HUGGINGFACE_API_KEY HUGGINGFACEHUB_API_TOKEN", hosts: "huggingface.co"},
	{prefixes: "sk_live_ sk_test_ rk_live_ rk_test_", names: "STRIPE_SECRET_KEY STRIPE_API_KEY STRIPE_KEY", hosts: "api.stripe.com files.stripe.com"},
	{prefixes: "xoxb- xoxp- xoxa- xapp-", names: "SLACK_TOKEN SLACK_BOT_TOKEN SLACK_APP_TOKEN SLACK_USER_TOKEN", hosts: "slack.com"},
	{prefixes: "sk-or- sk-or-v1-", names: "OPENROUTER_API_KEY", hosts: "openrouter.ai"},
	{prefixes: "gsk_", names: "GROQ_API_KEY", hosts: "api.groq.com"},
	{prefixes: "xai-", names: "XAI_API_KEY", hosts: "api.x.ai"},
	{prefixes: "pplx-", names: "PERPLEXITY_API_KEY", hosts: "api.perplexity.ai"},
	{prefixes: "csk-", names: "CEREBRAS_API_KEY", hosts: "api.cerebras.ai"},
	{prefixes: "r8_", names: "REPLICATE_API_TOKEN", hosts: "api.replicate.com"},
	{prefixes: "nvapi-", names: "NVIDIA_API_KEY", hosts: "api.nvidia.com"},
	{prefixes: "tvly-", names: "TAVILY_API_KEY", hosts: "api.tavily.com"},
	{prefixes: "lsv2_pt_ lsv2_sk_", names: "LANGSMITH_API_KEY LANGCHAIN_API_KEY", hosts: "api.smith.langchain.com"},
	{prefixes: "pcsk_", names: "PINECONE_API_KEY", hosts: "api.pinecone.io"},
	{prefixes: "SG.", names: "SENDGRID_API_KEY", hosts: "api.sendgrid.com"},
	{prefixes: "dop_v1_ doo_v1_", names: "DIGITALOCEAN_TOKEN DIGITALOCEAN_ACCESS_TOKEN", hosts: "api.digitalocean.com"},
	{prefixes: "dckr_pat_", names: "DOCKERHUB_TOKEN", hosts: "auth.docker.io registry-1.docker.io hub.docker.com"},
	{prefixes: "lin_api_", names: "LINEAR_API_KEY", hosts: "api.linear.app"},
	{prefixes: "ntn_", names: "NOTION_TOKEN NOTION_API_KEY", hosts: "api.notion.com"},
	{prefixes: "figd_", names: "FIGMA_TOKEN FIGMA_ACCESS_TOKEN", hosts: "api.figma.com"},
	{prefixes: "nfp_", names: "NETLIFY_AUTH_TOKEN", hosts: "api.netlify.com"},
	{prefixes: "sbp_", names: "SUPABASE_ACCESS_TOKEN", hosts: "api.supabase.com"},
	{prefixes: "sntrys_ sntryu_", names: "SENTRY_AUTH_TOKEN", hosts: "sentry.io"},
	{prefixes: "rubygems_", names: "GEM_HOST_API_KEY RUBYGEMS_API_KEY", hosts: "rubygems.org"},
	{prefixes: "pul-", names: "PULUMI_ACCESS_TOKEN", hosts: "api.pulumi.com"},
	{prefixes: "dp.pt. dp.st.", names: "DOPPLER_TOKEN", hosts: "api.doppler.com"},
	{prefixes: "PMAK-", names: "POSTMAN_API_KEY", hosts: "api.getpostman.com"},
	{prefixes: "bkua_", names: "BUILDKITE_API_TOKEN", hosts: "api.buildkite.com"},
	{names: "MISTRAL_API_KEY", hosts: "api.mistral.ai"},
	{names: "COHERE_API_KEY CO_API_KEY", hosts: "api.cohere.com api.cohere.ai"},
	{names: "DEEPSEEK_API_KEY", hosts: "api.deepseek.com"},
	{names: "TOGETHER_API_KEY", hosts: "api.together.xyz api.together.ai"},
	{names: "FIREWORKS_API_KEY", hosts: "api.fireworks.ai"},
	{names: "MOONSHOT_API_KEY", hosts: "api.moonshot.ai api.moonshot.cn"},
	{names: "DASHSCOPE_API_KEY", hosts: "dashscope.aliyuncs.com dashscope-intl.aliyuncs.com"},
	{names: "OLLAMA_API_KEY", hosts: "ollama.com"},
	{names: "VOYAGE_API_KEY", hosts: "api.voyageai.com"},
	{names: "ELEVENLABS_API_KEY", hosts: "api.elevenlabs.io"},
	{names: "DEEPGRAM_API_KEY", hosts: "api.deepgram.com"},
	{names: "WANDB_API_KEY", hosts: "api.wandb.ai"},
	{names: "CARGO_REGISTRY_TOKEN", hosts: "crates.io"},
	{names: "CLOUDFLARE_API_TOKEN CLOUDFLARE_API_KEY CF_API_TOKEN", hosts: "api.cloudflare.com"},
	{names: "VERCEL_TOKEN", hosts: "api.vercel.com"},
	{names: "HEROKU_API_KEY", hosts: "api.heroku.com"},
	{names: "HCLOUD_TOKEN", hosts: "api.hetzner.cloud"},
	{names: "TWILIO_AUTH_TOKEN", hosts: "api.twilio.com"},
	{names: "MAILGUN_API_KEY", hosts: "api.mailgun.net api.eu.mailgun.net"},
	{names: "RESEND_API_KEY", hosts: "api.resend.com"},
	{names: "DISCORD_TOKEN DISCORD_BOT_TOKEN", hosts: "discord.com"},
	{names: "DD_API_KEY DD_APP_KEY DATADOG_API_KEY", hosts: "api.datadoghq.com api.datadoghq.eu"},
	{names: "AIRTABLE_API_KEY AIRTABLE_TOKEN", hosts: "api.airtable.com"},
	{prefixes: "AKIA ASIA whsec_", unswappable: signs,
		names: "AWS_ACCESS_KEY_ID AWS_SECRET_ACCESS_KEY AWS_SESSION_TOKEN AZURE_STORAGE_KEY ACCOUNT_KEY JWT_SECRET SESSION_SECRET SECRET_KEY_BASE SLACK_SIGNING_SECRET"},
	{names: "PGPASSWORD MYSQL_PWD", unswappable: isDatabase},
	{names: "TELEGRAM_BOT_TOKEN", unswappable: inPath},
	// Shapes that several vendors share, or whose hosts are the customer's.
	{prefixes: "sk- eyJ ya29. GOCSPX- shpat_ shpss_ hvs. glsa_ sb_secret_ ATATT3 AGE-SECRET-KEY-1"},
}

// route is where a secret may go, or why it goes nowhere.
type route struct {
	hosts       []hostrule.Rule
	unswappable string
	local       string // why it works on this machine alone
}

type tokenPrefix struct {
	prefix string
	route
}

// vendorIndex has the prefixes by their first byte, and the routes by name.
var vendorIndex = sync.OnceValues(func() (*[256][]tokenPrefix, map[string]route) {
	var prefixes [256][]tokenPrefix
	names := map[string]route{}
	for _, v := range vendors {
		r := route{unswappable: v.unswappable}
		for host := range strings.FieldsSeq(v.hosts) {
			r.hosts = append(r.hosts, hostrule.Rule{Host: host})
		}
		for prefix := range strings.FieldsSeq(v.prefixes) {
			prefixes[prefix[0]] = append(prefixes[prefix[0]], tokenPrefix{prefix, r})
		}
		for name := range strings.FieldsSeq(v.names) {
			names[strings.ReplaceAll(name, "_", "")] = r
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
	return tokenPrefix{}
}

var databaseWords = set("DB DATABASE PG POSTGRES POSTGRESQL MYSQL MARIADB MONGO MONGODB REDIS MSSQL SQL")

// routeByName also reads openai.api_key, from nested keys, as OPENAI_API_KEY.
func routeByName(name string) route {
	_, routes := vendorIndex()
	parts := strings.Split(name, ".")
	for count := 1; count <= min(2, len(parts)); count++ {
		if r, ok := routes[strings.Join(nameWords(strings.Join(parts[len(parts)-count:], ".")), "")]; ok {
			return r
		}
	}
	if slices.ContainsFunc(nameWords(name), databaseWords.has) {
		return route{unswappable: isDatabase}
	}
	return route{}
}

// routeOf trusts a token's prefix over its name: OPENAI_API_KEY often holds another vendor's key.
func routeOf(e entry, value string) route {
	r := prefixOf(value).route
	if len(e.hosts) > 0 {
		return route{hosts: slices.Concat(e.hosts, r.hosts)}
	}
	if r.hosts == nil && r.unswappable == "" {
		return routeByName(e.name)
	}
	return r
}
