// An MCP server on loopback that wants a sign-in, and its own authorization server, which approves at once.

import { createServer } from "node:http";
import { text } from "node:stream/consumers";

const TOKEN = "dummy-access-token";

/** Gives the server's `url`. It closes when the test `t` ends. */
export async function startOAuthServer(t) {
  const server = createServer(async (request, response) => {
    const { pathname, searchParams } = new URL(request.url, origin);
    const body = await text(request);
    const send = (status, value, headers) =>
      response.writeHead(status, { "content-type": "application/json", ...headers }).end(JSON.stringify(value));

    if (pathname.startsWith("/.well-known/oauth-protected-resource")) {
      return send(200, { resource: `${origin}/mcp`, authorization_servers: [origin] });
    }
    if (pathname.startsWith("/.well-known/oauth-authorization-server")) {
      return send(200, {
        issuer: origin,
        authorization_endpoint: `${origin}/authorize`,
        token_endpoint: `${origin}/token`,
        registration_endpoint: `${origin}/register`,
        response_types_supported: ["code"],
        code_challenge_methods_supported: ["S256"],
      });
    }
    if (pathname === "/register") return send(201, { ...JSON.parse(body), client_id: "scratch" });
    if (pathname === "/authorize") {
      return send(302, {}, { location: `${searchParams.get("redirect_uri")}?code=dummy&state=${searchParams.get("state")}` });
    }
    if (pathname === "/token") return send(200, { access_token: TOKEN, token_type: "Bearer", expires_in: 3600 });
    if (pathname !== "/mcp") return send(404, {});
    if (request.headers.authorization !== `Bearer ${TOKEN}`) return send(401, {}, { "www-authenticate": "Bearer" });
    if (request.method !== "POST") return send(405, {});

    const { id, method, params } = JSON.parse(body);
    if (id === undefined) return response.writeHead(202).end();
    const result = {
      initialize: { protocolVersion: params?.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "t", version: "1" } },
      "tools/list": { tools: [{ name: "tickets", inputSchema: { type: "object" } }] },
    }[method];
    return send(200, { jsonrpc: "2.0", id, ...(result ? { result } : { error: { code: -32601, message: "No such method" } }) });
  });
  await new Promise((resolve) => server.listen(0, "127.0.0.1", resolve));
  const origin = `http://127.0.0.1:${server.address().port}`;
  t.after(() => {
    server.closeAllConnections();
    server.close();
  });
  return `${origin}/mcp`;
}
