// node sdks.mjs NODE_MODULES claude|codex CLIENT PROMPT: ask through a TypeScript SDK, and print what it hears.
const [modules, sdk, client, prompt] = process.argv.slice(2);
try {
  if (sdk === "claude") {
    const { query } = await import(`${modules}/@anthropic-ai/claude-agent-sdk/sdk.mjs`);
    for await (const message of query({ prompt, options: { pathToClaudeCodeExecutable: client } })) {
      if (message.type === "result" && !message.is_error) console.log("answer:", message.result);
    }
  } else {
    const { Codex } = await import(`${modules}/@openai/codex-sdk/dist/index.js`);
    const turn = await new Codex({ codexPathOverride: client }).startThread().run(prompt);
    console.log("answer:", turn.finalResponse);
  }
} catch (error) {
  console.log("raised:", error.message);
}
