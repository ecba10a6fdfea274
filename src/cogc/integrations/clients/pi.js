// A pi extension, which `cogc wrap pi` loads for one process. It sends the selected model's requests to the proxy.
const { routes, server } = JSON.parse(process.env.COGC_WRAP_PI);

export default function (pi) {
  pi.registerMcpServer(server.name, { command: server.command, args: server.args, exposure: "direct" });

  // Models of one provider can have different addresses, so each model's own is noted before any is replaced.
  const addresses = new Map();
  const redirected = new Set();
  const key = (model) => `${model.provider}/${model.id}`;

  function redirect(_event, context) {
    if (!context.model) return;
    for (const model of context.modelRegistry.getAll()) {
      if (!addresses.has(key(model))) addresses.set(key(model), model.baseUrl);
    }
    const { provider } = context.model;
    const own = (addresses.get(key(context.model)) ?? context.model.baseUrl ?? "").replace(/\/+$/, "");
    const base = own.replace(/\/v1$/, "");
    if (routes[base]) {
      pi.registerProvider(provider, { baseUrl: routes[base] + own.slice(base.length) });
      redirected.add(provider);
    } else if (redirected.delete(provider)) {
      pi.unregisterProvider(provider);
    }
  }

  pi.on("session_start", redirect);
  pi.on("model_select", redirect);
  // The proxy holds the budget. pi still compacts when the user asks, and after an overflow.
  pi.on("session_before_compact", (event, context) => {
    if (event.reason === "threshold" && redirected.has(context.model?.provider)) return { cancel: true };
  });
}
