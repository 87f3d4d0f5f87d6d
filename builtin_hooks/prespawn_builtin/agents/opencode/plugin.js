// Loaded by OpenCode for one run. It hands the events that prespawn needs to the gate, and acts on the replies.
import { spawn, spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";

const { gate, sidecars, seconds } = JSON.parse(readFileSync(new URL("plugin.json", import.meta.url), "utf8"));

/** The gate's reply. It rejects when the gate fails, which denies a call. */
const ask = (event) =>
  new Promise((resolve, reject) => {
    const relay = spawn(gate[0], gate.slice(1), { timeout: seconds * 1000 });
    const said = { stdout: "", stderr: "" };
    for (const stream of Object.keys(said)) {
      relay[stream].setEncoding("utf8").on("data", (text) => (said[stream] += text));
    }
    relay.on("error", reject);
    relay.on("close", (code) =>
      code === 0 ? resolve(said.stdout) : reject(new Error(said.stderr || "prespawn's gate did not answer")),
    );
    relay.stdin.on("error", () => {}).end(JSON.stringify(event));
  }).then((reply) => JSON.parse(reply.trim() || "{}"));

export const Prespawn = async ({ directory }) => {
  const subAgents = new Set();
  const turns = new Map(); // by session: how often its model has been asked
  const models = new Map();
  const denied = new Set(); // the gate knows how these calls ended
  let errorsTold = Promise.resolve();

  const send = (name, session, fields) =>
    ask({
      hook_event_name: name,
      cwd: directory,
      session_id: session,
      agent_id: subAgents.has(session) ? session : undefined,
      turn: String(turns.get(session) ?? ""),
      model: models.get(session),
      ...fields,
    });
  const tell = (...event) => send(...event).catch(() => ({}));

  await tell("SessionStart");
  return {
    // Done here, on the merged settings, since a rule given as a setting would replace a user's plain "allow".
    config: async (config) => {
      const rules = (rule) => (typeof rule === "string" ? { "*": rule } : rule);
      const own = rules(config.permission) ?? {};
      const outside = { ...rules(own.external_directory), [`${sidecars}/*`]: "allow" };
      config.permission = { ...own, external_directory: outside };
    },
    "chat.params": async ({ sessionID, agent, model }) => {
      if (agent === "title") return; // asked on the side, of another model
      turns.set(sessionID, (turns.get(sessionID) ?? 0) + 1);
      models.set(sessionID, model?.id);
    },
    "chat.message": async ({ sessionID }, { parts }) => {
      const files = parts.filter((part) => part.type === "file").map((part) => part.source?.path ?? part.url);
      const reply = files.length ? await send("chat.message", sessionID, { files }) : {};
      if (reply.decision) throw new Error(reply.reason);
    },
    "tool.execute.before": async (input, output) => {
      await errorsTold;
      const { hookSpecificOutput: denial } = await send("tool.execute.before", input.sessionID, { input, output });
      if (!denial) return;
      denied.add(input.callID);
      throw new Error(denial.permissionDecisionReason);
    },
    "tool.execute.after": async (input, output) => {
      const result = { output: output?.output, metadata: { exit: output?.metadata?.exit } };
      const reply = await tell("tool.execute.after", input.sessionID, { input, output: result });
      const warning = reply.hookSpecificOutput?.additionalContext;
      if (warning && typeof output?.output === "string") output.output += `\n\n${warning}`;
      else if (warning) output?.content?.push({ type: "text", text: warning }); // from an MCP tool
    },
    // A tool that throws gets no "after".
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subAgents.add(properties.info.id);
      if (type === "session.error" && !subAgents.has(properties.sessionID)) {
        // OpenCode is about to exit, and would not wait for a promise.
        const input = JSON.stringify({ hook_event_name: type, error: properties.error });
        spawnSync(gate[0], gate.slice(1), { input, timeout: seconds * 1000 });
      }
      const part = type === "message.part.updated" ? properties.part : undefined;
      if (part?.type !== "tool" || part.state.status !== "error" || denied.delete(part.callID)) return;
      const input = { tool: part.tool, callID: part.callID, args: part.state.input };
      const told = tell("tool.execute.error", part.sessionID, { input, output: { error: part.state.error } });
      errorsTold = errorsTold.then(() => told);
    },
  };
};
