package model_test

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"net/http"
	"strings"

	. "github.com/onsi/ginkgo/v2"
	. "github.com/onsi/gomega"

	"github.com/offstage-dev/offstage/api/v1alpha1"
	"github.com/offstage-dev/offstage/internal/jsonvalue"
)

type spec = v1alpha1.Model

func serveSpec(s spec) *provider {
	p := serveAs(s.Name)
	p.endpoint.Spec = s
	return p
}

var _ = DescribeTable("A request goes to", func(address, keyHeader string, s spec) {
	p := serveSpec(s)
	p.endpoint.APIKey += "\n"
	sent := p.sent(ask())
	Expect(sent.Host + sent.RequestURI).To(Equal(address))
	Expect(strings.TrimPrefix(sent.Header.Get(keyHeader), "Bearer ")).To(Equal(apiKey))
},
	EntryDescription("%[1]s"),
	Entry(nil, "api.openai.com/v1/chat/completions", "Authorization", spec{Name: "openai/gpt-4o"}),
	Entry(nil, "api.openai.com/v1/responses", "Authorization", spec{Name: "openai/gpt-5"}),
	Entry(nil, "api.openai.com/v1/chat/completions", "Authorization", spec{Name: "openai/o3", API: v1alpha1.ModelAPIChatCompletions}),
	Entry(nil, "proxy.test/v1/chat/completions", "Authorization", spec{Name: "openai/gpt-5", BaseURL: "http://proxy.test/v1/"}),
	Entry(nil, "vllm.test/v1/chat/completions?team=a", "Authorization", spec{Name: compatible, BaseURL: "http://vllm.test/v1/chat/completions?team=a"}),
	Entry(nil, "vllm.test/v1/responses", "Authorization", spec{Name: compatible, BaseURL: "http://vllm.test/v1", API: v1alpha1.ModelAPIResponses}),
	Entry(nil, "openrouter.ai/api/v1/chat/completions", "Authorization", spec{Name: "openrouter/openai/gpt-5"}),
	Entry(nil, "azure.test/openai/v1/chat/completions", "Api-Key", spec{Name: "azure/prod", BaseURL: "https://azure.test"}),
	Entry(nil, "azure.test/openai/v1/responses", "Api-Key", spec{Name: "azure/gpt-5", BaseURL: "https://azure.test/openai/v1/"}),
	Entry(nil, "azure.test/openai/deployments/gpt-5/chat/completions?api-version=2024-10-21", "Api-Key",
		spec{Name: "azure/gpt-5", BaseURL: "https://azure.test", APIVersion: "2024-10-21"}),
	Entry(nil, "api.anthropic.com/v1/messages", "X-Api-Key", spec{Name: anthropic.model}),
	Entry(nil, "proxy.test/claude/v1/messages", "X-Api-Key", spec{Name: anthropic.model, BaseURL: "http://proxy.test/claude/v1"}),
	Entry(nil, "generativelanguage.googleapis.com/v1beta/models/g:streamGenerateContent?alt=sse", "X-Goog-Api-Key", spec{Name: "google/g"}),
	Entry(nil, "proxy.test/v1/models/g:streamGenerateContent?alt=sse", "X-Goog-Api-Key", spec{Name: "google/models/g", BaseURL: "http://proxy.test/v1"}),
	Entry(nil, "us-east5-aiplatform.googleapis.com/v1beta1/projects/p/locations/us-east5/publishers/google/models/g:streamGenerateContent?alt=sse",
		"X-Goog-Api-Key", spec{Name: "google/g", Project: "p", Region: "us-east5"}),
	Entry(nil, "bedrock-runtime.eu-west-1.amazonaws.com/model/arn%3Aaws%3Abedrock%3Aprofile%2Fa/converse-stream", "Authorization",
		spec{Name: "bedrock/arn:aws:bedrock:profile/a", Region: "eu-west-1"}),
)

