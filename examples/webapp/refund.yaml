apiVersion: offstage.dev/v1alpha1
kind: Tool
metadata:
  name: refund
spec:
  description: Refund one of the customer's orders in full.
  inputSchema:
    type: object
    properties:
      order: {type: string}
    required: [order]
  requireApproval: true # by staff, since answeredBy does not say EndUser
  http:
    url: http://shop.default.svc/refund
