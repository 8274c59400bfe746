// The real oidc-provider, with a login form that believes whatever is typed into it.
// usage: node provider.mjs SETTINGS.json
import { generateKeyPairSync, randomUUID } from "node:crypto";
import { readFileSync } from "node:fs";
import { createServer } from "node:https";
import { text } from "node:stream/consumers";
import Provider from "oidc-provider";

/** @type {{issuer: string, cert: string, key: string, clients: string[], secret: string, redirect: string}} */
const { issuer, cert, key, clients, secret, redirect } = JSON.parse(readFileSync(process.argv[2], "utf8"));
const HOUR = 3600;

/**
 * By login, as it was last given. `seconds` is how long its ID tokens last.
 * @type {Map<string, {groups: string[], seconds: number}>}
 */
const people = new Map();

const provider = new Provider(issuer, {
  clients: clients.map((id) => ({ client_id: id, client_secret: secret, redirect_uris: [redirect] })),
  jwks: { keys: [generateKeyPairSync("rsa", { modulusLength: 2048 }).privateKey.export({ format: "jwk" })] },
  cookies: { keys: [randomUUID()] },
  pkce: { required: () => true },
  features: { devInteractions: { enabled: false } },
  claims: { email: ["email", "email_verified"], profile: ["groups"] },
  conformIdTokenClaims: false,
  ttl: {
    IdToken: (_, token) => people.get(token.available.sub).seconds,
    ...Object.fromEntries(["AccessToken", "Grant", "Interaction", "Session"].map((name) => [name, HOUR])),
  },
  findAccount: (_, login) => ({
    accountId: login,
    claims: () => ({ sub: login, email: login, email_verified: true, groups: people.get(login).groups }),
  }),
  // Nobody is asked to consent.
  async loadExistingGrant({ oidc }) {
    const grant = new oidc.provider.Grant({ clientId: oidc.client.clientId, accountId: oidc.session.accountId });
    grant.addOIDCScope("openid email profile");
    await grant.save();
    return grant;
  },
});
const serveProtocol = provider.callback();

/** @type {import("node:http").RequestListener} */
async function logIn(request, response) {
  if (request.method !== "POST") {
    const fields = ["login", "groups", "seconds"].map((name) => `<label>${name} <input name="${name}"></label>`);
    const page = `<!DOCTYPE html><link rel="icon" href="data:,"><form method="post">${fields.join("")}<button>Log in</button></form>`;
    return void response.setHeader("content-type", "text/html").end(page);
  }
  const { login, groups, seconds } = Object.fromEntries(new URLSearchParams(await text(request)));
  people.set(login, { groups: groups.split(",").filter(Boolean), seconds: Number(seconds || HOUR) });
  await provider.interactionFinished(request, response, { login: { accountId: login } });
}

const { hostname, port } = new URL(issuer);
createServer({ cert, key }, (request, response) =>
  (request.url.startsWith("/interaction/") ? logIn : serveProtocol)(request, response).catch((error) =>
    response.writeHead(500).end(String(error)),
  ),
).listen(Number(port), hostname);
