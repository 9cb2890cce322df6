package intercept

import "net/http"

// Mask puts fakes in the place of real values in a response.
func Mask(response *http.Response, secrets []Secret) error {
	return newMasker(secrets).response(response)
}
