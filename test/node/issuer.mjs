// An OpenID Connect issuer for tests and examples. Anyone signs in with any name.
//
// Usage: node issuer.mjs URL, with the signing keys as a JSON Web Key Set in ISSUER_KEYS. The first key signs.
// The public client "web" may redirect to any address on loopback. Its access tokens are for the audience "shop",
// unless it asks for a resource such as urn:other or urn:shop?seconds=2.
import { randomUUID } from "node:crypto";
import Provider from "oidc-provider";

const address = new URL(process.argv[2]);

const escapeHTML = (text) => text.replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);

// A name such as ada@acme has the tenant acme.
const claimsOf = (name) => ({ email: `${name}.example`, tenant: name.split("@")[1] });

const provider = new Provider(address.origin, {
  jwks: JSON.parse(process.env.ISSUER_KEYS),
  cookies: { keys: [randomUUID()] },
  clients: [
    {
      client_id: "web",
      // A native client's loopback redirect matches on any port.
      application_type: "native",
      token_endpoint_auth_method: "none",
      redirect_uris: ["http://127.0.0.1/", "http://localhost/"],
      post_logout_redirect_uris: ["http://127.0.0.1/", "http://localhost/"],
    },
  ],
  clientBasedCORS: () => true,
  findAccount: (_, name) => ({ accountId: name, claims: () => ({ sub: name }) }),
  extraTokenClaims: (_, token) => claimsOf(token.accountId),
  renderError: (ctx, error) => {
    ctx.body = error;
  },
  features: {
    // Those pages load a font from the internet.
    devInteractions: { enabled: false },
    resourceIndicators: {
      defaultResource: () => "urn:shop",
      useGrantedResource: () => true,
      getResourceServerInfo: (_, resource) => {
        const { pathname, searchParams } = new URL(resource);
        const accessTokenTTL = Number(searchParams.get("seconds") ?? 3600);
        return { scope: "", audience: pathname, accessTokenFormat: "jwt", accessTokenTTL };
      },
    },
  },
});

async function signIn(ctx, name) {
  const { params } = await provider.interactionDetails(ctx.req, ctx.res);
  const grant = new provider.Grant({ accountId: name, clientId: params.client_id });
  grant.addOIDCScope(params.scope);
  const result = { login: { accountId: name }, consent: { grantId: await grant.save() } };
  ctx.redirect(await provider.interactionResult(ctx.req, ctx.res, result));
}

provider.use(async (ctx, next) => {
  if (!ctx.path.startsWith("/interaction/")) {
    return next();
  }
  const { params } = await provider.interactionDetails(ctx.req, ctx.res);
  const name = ctx.query.login ?? params.login_hint;
  if (name) {
    return signIn(ctx, name);
  }
  ctx.type = "html";
  ctx.body = `<!doctype html><html lang="en"><title>Sign in</title><h1>Sign in</h1>
    <form action="${escapeHTML(ctx.path)}"><label>Any name <input name="login" required autofocus></label>
    <button type="submit">Sign in</button></form>`;
});

provider.listen(address.port, address.hostname);
