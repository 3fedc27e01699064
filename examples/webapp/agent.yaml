apiVersion: offstage.dev/v1alpha1
kind: Agent
metadata:
  name: shop
spec:
  instructions: You help a shop's customers with exports and refunds. Answer in a sentence or two.
  model:
    name: openai/gpt-5-mini
    apiKeySecretRef: {name: model, key: apiKey}
  tools: [export, refund]
  endUsers:
    issuer: https://login.example.com
    audience: shop
    allowedOrigins: [https://shop.example.com]
