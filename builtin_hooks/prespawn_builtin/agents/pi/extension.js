// Pi's extension. It tells the gate of Pi's events in the words of Claude Code's hooks, and acts on the replies.

const mayHoldMedia = (block) => block.type !== "text" || block.text.includes(";base64,");

export default function (pi) {
  const watches = !settings.installed || settings.resident; // the gate has a loop guard
  const ungated = new Map(); // the arguments of calls that have begun, until the gate is asked about them
  let addendum = "";
  let turn = 0;

  const send = (name, context, fields) =>
    ask({
      hook_event_name: name,
      cwd: context.cwd,
      session_id: context.sessionManager.getSessionId(),
      transcript_path: context.sessionManager.getSessionFile(),
      model: context.model?.id,
      turn: String(turn),
      ...fields,
    });
  const tell = (...event) => send(...event).catch(() => ({}));
  const callOf = ({ toolName, toolCallId }, input) => ({
    tool_name: toolName,
    tool_use_id: toolCallId,
    tool_input: input,
  });

  pi.on("session_start", async (_, context) => {
    const reply = await tell("SessionStart", context);
    addendum = reply.hookSpecificOutput?.additionalContext ?? "";
  });

  // A section leaves the user's APPEND_SYSTEM.md in place, which --append-system-prompt does not.
  pi.on("before_agent_start", ({ systemPrompt, systemPromptOptions }) => {
    if (!addendum) return;
    if (!systemPromptOptions?.sections) return { systemPrompt: `${systemPrompt}\n\n${addendum}` }; // an older Pi
    systemPromptOptions.sections.prespawn = addendum;
  });

  pi.on("input", async ({ text }, context) => {
    if (!text.includes('<file name="')) return;
    const { reason } = await send("UserPromptSubmit", context, { prompt: text }).catch((error) => ({
      reason: error.message,
    }));
    if (!reason) return;
    if (context.hasUI) context.ui.notify(reason, "error");
    else console.error(reason);
    return { action: "handled" };
  });

  pi.on("turn_start", () => void (turn += 1));

  pi.on("tool_call", async (event, context) => {
    ungated.delete(event.toolCallId);
    const { hookSpecificOutput: reply } = await send("PreToolUse", context, callOf(event, event.input));
    if (reply?.permissionDecision === "deny") return { block: true, reason: reply.permissionDecisionReason };
  });

  pi.on("tool_result", async (event, context) => {
    // What a script's own call returns goes to the script, and only the script's result goes to the model.
    const content = event.parentToolCallId ? event.content.filter(({ type }) => type === "text") : event.content;
    if (!watches && !content.some(mayHoldMedia)) return; // spares a start of the hook
    const name = event.isError ? "PostToolUseFailure" : "PostToolUse";
    const reply = await tell(name, context, { ...callOf(event, event.input), tool_response: content });
    const { updatedToolOutput: replacement, additionalContext: warning } = reply.hookSpecificOutput ?? {};
    const warnings = warning ? [{ type: "text", text: warning }] : [];
    if (replacement) return { content: [...replacement, ...warnings] };
    if (warning) return { content: [...event.content, ...warnings], structuredContent: event.structuredContent };
  });

  if (!watches) return;

  // A call of an unknown tool, or with invalid arguments, gets neither tool_call nor tool_result.
  pi.on("tool_execution_start", ({ toolCallId, args }) => void ungated.set(toolCallId, args ?? {}));
  pi.on("tool_execution_end", async (event, context) => {
    const input = ungated.get(event.toolCallId);
    if (!ungated.delete(event.toolCallId)) return;
    await tell("InvalidToolUse", context, { ...callOf(event, input), tool_response: event.result?.content });
  });

  if (settings.installed) return; // the rest serves the record, which only a run has

  let reason; // for which the last reply ended
  pi.on("agent_settled", async (_, context) => {
    if (reason === "length") await tell("CutOff", context);
  });

  pi.on("message_end", async ({ message }, context) => {
    if (message.stopReason === "error") await tell("ApiError", context, { error: message.errorMessage });
    reason = message.stopReason ?? reason;
    if (message.stopReason === "stop" || message.stopReason === "length") {
      const said = message.content.map((block) => block.text ?? "").join("");
      await tell("Stop", context, { last_assistant_message: said });
    }
  });
}
