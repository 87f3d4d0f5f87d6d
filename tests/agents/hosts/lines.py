"""lines.py PROMPT COMMAND...: the least host for `codex app-server`, Pi's RPC mode and Qwen Code's stream-json.

It prints the line that ends the turn, and then stops its client by signal, as real hosts do.
"""

import json
import os
import subprocess
import sys

prompt, *command = sys.argv[1:]
client = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def exchange(message, *endings):
    print(json.dumps(message), file=client.stdin, flush=True)
    return next(line for line in client.stdout if any(ending in line for ending in endings))


if "app-server" in command:
    exchange({"id": 1, "method": "initialize", "params": {"clientInfo": {"name": "t", "version": "1"}}}, '"id":1')
    started = exchange({"id": 2, "method": "thread/start", "params": {"cwd": os.getcwd()}}, '"id":2')
    turn = {"threadId": json.loads(started)["result"]["thread"]["id"], "input": [{"type": "text", "text": prompt}]}
    print(exchange({"id": 3, "method": "turn/start", "params": turn}, '"turn/completed"', '"id":3,"error"'))
elif "rpc" in command:
    print(exchange({"id": "1", "type": "prompt", "message": prompt}, '"agent_end"', '"success":false'))
else:
    print(exchange({"type": "user", "message": {"role": "user", "content": prompt}}, '"type":"result"'))
client.terminate()
client.wait()