var _ = Describe("The manager's credentials", func() {
	BeforeEach(func() {
		for _, variable := range []string{"OPENAI_API_KEY", "ANTHROPIC_API_KEY", "GOOGLE_API_KEY", "OPENROUTER_API_KEY"} {
			GinkgoT().Setenv(variable, "managers-"+variable)
		}
		GinkgoT().Setenv("AWS_BEARER_TOKEN_BEDROCK", "")
	})

	DescribeTableSubtree("for", func(s spec, header, value string) {
		var p *provider
		BeforeEach(func() {
			p = serveSpec(s)
			p.endpoint.APIKey, p.options.CredentialNamespaces = "", []string{"shop"}
		})

		It("serve a listed namespace", func() {
			Expect(p.sent(ask()).Header.Get(header)).To(MatchRegexp(value))
		})

		It("serve no other", func() {
			p.endpoint.Namespace = "lab"
			Expect(p.failure(ask()).Message).To(ContainSubstring("--model-credential-namespaces"))
			Expect(p.received()).To(BeEmpty())
		})

		It("never go to a base URL", func() {
			p.endpoint.Spec.BaseURL = "https://elsewhere.test"
			Expect(string(jsonvalue.Encode(p.sent(ask()).Header))).NotTo(MatchRegexp(`(?i)manager|authorization`))
		})

		It("do not stand in for an empty Secret", func() {
			p.endpoint.Spec.APIKeySecretRef = &v1alpha1.SecretKeyRef{}
			Expect(p.failure(ask()).Message).To(ContainSubstring("empty"))
		})
	},
		Entry("OpenAI", spec{Name: "openai/gpt-4o"}, "Authorization", "^Bearer managers-OPENAI"),
		Entry("OpenRouter", spec{Name: "openrouter/a/b"}, "Authorization", "^Bearer managers-OPENROUTER"),
		Entry("Anthropic", spec{Name: anthropic.model}, "X-Api-Key", "^managers-ANTHROPIC"),
		Entry("Gemini", spec{Name: gemini.model}, "X-Goog-Api-Key", "^managers-GOOGLE"),
		Entry("Vertex AI", spec{Name: gemini.model, Project: "p"}, "Authorization", "^Bearer managers-token$"),
		Entry("Bedrock", spec{Name: bedrock.model, Region: "us-west-2"}, "Authorization", `^AWS4-HMAC-SHA256 Credential=MANAGER/\d+/us-west-2/bedrock/`),
	)

	It("never go to a compatible server", func() {
		p := serveAs(compatible)
		p.endpoint.APIKey, p.options.CredentialNamespaces = "", []string{"*"}
		Expect(p.sent(ask()).Header).NotTo(HaveKey("Authorization"))
	})
})

var _ = Describe("An Agent's credentials", func() {
	It("may be a header, which wins over the key", func() {
		p := serveAs(compatible)
		p.endpoint.Header = http.Header{"authorization": {"Basic other"}}
		Expect(p.sent(ask()).Header.Values("Authorization")).To(ConsistOf("Basic other"))
	})

	It("may be an AWS access key, which no error shows", func() {
		p := serve(bedrock.model, respond(403, `{"message":"x-amz-security-token:own-session"}`))
		p.endpoint.Spec.Region = "us-west-2"
		p.endpoint.APIKey = `{"AccessKeyId": "OWN", "SecretAccessKey": "own-secret", "SessionToken": "own-session"}`
		Expect(p.failure(ask()).Message).To(Equal("x-amz-security-token:[redacted]"))
		Expect(p.last().Header.Get("Authorization")).To(MatchRegexp(`Credential=OWN/\d+/us-west-2/bedrock/`))
		Expect(p.last().Header.Get("X-Amz-Security-Token")).To(Equal("own-session"))
	})

	It("may be a Google service account's key", func() {
		key, err := rsa.GenerateKey(rand.Reader, 2048)
		Expect(err).NotTo(HaveOccurred())
		p := serveSpec(spec{Name: gemini.model, Project: "p"})
		p.endpoint.APIKey = string(jsonvalue.Encode(map[string]string{
			"type": "service_account", "client_email": "agent@p.test", "token_uri": p.server.URL,
			"private_key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
		}))
		token := strings.TrimPrefix(p.sent(ask()).Header.Get("Authorization"), "Bearer ")
		dot := strings.LastIndexByte(token, '.')
		digest, signature := sha256.Sum256([]byte(token[:dot])), must(base64.RawURLEncoding.DecodeString(token[dot+1:]))
		Expect(rsa.VerifyPKCS1v15(&key.PublicKey, crypto.SHA256, digest[:], signature)).To(Succeed())
		Expect(p.received()).To(HaveLen(1), "the key's token_uri is not followed")
	})

	DescribeTable("are refused, and not quoted, when malformed", func(name, key, why string) {
		p := serveAs(name)
		p.endpoint.APIKey = key
		Expect(p.failure(ask()).Message).To(And(ContainSubstring(why), Not(ContainSubstring("s3cret"))))
		Expect(p.received()).To(BeEmpty())
	},
		Entry("with a line break", compatible, "s3cret\ns3cret", "line break"),
		Entry("as AWS's", bedrock.model, `{"key":"s3cret"}`, "AccessKeyId"),
		Entry("as Google's", gemini.model, `{"type":"s3cret"}`, "service account"),
	)
})
