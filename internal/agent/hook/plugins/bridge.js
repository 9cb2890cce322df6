import { spawn } from "node:child_process";
import { resolve } from "node:path";

// The events are in the words of Gemini CLI, which parcai's hooks read.
function send(line, event) {
  return new Promise((done) => {
    const child = spawn("/bin/sh", ["-c", line]);
    const said = { out: "", err: "" };
    child.stdout.setEncoding("utf8").on("data", (text) => (said.out += text));
    child.stderr.setEncoding("utf8").on("data", (text) => (said.err += text));
    child.on("error", (error) => done({ err: String(error) }));
    child.on("close", (status) => done({ ...said, status }));
    child.stdin.on("error", () => {}); // The status tells of a hook that left early.
    child.stdin.end(JSON.stringify(event));
  });
}

function eventOf(name, { session, cwd, id, tool, args }) {
  const event = { hook_event_name: name, session_id: session, cwd, tool_use_id: id };
  const file = args?.filePath ?? args?.path;
  if (tool === "bash") {
    return { ...event, tool_name: "run_shell_command", tool_input: { command: args?.command, dir_path: args?.workdir } };
  }
  if (tool === "apply_patch") {
    return { ...event, tool_name: tool, tool_input: { command: args?.patchText } };
  }
  const tool_input = { file_path: typeof file === "string" ? resolve(cwd, file) : "" };
  if (tool === "write" || tool === "edit") {
    return { ...event, tool_name: "write_file", tool_input };
  }
  if (tool === "read" && lines.reads && name === "BeforeTool") {
    return { ...event, tool_name: "read_file", tool_input };
  }
}

// before throws unless the call may go ahead, and may change its command.
async function before(call) {
  const event = eventOf("BeforeTool", call);
  if (call.tool !== "bash") {
    return event && send(lines.record, event);
  }
  const { status, out, err } = await send(lines.gate, event);
  if (status !== 0) {
    throw new Error(err || "parcai's hook failed, so this command was not run. Tell the user.");
  }
  call.args.command = JSON.parse(out || "{}").hookSpecificOutput?.tool_input.command ?? call.args.command;
}

async function after(call) {
  const event = eventOf("AfterTool", call);
  return event && send(lines.record, event);
}

function prompted(session, cwd) {
  return send(lines.record, { hook_event_name: "BeforeAgent", session_id: session, cwd });
}
