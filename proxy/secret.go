package proxy

import "github.com/parcai/parcai/proxy/internal/intercept"

// Places are the parts of a request in which a Secret is swapped.
type Places = intercept.Places

// AWSKey makes a Secret one that signs requests.
type AWSKey = intercept.AWSKey
