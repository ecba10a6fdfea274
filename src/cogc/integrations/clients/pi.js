// A pi extension, which `cogc wrap pi` loads for one process. It sends the selected model's requests to the proxy.
const { routes, server } = JSON.parse(process.env.COGC_WRAP_PI);

export default function (pi) {
  pi.registerMcpServer(server.name, { command: server.command, args: server.args, exposure: "direct" });

  // Models of one provider can have different addresses, so each model's own is noted before any is replaced.
  const addresses = new Map();
  let isFitted = false;
  const key = (model) => `${model.provider}/${model.id}`;

  function redirect(_event, context) {
    if (!context.model) return;
    for (const model of [...context.modelRegistry.getAll(), context.model]) {
      if (!addresses.has(key(model))) addresses.set(key(model), model.baseUrl ?? "");
    }
    const { provider, id } = context.model;
    const own = addresses.get(key(context.model));
    const [, base, version = ""] = own.match(/^(.*?)(\/v1)?\/?$/);
    const isProxied = base in routes;
    // Any other API, such as Google's, is only relayed.
    isFitted = isProxied && /openai|anthropic/.test(context.model.api);
    const baseUrl = isProxied ? routes[base] + version : own;
    if (baseUrl === context.model.baseUrl) return;
    pi.registerProvider(provider, { baseUrl });
    // A model that the user named but pi does not list is not looked up again.
    if (!context.modelRegistry.find(provider, id)) context.model.baseUrl = baseUrl;
  }

  pi.on("session_start", redirect);
  pi.on("model_select", redirect);
  // The proxy holds the budget. pi still compacts when the user asks, and after an overflow.
  pi.on("session_before_compact", (event) => {
    if (event.reason === "threshold" && isFitted) return { cancel: true };
  });
}
