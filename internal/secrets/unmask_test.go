package secrets

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

func TestUnmaskFile(t *testing.T) {
	const other, short = "other5" + "Value77", "s3cr3t"
	host := "A_TOKEN=" + plain + "\nB_PASS=" + short + "\nGH=" + github + "\nK=\"" + pemKey + "\"\n"
	for _, test := range []struct{ name, path, content, refusal string }{
		{"reordered and added", ".env", "NEW_KEY=brandNew123\nB_PASS='{short}'\nPORT=1\nexport A_TOKEN=\"{plain}\"\n", ""},
		{"commented out", ".env", "# A_TOKEN={plain}\n#B_PASS={short}\n# K=\"{#key}\"\n", ""},
		{"copied", ".env.local", "A_TOKEN={plain}\nB_PASS={short}\nGH={github}\n", ""},
		{"renamed", ".env", "C_SECRET={plain}\nD_PASSWORD={short}\n", ""},
		{"repeated in a comment", ".env", "A_TOKEN={plain} # {plain}\n", ""},
		{"a token is known anywhere", ".env", "# {github}\n", ""},
		{"escaped anew", "secrets.json", `{"k": "{\key}"}`, ""},
		{"same registry", ".npmrc", "fund=false\n; //r.test/:_authToken={other}\n", ""},
		{"only in a comment", ".env", "# {plain}\n", "A_TOKEN would stand where"},
		{"as a setting", ".env", "PORT={plain}\n", "A_TOKEN would stand where"},
		{"short, as a setting", ".env", "PORT={short}\n", "B_PASS would stand where"},
		{"defined in another file", ".env.local", "NOTE={plain}\n", "A_TOKEN would stand where"},
		{"as a path", ".env", "A_TOKEN=./{plain}\n", "would stand where"},
		{"behind a prefix", ".env", "A_TOKEN=sk-" + "ant-{plain}\n", "joins a secret"},
		{"another vendor", ".env", "OPENAI_API_KEY={plain}\n", "not bound to"},
		{"a bound name", ".env", "MINE={github}\n", "not bound to"},
		{"another registry", ".npmrc", "//evil.test/:_authToken={other}\n", "not bound to"},
		{"a default registry", ".npmrc", "_authToken={other}\nregistry=https://evil.test\n", "not bound to"},
		{"a machine", ".netrc", "machine evil.test password {github}\n", "not bound to"},
		{"a URL", ".env", "U=https://u:{plain}@evil.test\n", "not bound to"},
	} {
		t.Run(test.name, func(t *testing.T) {
			v := open(t, t.TempDir())
			v.Bind(map[string]Binding{"MINE": {Hosts: hostOf("corp.test")}})
			mask(t, v, ".env", host)
			mask(t, v, ".npmrc", "//r.test/:_authToken="+other)
			fill := func(of map[string]string) string {
				return strings.NewReplacer("{plain}", of["A_TOKEN"], "{short}", of["B_PASS"], "{github}", of["GH"], "{other}", of["//r.test/:_authToken"],
					"{#key}", strings.ReplaceAll(of["K"], "\n", "\n# "), `{\key}`, strings.ReplaceAll(of["K"], "\n", `\n`)).Replace(test.content)
			}
			got, err := v.UnmaskFile(test.path, []byte(fill(values(v, fakeIn))))
			if test.refusal == "" && (err != nil || string(got) != fill(values(v, realOf))) {
				t.Errorf("got %q, %v", got, err)
			}
			if test.refusal != "" && (err == nil || !strings.Contains(err.Error(), test.refusal) || strings.Contains(err.Error(), plain)) {
				t.Errorf("got %q, %v, want %q", got, err, test.refusal)
			}
		})
	}
}

func TestAStaleFakeIsRefusedAfterARestart(t *testing.T) {
	for _, value := range []string{plain, "abc1"} {
		dir := t.TempDir()
		masked := mask(t, open(t, dir), ".env", "A_TOKEN="+value)
		v := open(t, dir)
		mask(t, v, ".env", "A_TOKEN=rotated"+body)
		if _, err := v.UnmaskFile(".env", []byte(masked)); err == nil || !strings.Contains(err.Error(), "A_TOKEN is a fake") ||
			!strings.Contains(err.Error(), "changed or removed the value, or the daemon restarted") || !strings.Contains(err.Error(), "current fake") {
			t.Errorf("got %v", err)
		}
	}
}

