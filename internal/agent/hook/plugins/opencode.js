
export const Parcai = async ({ directory: cwd }) => {
  // A subagent works for the conversation that started it, and its task begins no turn.
  const parents = new Map();
  const rootOf = (session) => (parents.has(session) ? rootOf(parents.get(session)) : session);
  const callOf = (input, args) => ({ session: rootOf(input.sessionID), cwd, id: input.callID, tool: input.tool, args });
  return {
    event: async ({ event }) => {
      if (event.type === "session.created" && event.properties.info.parentID) {
        parents.set(event.properties.info.id, event.properties.info.parentID);
      }
    },
    "chat.message": async ({ sessionID }) => void (parents.has(sessionID) || (await prompted(sessionID, cwd))),
    "tool.execute.before": async (input, output) => void (await before(callOf(input, output.args))),
    "tool.execute.after": async (input) => void (await after(callOf(input, input.args))),
  };
};
