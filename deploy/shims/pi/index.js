// Puts every tool call of pi's to chiusa.
import { hook } from "./hook.js";

export default function (pi) {
  pi.on("session_start", async (_, { sessionManager: session }) => {
    // pi reports a fork as a start-up, so the session's own content decides.
    const hasHistory = session.getHeader()?.parentSession || session.buildContextEntries().some(holdsText);
    await hook({ hook_event_name: "SessionStart", session_id: session.getSessionId(), source: hasHistory ? "resume" : "startup" });
  });

  pi.on("tool_call", async (event, ctx) => {
    const { allow, ask, reason } = await hook({
      hook_event_name: "PreToolUse",
      session_id: ctx.sessionManager.getSessionId(),
      cwd: ctx.cwd,
      tool_name: event.toolName,
      tool_input: event.input,
      attended: ctx.mode === "tui",
    });
    if (allow) return;
    if (!ask) return { block: true, reason };
    if (!(await ctx.ui.confirm(reason, `${event.toolName} ${visible(event.input)}`))) {
      return { block: true, reason: "Your owner said no to this call." };
    }
  });
}

const holdsText = (entry) => !["model_change", "thinking_level_change", "session_info"].includes(entry.type);

// The arguments may be an outsider's: nothing in them steers the terminal or hides.
const visible = (input) =>
  JSON.stringify(input, null, 2).replace(/[\x7f-\x9f\p{Cf}\p{Zl}\p{Zp}]/gu, (c) => `\\u{${c.codePointAt(0).toString(16)}}`);
