package secrets

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"strings"
	"testing"
)

var redactEnviron = []string{
	"API_TOKEN=Zq81kfP0aa7", "DB_PASSWORD=k9X2;p7Lq$z4Vt", "DATABASE_URL=postgres://app:s3cr3tPw@db/app", "HOME=/home/ann",
	"A_TOKEN=rm -rf build/out", "B_TOKEN=shutdown", "C_SECRET=/home/ann/work", "D_TOKEN=node_modules", "MAX_TOKENS=100000", "BUILD=Zq81kfP0bb8",
}

func TestRedact(t *testing.T) {
	known := []Secret{{Name: "STRIPE", Real: "w8Hh2Kk0Lm"}, {Name: "$(x)", Real: "r5Tt6Yy7Uu"}, {Name: "EMPTY"}}
	line := strings.Repeat("MIIEvQ3x/A+b", 5)
	for text, want := range map[string]string{
		"echo Zq81kfP0aa7 xw8Hh2Kk0Lm r5Tt6Yy7Uu":                        "echo [secret API_TOKEN] x[secret STRIPE] [secret]",
		"login 'k9X2;p7Lq$z4Vt' s3cr3tPw":                                "login '[secret DB_PASSWORD];[secret DB_PASSWORD]$[secret DB_PASSWORD]' [secret DATABASE_URL]",
		"echo ghp_" + strings.Repeat("a1B", 12) + ";rm x":                "echo [secret];rm x",
		"git clone https://ann:p@ss@git.test/a":                          "git clone https://ann:[secret]@git.test/a",
		`curl -H "Authorization: Bearer abcdefgh" x`:                     `curl -H "Authorization: Bearer [secret]" x`,
		`curl -H 'authorization: basic YTpiYw==' -H 'X-Api-Key: a1b2c3'`: `curl -H 'authorization: basic [secret]' -H 'X-Api-Key: [secret]'`,
		`curl -u ann:swordfish --user="bo:a1" x?token=abc&y=1`:           `curl -u ann:[secret] --user="bo:[secret]" x?token=[secret]&y=1`,
		`curl -d '{"password": "swordfish", "user": "ann"}'`:             `curl -d '{"password": "[secret]", "user": "ann"}'`,
		`curl -d "{\"password\":\"sw0rdf1sh\"}"`:                         `curl -d "{\"password\":\"[secret]\"}"`,
		"PGPASSWORD=swordfish psql; x --password abc --token=def":        "PGPASSWORD=[secret] psql; x --password [secret] --token=[secret]",
		`PASSPHRASE="correct horse battery" gpg`:                         `PASSPHRASE="[secret]" gpg`,
		"mysql -pabc db; sshpass -p abc ssh -p 22 h":                     "mysql -p[secret] db; sshpass -p [secret] ssh -p 22 h",
		"TOKEN=-a9Xk2 x":                            "TOKEN=[secret] x",
		"TOKEN=abc;rm -rf x":                        "TOKEN=[secret];rm -rf x",
		`TOKEN="abc$(rm -rf x/y)"`:                  `TOKEN="[secret]$(rm -rf x/y)"`,
		"TOKEN=abc`rm -rf ~`":                       "TOKEN=[secret]`rm -rf ~`",
		`TOKEN="abc$(rm -rf Photos2024/IMG_1.jpg)"`: `TOKEN="[secret]$(rm -rf Photos2024/IMG_1.jpg)"`,
		"-----BEGIN PRIVATE KEY-----\n" + line + "\n" + line + "\nrm -rf ~/x\n-----END PRIVATE KEY-----\npython3 a1": "-----BEGIN PRIVATE KEY-----\n[secret]\nrm -rf ~/x\n-----END PRIVATE KEY-----\npython3 a1",
		`"-----BEGIN PRIVATE KEY-----\n` + line + `\nAb3=\n-----END PRIVATE KEY-----"`:                               `"-----BEGIN PRIVATE KEY-----\n[secret]\n-----END PRIVATE KEY-----"`,
	} {
		if got := Redact(text, redactEnviron, known); got != want {
			t.Errorf("%s\n got %s\nwant %s", text, got, want)
		}
	}
}

func TestRedactLeavesAlone(t *testing.T) {
	for _, text := range []string{
		"", "rm -rf build/out /home/ann/work node_modules; shutdown", "echo 100000 Zq81kfP0bb8",
		`curl -H "Authorization: Bearer $TOKEN" -u "$U:$P" https://a:${PW}@h --token=$T --password "$(cat pw)"`,
		"TOKEN=$(rm -rf x) TOKEN= rm x", "TOKEN=token rm x", "SSH_KEY=~/.ssh/id_ed25519 x --token-file t1.txt", "set TOKEN=%OTHER%",
		`git commit -m "fix token: handle expiry"`, "docker run -u 1000:1000 -p 80:80 i", "docker login --password-stdin r2.example.com",
		"sort --key=2,2; aws s3api delete-object --key backups/db1.sql", `rm "token=" -rf a1 "b"`, "mkdir -p a1; git push -u origin a:b",
		"curl http://localhost:3000/a@b", "mysql -p db1", "x --password --force", "if token==a1b2: pass",
		"grep -- '-----BEGIN PRIVATE KEY-----' a; python3 Wipe2.py Photos2024", `TOKEN="$(python3 Wipe2.py)"`,
		"curl http://a:$(wipe2)@h",
	} {
		if got := Redact(text, redactEnviron, nil); got != text {
			t.Errorf("%s\nbecame %s", text, got)
		}
	}
}

func TestRedactKeepsEveryOperator(t *testing.T) {
	parts := strings.Split("TOKEN=|--password |curl -u a:|Authorization: Bearer |https://a:|@h|Zq81kfP0aa7|k9X2;p7Lq$z4Vt|-----BEGIN PRIVATE KEY-----|"+
		"mysql -p|\"password\":|ab1| |\n|;|&|$(|)|`|'|\"|\\|>|<|*|{|\xff", "|")
	others := regexp.MustCompile("[^;&$()`'\"<>*{\n]")
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		var text string
		for range random.IntN(10) {
			text += parts[random.IntN(len(parts))]
		}
		if got := Redact(text, redactEnviron, nil); others.ReplaceAllString(got, "") != others.ReplaceAllString(text, "") {
			t.Fatalf("%q became %q", text, got)
		}
	}
}

func BenchmarkRedact(b *testing.B) {
	environ := redactEnviron
	for i := len(environ); i < 60; i++ {
		environ = append(environ, fmt.Sprintf("SOME_SETTING_%d=/usr/local/share/%d", i, i))
	}
	texts := map[string]string{"true": "true", "short": "go test ./... -run TestThing --count=1 && git status --short"}
	for _, unit := range []string{"token=", `token="`, "a://b:", "-----BEGIN PRIVATE KEY-----", "curl -u "} {
		texts["64KiB of "+unit], texts["1MiB of "+unit] = strings.Repeat(unit, 64<<10/len(unit)), strings.Repeat(unit, 1<<20/len(unit))
	}
	for name, text := range texts {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				Redact(text, environ, nil)
			}
		})
	}
}
