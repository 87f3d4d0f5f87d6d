// OpenCode's plugin. It hands the events that prespawn needs to the gate, and acts on the replies.
import { spawnSync } from "node:child_process";
import { readFileSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";

/** The parts of the conversation that this run resumes, by id, as prespawn has repaired them. */
const repairedParts = () => {
  if (!settings.repaired) return new Map();
  const { messages } = JSON.parse(readFileSync(settings.repaired, "utf8"));
  return new Map(messages.flatMap(({ parts }) => parts).map((part) => [part.id, part]));
};

const mayHoldMedia = ({ output, content, attachments }) =>
  attachments?.length ||
  String(output).includes(";base64,") ||
  content?.some((block) => block.type !== "text" || block.text.includes(";base64,"));

export const Prespawn = async ({ directory }) => {
  const watches = !settings.installed || settings.resident; // the gate has a loop guard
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

  const addendum = (await tell("SessionStart")).hookSpecificOutput?.additionalContext;
  const guarding = {
    // Done here, on the merged settings, since a rule given as a setting would replace a user's plain "allow".
    config: async (config) => {
      const rules = (rule) => (typeof rule === "string" ? { "*": rule } : rule);
      const own = rules(config.permission) ?? {};
      const sidecars = settings.sidecars.replace(/^~(?=\/)/, homedir);
      const outside = { ...rules(own.external_directory), [`${sidecars}/*`]: "allow" };
      config.permission = { ...own, external_directory: outside };
    },
    "experimental.chat.system.transform": async (_, { system }) => {
      if (addendum) system.push(addendum);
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
      if (!watches && !mayHoldMedia(output ?? {})) return; // spares a start of the hook
      const { content, attachments } = output ?? {};
      const result = { output: output?.output, content, attachments, metadata: { exit: output?.metadata?.exit } };
      const reply = await tell("tool.execute.after", input.sessionID, { input, output: result });
      const { updatedToolOutput, additionalContext: warning } = reply.hookSpecificOutput ?? {};
      if (updatedToolOutput) Object.assign(output, updatedToolOutput);
      if (warning && typeof output?.output === "string") output.output += `\n\n${warning}`;
      else if (warning) output?.content?.push({ type: "text", text: warning }); // from an MCP tool
    },
  };
  // A tool that throws gets no "after".
  const tellOfError = (part) => {
    if (part?.type !== "tool" || part.state.status !== "error" || denied.delete(part.callID)) return;
    const input = { tool: part.tool, callID: part.callID, args: part.state.input };
    const told = tell("tool.execute.error", part.sessionID, { input, output: { error: part.state.error } });
    errorsTold = errorsTold.then(() => told);
  };
  if (!watches) return guarding;
  if (settings.installed) return { ...guarding, event: async ({ event }) => tellOfError(event.properties?.part) };

  // The rest serves recovery and the record, which only a run has.
  // OpenCode keeps its sessions in a database, so a conversation is repaired in a copy, and edited on its way out.
  const repaired = repairedParts();
  let sent = []; // the main agent's conversation, as last sent
  let answer = ""; // what the main agent has said since its last call
  let reason; // for which its last reply ended
  // For when OpenCode is about to exit, and would not wait for a promise.
  const tellAtOnce = (event) => {
    const [program, ...words] = settings.gate;
    spawnSync(program, words, { input: JSON.stringify(event), timeout: settings.seconds * 1000 });
  };
  // The stream has only the main agent's steps. Without it, just those that may never end are worth a start of the hook.
  const withCalls = new Set(); // the ids of replies
  const tellOfStep = ({ sessionID, messageID, reason, cost, tokens }) => {
    const has_calls = withCalls.delete(messageID);
    const isWanted = settings.streams ? subAgents.has(sessionID) : !has_calls && reason !== "stop";
    const part = settings.streams ? { reason, cost, tokens } : { reason }; // a part of the cost would pass for all
    if (isWanted) tell("step.finish", sessionID, { has_calls, part });
  };
  return {
    ...guarding,
    "experimental.chat.messages.transform": async (_, { messages }) => {
      for (const message of messages) message.parts = message.parts.map((part) => repaired.get(part.id) ?? part);
      if (!subAgents.has(messages[0]?.info.sessionID)) sent = messages;
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "session.created" && properties.info.parentID) subAgents.add(properties.info.id);
      if (type === "session.error" && !subAgents.has(properties.sessionID)) {
        answer = "";
        writeFileSync(settings.transcript, JSON.stringify({ messages: sent }));
        const { sessionID, error } = properties;
        tellAtOnce({ hook_event_name: type, session_id: sessionID, transcript_path: settings.transcript, error });
      }
      if (type === "session.idle" && !subAgents.has(properties.sessionID)) {
        tellAtOnce({ hook_event_name: type, answer, reason });
      }
      const part = type === "message.part.updated" ? properties.part : undefined;
      if (part && !subAgents.has(part.sessionID)) {
        if (part.type === "tool" && part.state.status === "pending") answer = "";
        if (part.type === "step-finish") reason = part.reason;
        if (part.type === "text" && part.time && part.text.trim()) answer = part.text; // a user's text has no time
      }
      if (part?.type === "tool" && part.state.status === "pending") withCalls.add(part.messageID);
      if (part?.type === "step-finish") tellOfStep(part);
      tellOfError(part);
    },
  };
};
