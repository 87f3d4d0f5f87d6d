"""claude_sdk.py CLIENT PROMPT...: one prompt is a `query`, and more are a conversation. A Bash call is refused."""

import asyncio
import sys

from claude_agent_sdk import ClaudeAgentOptions, ClaudeSDKClient, PermissionResultDeny, ResultMessage, query


async def refuse(tool, arguments, context):
    return PermissionResultDeny(message="The host says no.")


async def show(messages):
    async for message in messages:
        if isinstance(message, ResultMessage):
            print("error:" if message.is_error else "answer:", message.result)


async def main(client, *prompts):
    if len(prompts) == 1:
        await show(query(prompt=prompts[0], options=ClaudeAgentOptions(cli_path=client)))
        return
    options = ClaudeAgentOptions(cli_path=client, can_use_tool=refuse, permission_mode="default")
    async with ClaudeSDKClient(options) as conversation:
        for prompt in prompts:
            await conversation.query(prompt)
            await show(conversation.receive_response())


try:
    asyncio.run(main(*sys.argv[1:]))
except Exception as error:
    print("raised:", error)
