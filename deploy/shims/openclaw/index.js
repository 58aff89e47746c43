// Puts every tool call of OpenClaw's to chiusa.
import { hook } from "./hook.js";

// By session key. OpenClaw may load a plugin more than once in a process.
const { conversations, parents } = (globalThis[Symbol.for("chiusa")] ??= { conversations: new Map(), parents: new Map() });

const isChild = (key) => parents.has(key) || key?.includes(":subagent:");

// A sub-agent speaks in its parent's conversation. If that is not known it
// names none, and so counts for all of them.
function conversation({ sessionKey, sessionId }) {
  return isChild(sessionKey) ? parents.get(sessionKey) : sessionId;
}

export default {
  id: "chiusa",
  name: "chiusa",
  register(api) {
    // session_start does not tell a fork from a new session; the messages do.
    api.on("before_agent_run", async (event, ctx) => {
      const isEmpty = event.messages?.every((message) => message.customType === "openclaw.runtime-context");
      if (isEmpty && !isChild(ctx.sessionKey)) {
        await hook({ hook_event_name: "SessionStart", session_id: ctx.sessionId, source: "startup" });
      }
      return { outcome: "pass" };
    });

    api.on("subagent_spawned", (event, ctx) => {
      parents.set(event.childSessionKey, conversations.get(ctx.requesterSessionKey));
    });

    api.on("before_tool_call", async (event, ctx) => {
      if (event.toolName === "sessions_spawn") conversations.set(ctx.sessionKey, conversation(ctx));
      const { allow, reason } = await hook({
        hook_event_name: "PreToolUse",
        session_id: conversation(ctx),
        cwd: api.runtime.agent.resolveAgentWorkspaceDir(api.config, ctx.agentId),
        // That exec carries JavaScript, which must not be read as a shell command.
        tool_name: event.toolKind === "code_mode_exec" ? event.toolKind : event.toolName,
        tool_input: event.params,
      });
      if (!allow) return { block: true, blockReason: reason };
    });
  },
};