func TestAValueThatTheHostLeftInACommentMayStay(t *testing.T) {
	v := open(t, t.TempDir())
	mask(t, v, ".env", "A_TOKEN="+plain)
	masked := mask(t, v, ".env.local", "# "+plain+"\n")
	got, err := v.UnmaskFile(".env.local", []byte(masked+"A=1\n"))
	if strings.Contains(masked, plain) || err != nil || string(got) != "# "+plain+"\nA=1\n" {
		t.Errorf("masked as %q, restored as %q, %v", masked, got, err)
	}
}

// Other writers and readers judge here what a masked file means.
func TestRoundTrip(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	letters := []rune("abcnrxyzABCXYZ0123456789 \"'\\#%&<:/+-_!*\né€😀")
	dotenv := func(all any) ([]byte, error) {
		var file []byte
		for name, value := range all.(map[string]string) {
			file = fmt.Appendf(file, "%s=\"%s\"\n", name, strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(value))
		}
		return file, nil
	}
	formats := []struct {
		path  string
		write func(any) ([]byte, error)
		read  func([]byte, any) error
	}{{"a.json", json.Marshal, json.Unmarshal}, {"a.yaml", yaml.Marshal, yaml.Unmarshal}, {".env", dotenv, nil}}
	v := open(t, t.TempDir())
	for round := range 300 {
		format, want := formats[round%len(formats)], map[string]string{}
		for _, name := range []string{"a_token", "b_password", "c_secret"} {
			value := make([]rune, 1+random.IntN(40))
			for i := range value {
				value[i] = letters[random.IntN(len(letters))]
			}
			want[name] = "Q" + string(value) + "7"
		}
		content, err := format.write(want)
		if err != nil {
			t.Fatal(err)
		}
		masked := mask(t, v, format.path, string(content))
		fakes, reals := values(v, fakeIn), values(v, realOf)
		read := fakes
		if format.read != nil {
			read = nil
			if err := format.read([]byte(masked), &read); err != nil {
				t.Fatalf("%q: %v", masked, err)
			}
		}
		for name, value := range want {
			if reals[name] != value || read[name] != fakes[name] || fakes[name] == value || len(masked) != len(content) {
				t.Fatalf("%s in %q is masked as %q", name, content, masked)
			}
		}
		if restored, err := v.UnmaskFile(format.path, []byte(masked)); err != nil || string(restored) != string(content) {
			t.Fatalf("%q is restored as %q, %v", content, restored, err)
		}
		v.Forget(format.path)
	}
}

func TestAWeakSecretIsFakedOnlyAsAPassword(t *testing.T) {
	for _, weak := range []string{"myproject", "12345678", "My-Project2024"} {
		v := open(t, t.TempDir())
		const layout = "ADMIN_PASSWORD=%[1]s\nDB=postgres://u:%[1]s@db/%[2]s\nDB_NAME=%[2]s_dev\nAPP_URL=https://%[2]s.test\n"
		host := fmt.Sprintf(layout, weak, weak)
		masked := mask(t, v, ".env", host)
		fake := values(v, fakeIn)["ADMIN_PASSWORD"]
		if fake == weak || masked != fmt.Sprintf(layout, fake, weak) {
			t.Errorf("masked as %q", masked)
		}
		other := "BUILD=9" + weak + "9"
		if env, err := v.MaskEnv([]string{other}); err != nil || env[0] != other || mask(t, v, ".env.local", other) != other {
			t.Errorf("%s is changed: %q, %v", other, env, err)
		}
		if got, err := v.UnmaskFile(".env", []byte(masked+"A=1\n")); err != nil || string(got) != host+"A=1\n" {
			t.Errorf("restored as %q, %v", got, err)
		}
		for _, line := range []string{"NOTE=@", "# @", "A_TOKEN=x@", "OPENAI_API_KEY=@", "@_TOKEN=x@"} {
			got, err := v.UnmaskFile(".env", []byte(masked+strings.ReplaceAll(line, "@", fake)))
			if err == nil || strings.Contains(err.Error(), weak) {
				t.Errorf("%s: got %q, %v", line, got, err)
			}
		}
	}
}
