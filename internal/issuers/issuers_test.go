package issuers_test

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"slices"
	"testing"
	"time"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"
	clocktesting "k8s.io/utils/clock/testing"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/issuers"
	"github.com/offstage-dev/offstage/internal/netguard"
	"github.com/offstage-dev/offstage/test/stack"
)

func TestIssuers(t *testing.T) {
	RegisterFailHandler(Fail)
	RunSpecs(t, "Issuers")
}

var _ = DescribeTable("An issuer's address", func(address string, allowLoopback bool, refusal string) {
	err := issuers.NewVerifier(netguard.Guard{AllowLoopback: allowLoopback}, nil).CheckURL(address)
	if refusal == "" {
		Expect(err).NotTo(HaveOccurred())
	} else {
		Expect(err).To(MatchError(ContainSubstring(refusal)))
	}
},
	Entry(nil, "https://login.example.test/realms/shop", false, ""),
	Entry(nil, "http://login.example.test", true, "must be https"),
	Entry(nil, "http://10.0.0.1", true, "must be https"),
	Entry(nil, "http://127.0.0.1.example.test", true, "must be https"),
	Entry(nil, "http://localhost:9000", true, ""),
	Entry(nil, "http://[::1]:9000", true, ""),
	Entry(nil, "http://127.0.0.1:9000", false, "--allow-loopback-urls"),
	Entry(nil, "https://169.254.0.1", true, "link-local"),
)

var _ = Describe("A verifier", func() {
	var (
		issuer   *stack.Issuer
		clock    *clocktesting.FakeClock
		verifier *issuers.Verifier
		token    issuers.Token
	)
	verify := func(ctx context.Context) error {
		_, err := verifier.Verify(ctx, token, stack.IssuerAudience, "")
		return err
	}
	BeforeEach(func(ctx context.Context) {
		var err error
		issuer, err = stack.StartIssuer(ctx)
		Expect(err).NotTo(HaveOccurred())
		DeferCleanup(issuer.Close)
		text, err := issuer.Token(ctx, "ada")
		Expect(err).NotTo(HaveOccurred())
		token, _ = issuers.Parse(text)
		clock = clocktesting.NewFakeClock(time.Now())
		verifier = issuers.NewVerifier(netguard.Guard{AllowLoopback: true}, clock)
	})

	It("stops trusting a withdrawn key within a minute, though it meets no new one", func(ctx context.Context) {
		Expect(verify(ctx)).To(Succeed())
		Expect(issuer.Rotate(ctx)).To(Succeed())
		Expect(verify(ctx)).To(Succeed())
		clock.Step(time.Minute)
		Eventually(verify).WithContext(ctx).WithTimeout(time.Minute).Should(MatchError(ContainSubstring("signature")))
	})

	It("keeps its keys for as long as the issuer is down", func(ctx context.Context) {
		issuer.Stop()
		Expect(verify(ctx)).To(MatchError(issuers.ErrUnavailable))
		Expect(issuer.Start(ctx)).To(Succeed())
		Expect(verify(ctx)).To(Succeed())
		issuer.Stop()
		clock.Step(50 * time.Minute)
		Expect(verify(ctx)).To(Succeed())
		clock.Step(11 * time.Minute)
		Expect(verify(ctx)).To(MatchError(ContainSubstring("expired")))
	})

	It("does not ask an issuer on loopback without leave", func(ctx context.Context) {
		verifier = issuers.NewVerifier(netguard.Guard{}, clock)
		Expect(verify(ctx)).To(MatchError(issuers.ErrUnavailable))
	})
})

// FuzzParse checks that a token is taken for an audience exactly when it names that.
func FuzzParse(f *testing.F) {
	f.Add("https://login.example.test/", "shop", "other")
	f.Add("https://login.example.test", `"`, "shop")
	f.Fuzz(func(t *testing.T, issuer, first, second string) {
		issuers.Parse(issuer + "." + first + "." + second)
		audiences := []string{first, second}
		claims, _ := json.Marshal(struct {
			Issuer    string   `json:"iss"`
			Audiences []string `json:"aud"`
		}{"https://login.example.test", audiences})
		token, parsed := issuers.Parse("e30." + base64.RawURLEncoding.EncodeToString(claims) + ".x")
		isFor := token.IsFor(&v1alpha1.EndUsers{Issuer: "https://login.example.test/", Audience: "shop"})
		if len(claims) < 8<<10 && (!parsed || isFor != slices.Contains(audiences, "shop")) {
			t.Errorf("claims %s: parsed %t, for the audience shop %t", claims, parsed, isFor)
		}
	})
}
