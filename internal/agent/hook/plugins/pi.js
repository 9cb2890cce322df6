
export default function (pi) {
  const sessionOf = (context) => context.sessionManager.getSessionId();
  const callOf = (event, context) => ({ session: sessionOf(context), cwd: context.cwd, id: event.toolCallId, tool: event.toolName, args: event.input });
  pi.on("before_agent_start", async (_, context) => void (await prompted(sessionOf(context), context.cwd)));
  pi.on("tool_result", async (event, context) => void (await after(callOf(event, context))));
  pi.on("tool_call", async (event, context) => {
    try {
      await before(callOf(event, context));
    } catch (error) {
      return { block: true, reason: error.message };
    }
  });
}
