package secrets

import "errors"

// Vault knows one session's secrets.
type Vault struct{}

// Open fails closed until masking is complete.
func Open(dir string) (*Vault, error) { return nil, errors.ErrUnsupported }

func (v *Vault) Bind(bindings map[string]Binding) {}
func (v *Vault) MaskFile(path string, content []byte) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
func (v *Vault) Forget(path string)                         {}
func (v *Vault) MaskEnv(environ []string) ([]string, error) { return nil, errors.ErrUnsupported }
func (v *Vault) Conceal(data []byte) []byte                 { return nil }
func (v *Vault) UnmaskFile(path string, content []byte) ([]byte, error) {
	return nil, errors.ErrUnsupported
}
func (v *Vault) Secrets() []Secret { return nil }
