package console_test

import (
	"crypto/rand"
	"crypto/rsa"
	"path/filepath"
	"time"

	"github.com/go-jose/go-jose/v4"
	"github.com/go-jose/go-jose/v4/jwt"
	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	"k8s.io/client-go/util/keyutil"
)

// signingKey signs the tokens of the stack's service accounts.
var signingKey *rsa.PrivateKey

// writeSigningKey makes signingKey, and returns the path of its file.
func writeSigningKey(dir string) (path string, err error) {
	if signingKey, err = rsa.GenerateKey(rand.Reader, 2048); err != nil {
		return "", err
	}
	encoded, err := keyutil.MarshalPrivateKeyToPEM(signingKey)
	if err != nil {
		return "", err
	}
	path = filepath.Join(dir, "service-accounts.key")
	return path, keyutil.WriteKey(path, encoded)
}

// shortLived signs a service account's token anew, so that the API server accepts it for only a short time.
// The API server itself issues none for less than ten minutes.
func shortLived(token string, life time.Duration) string {
	GinkgoHelper()
	var claims map[string]any
	issued := must(jwt.ParseSigned(token, []jose.SignatureAlgorithm{jose.RS256}))
	Expect(issued.Claims(&signingKey.PublicKey, &claims)).To(Succeed())
	// The API server allows for clocks that differ by this leeway.
	claims["exp"] = time.Now().Add(life - jwt.DefaultLeeway).Unix()
	signer := must(jose.NewSigner(jose.SigningKey{Algorithm: jose.RS256, Key: signingKey}, nil))
	return must(jwt.Signed(signer).Claims(claims).Serialize())
}
