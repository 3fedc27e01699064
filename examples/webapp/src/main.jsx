import { UserManager } from "oidc-client-ts";
import { createRoot } from "react-dom/client";
import { Chat } from "./Chat.jsx";

const config = await (await fetch("config.json")).json();
const home = location.origin + location.pathname;

// The library uses the code flow with PKCE, and keeps the tokens for as long as the tab.
const users = new UserManager({
  authority: config.issuer,
  client_id: config.clientId,
  redirect_uri: home,
  automaticSilentRenew: false,
});
users.events.addAccessTokenExpired(() => users.signinRedirect());

async function signedInUser() {
  const address = location.href;
  if (new URL(address).searchParams.has("state")) {
    history.replaceState(null, "", home);
    return users.signinRedirectCallback(address);
  }
  const user = await users.getUser();
  return user?.expired ? null : user;
}

async function signOut() {
  await users.removeUser();
  location.reload();
}

async function page() {
  const user = await signedInUser();
  if (!user) {
    return (
      <header>
        <h1>Mug Shop</h1>
        <button className="primary" onClick={() => users.signinRedirect({ prompt: "login" })}>Sign in</button>
      </header>
    );
  }
  // The ids that a user chooses are private, so everybody's chat can have this one.
  const id = "support";
  const headers = { Authorization: `Bearer ${user.access_token}` };
  const response = await fetch(`${config.api}/${id}/messages`, { headers });
  const { messages, error } = await response.json();
  if (!response.ok) {
    throw new Error(error);
  }
  return (
    <>
      <header>
        <h1>Mug Shop</h1>
        {user.profile.sub}
        <button onClick={signOut}>Sign out</button>
      </header>
      <Chat id={id} api={config.api} headers={headers} stored={messages} />
    </>
  );
}

createRoot(document.getElementById("app")).render(await page().catch((error) => <p role="alert">{error.message}</p>));
