package secrets

import (
	"encoding/base64"
	"encoding/json"
	"strings"
)

// jwtPrefix is `{"` in base64.
const jwtPrefix = "eyJ"

// claimsOf reads a signed JSON Web Token, and returns where its signature begins. It returns 0 for any other value.
func claimsOf(value string) (claims map[string]any, signature int) {
	const shortestSignature = 32
	if !strings.HasPrefix(value, jwtPrefix) {
		return nil, 0
	}
	parts := strings.Split(value, ".")
	if len(parts) != 3 || len(parts[2]) < shortestSignature {
		return nil, 0
	}
	payload, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil || json.Unmarshal(payload, &claims) != nil {
		return nil, 0
	}
	return claims, len(value) - len(parts[2])
}

var supabaseProject = anchored(`[a-z]{20}$`)

// issuerOf returns the vendor that a token's claims name.
func issuerOf(token string) *vendor {
	claims, _ := claimsOf(token)
	issuer, _ := claims["iss"].(string)
	project, _ := claims["ref"].(string)
	switch {
	case issuer == "https://auth.openai.com":
		return &vendor{hosts: "chatgpt.com api.openai.com", places: bearer}
	case issuer == "supabase-demo":
		return &vendor{local: isTestKey}
	case issuer == "supabase" && claims["role"] == "anon":
		return &vendor{local: isPublished, places: supabasePlaces}
	case issuer == "supabase" && supabaseProject().MatchString(project):
		return &vendor{hosts: project + ".supabase.co", places: supabasePlaces}
	}
	return noVendor
}
