// Generated from schemas/ by `npm --prefix ui run types`. Do not edit.

export type Message = CoreEvent | CoreRequest | FromPage | ToPage;
export type CoreEvent =
  | {
      /**
       * The ids of the cards that still wait. Each follows again.
       */
      cards?: string[];
      draft: string;
      type: "reset";
    }
  | ({
      type: "state";
    } & State)
  | {
      id: string;
      images: number;
      /**
       * `retry` has sent it, for the prompt before.
       */
      retry?: boolean;
      /**
       * It joined a turn that was running.
       */
      steer?: boolean;
      text: string;
      turn: number;
      type: "user";
    }
  | {
      id: string;
      images: Image[];
      text: string;
      type: "returned";
    }
  | {
      changes: number[];
      type: "rewound";
      undo: number;
    }
  | {
      before: string;
      session: string;
      type: "fork";
    }
  | {
      tasks: Task[];
      type: "tasks";
    }
  | {
      end: TaskEnd;
      task: Task;
      type: "task_ended";
    }
  | {
      call: string;
      text: string;
      type: "output";
    }
  | ({
      type: "text";
    } & Text)
  | {
      id: string;
      input: unknown;
      /**
       * The `tool_call` of the subagent that makes this call.
       */
      parent?: string;
      /**
       * The command, path or address, on one line.
       */
      summary: string;
      tool: string;
      type: "tool_call";
    }
  | {
      secrets: HiddenSecret[];
      type: "hidden";
    }
  | {
      /**
       * Each question that the user answered.
       */
      answers?: Answered[];
      end?: CallEnd;
      /**
       * Of a command that failed.
       */
      exit_code?: number;
      failed: boolean;
      /**
       * The secrets that the model got as placeholders.
       */
      hidden?: HiddenSecret[];
      id: string;
      /**
       * How long a command or a subagent ran, without the wait for its card.
       */
      millis?: number;
      /**
       * How many bytes were cut from `text`.
       */
      omitted: number;
      /**
       * An edit as it landed, with the user's changes.
       */
      patch?: Patch;
      text: string;
      /**
       * The id that `TaskCreate` gave its item of the to-do list.
       */
      todo?: string;
      type: "tool_result";
    }
  | {
      call: string;
      since: number;
      type: "running";
    }
  | ({
      type: "card";
    } & Card)
  | {
      end: CardEnd;
      id: string;
      /**
       * Why, where the user's answer to this card was not what ended it.
       */
      reason?: string;
      /**
       * Another card for the same call follows at once.
       */
      replaced?: boolean;
      type: "card_closed";
    }
  | ({
      type: "card_draft";
    } & CardDraft)
  | {
      comments: unknown[];
      type: "review_draft";
    }
  | ({
      type: "decision";
    } & Decided)
  | ({
      type: "sandbox_report";
    } & SandboxReport)
  | {
      choices: SandboxChoice[];
      type: "sandbox_introduction";
    }
  | ({
      type: "change";
    } & Change)
  | ({
      type: "undone";
    } & Reversed)
  | ({
      type: "redone";
    } & Reversed)
  | ({
      type: "conflict";
    } & Conflict)
  | ({
      type: "review";
    } & Review)
  | {
      prompt?: string;
      tally: Tally;
      turn?: number;
      type: "tally";
    }
  | {
      change: number;
      git: GitOutlook;
      type: "git_outlook";
    }
  | {
      call: string;
      changes: number[];
      paths: string[];
      type: "unreviewed";
      undone: string[];
      /**
       * How many more there are.
       */
      unlisted: number;
    }
  | {
      column?: number;
      end_line?: number;
      line?: number;
      path: string;
      type: "open";
    }
  | {
      type: "open_url";
      url: string;
    }
  | {
      reason: string;
      type: "link_refused";
    }
  | {
      /**
       * It was cut short by `interrupt`.
       */
      stopped?: boolean;
      turn: number;
      type: "turn_end";
    }
  | {
      code: ErrorCode;
      message: string;
      type: "error";
      /**
       * Withheld environment variables that may be the cause; `keep_env` spares one.
       */
      withheld?: string[];
    }
  | {
      code: NoticeCode;
      message: string;
      type: "notice";
      /**
       * As in `error`.
       */
      withheld?: string[];
    }
  | {
      done: number;
      finished: boolean;
      total: number;
      type: "progress";
    }
  | {
      text: string;
      type: "quoted";
    }
  | {
      paths: string[];
      query: string;
      type: "completions";
    }
  | {
      grants: Grant[];
      type: "grants";
    }
  | {
      rules: ListedRule[];
      /**
       * The project's own, trusted or not.
       */
      settings: ProjectSetting[];
      type: "settings";
      /**
       * Faults, and rules that have no effect.
       */
      warnings: string[];
    }
  | {
      conversations: EarlierConversation[];
      /**
       * As in the request.
       */
      query?: string;
      type: "conversations";
    }
  | {
      servers: Server[];
      type: "servers";
    }
  | {
      progress: SignIn;
      type: "sign_in";
    }
  | {
      id: number;
      path?: string;
      type: "save_request";
    }
  | {
      id: number;
      paths: string[];
      type: "diagnostics_request";
    }
  | {
      id: number;
      names: string[];
      type: "definitions_request";
    }
  | {
      links: SymbolLink[];
      type: "symbol_links";
    }
  | {
      type: "refresh";
    };
/**
 * How much passes without a card. The core applies it; `claude` never sees the lenient ones.
 */
export type Mode = "default" | "acceptEdits" | "plan" | "bypassPermissions" | "auto" | "dontAsk";
export type LimitStanding = ("near" | "reached") | "overage";
export type Status = ("starting" | "idle" | "working") | "stopped";
/**
 * Whether a project's own agent settings are loaded.
 */
export type ProjectTrust = "trusted" | "untrusted";
/**
 * A feature that rests on a request which `claude` does not document.
 */
export type Undocumented = "sign_in" | "server_sign_in";
export type TaskKind = "command" | "agent" | "other";
export type TaskEnd = ("completed" | "failed" | "stopped") | "lost";
/**
 * Why a result is neither a plain success nor a plain failure.
 */
export type CallEnd = "stopped" | "rejected" | "background";
export type Card = {
  /**
   * Why this card replaces one that was already answered.
   */
  again?: string;
  /**
   * The subagent that asks.
   */
  agent?: string;
  /**
   * The id of the `tool_call` that waits.
   */
  call?: string;
  findings: Finding[];
  id: string;
  input: unknown;
  /**
   * Why there is no `offer`, in one sentence.
   */
  no_offer?: string;
  /**
   * Further plain-text remarks, such as the summary that stands in for a binary diff.
   */
  notes?: string[];
  /**
   * What `grant: true` would save.
   */
  offer?: Offer;
  /**
   * Why this asks, in one sentence.
   */
  reason: string;
  /**
   * The MCP server that would be called, or that asks.
   */
  server?: string;
  /**
   * What that subagent was started for, in the model's words.
   */
  task?: string;
  tool: string;
} & Card1;
/**
 * The kind of risk that a finding names.
 */
export type Category =
  | "credential"
  | "dangerous"
  | "destructive"
  | "foreign"
  | "outside"
  | "config"
  | "network"
  | "self"
  | "unreadable"
  | "loop"
  | "rule";
/**
 * How long a grant lasts.
 */
export type Scope = ("conversation" | "project") | "everywhere";
/**
 * A piece of a sentence that says what rules cover.
 */
export type Phrase =
  | {
      kind: "text";
      text: string;
    }
  | {
      kind: "name";
      text: string;
    }
  | {
      kind: "path";
      text: string;
    };
export type Card1 =
  | ({
      kind: "tool";
    } & ToolCard)
  | ({
      kind: "edit";
    } & EditCard)
  | {
      kind: "question";
    }
  | {
      /**
       * The plan, as sanitized HTML.
       */
      html: string;
      kind: "plan";
    }
  | {
      kind: "elicitation";
    }
  | {
      kind: "trust";
      /**
       * What the project would run or read.
       */
      settings: ProjectSetting[];
    }
  | {
      kind: "network";
    }
  | {
      files: HeldFile[];
      kind: "write";
    };
/**
 * How a card ended.
 */
export type CardEnd = ("allowed" | "refused") | "expired" | "stale";
/**
 * Who or what settled a call.
 */
export type By = ("mode" | "grant") | "user" | "guard" | "rule" | "core";
/**
 * A final answer: what is left of a [`Decision`] once any card is answered.
 */
export type Outcome = "allow" | "deny";
export type Doubt = "background" | "overlap" | "interrupted";
export type Extent = "nothing" | "part" | "all";
export type ChangeKind = "created" | "modified" | "deleted";
export type ErrorCode =
  | (
      | "invalid_request"
      | "unsupported_protocol"
      | "too_large"
      | "conflict"
      | "child_exited"
      | "claude_missing"
      | "claude_too_old"
      | "signed_out"
      | "timeout"
      | "policy"
      | "store"
      | "internal"
    )
  | "model_failed"
  | "context_full"
  | "hooks_bypassed";
export type NoticeCode =
  | ("info" | "mcp_failed")
  | "failures"
  | "repetition"
  | "mismatch"
  | "tasks_lost"
  | "sandbox_unavailable"
  | "output_unfiltered"
  | "secret_withheld"
  | "settings";
/**
 * What happens to a call. Ordered by strictness, so combining two is `max`.
 */
export type Decision = "allow" | "ask" | "deny";
export type ServerStatus = "connected" | "starting" | "failed" | "signed_out" | "disabled";
/**
 * How far `claude`'s own sign-in has come. The credentials go to `claude` alone.
 */
export type SignIn =
  | {
      code_url: string;
      step: "waiting";
      url: string;
    }
  | {
      step: "done";
    }
  | {
      cause: string;
      step: "failed";
    };
export type CoreRequest =
  | {
      images?: Image[];
      /**
       * Joins the running turn at its next step, instead of the queue.
       */
      steer?: boolean;
      text: string;
      type: "prompt";
    }
  | {
      /**
       * Asks for the whole prompt, as `returned`.
       */
      edit?: boolean;
      id: string;
      type: "unqueue";
    }
  | {
      type: "send_queue";
    }
  | {
      type: "retry";
    }
  | {
      /**
       * Undoes the changes that were made since, too.
       */
      files?: boolean;
      prompt: string;
      /**
       * Leaves the files that are in conflict.
       */
      rest?: boolean;
      type: "rewind";
    }
  | {
      prompt: string;
      type: "fork";
    }
  | {
      id: string;
      type: "stop_task";
    }
  | ({
      type: "answer";
    } & Answer)
  | {
      placeholders: string[];
      type: "send_secrets";
    }
  | {
      type: "interrupt";
    }
  | {
      target: string;
      type: "open_link";
    }
  | ({
      type: "undo";
    } & Undo)
  | ({
      type: "redo";
    } & Redo)
  | {
      mode: Mode;
      type: "set_mode";
    }
  | {
      on: boolean;
      type: "set_sandbox";
    }
  | ({
      type: "open_sandbox";
    } & OpenSandbox)
  | {
      rules: string[];
      type: "choose_for_sandbox";
    }
  | {
      model: string;
      type: "set_model";
    }
  | {
      effort?: string;
      type: "set_effort";
    }
  | {
      type: "list_servers";
    }
  | {
      action: ServerAction;
      name: string;
      type: "manage_server";
    }
  | {
      console?: boolean;
      type: "sign_in";
    }
  | {
      code: string;
      type: "sign_in_code";
    }
  | {
      type: "sync";
    }
  | {
      text: string;
      type: "draft";
    }
  | ({
      type: "card_draft";
    } & CardDraft)
  | {
      comments: unknown[];
      type: "review_draft";
    }
  | {
      query: string;
      type: "complete";
    }
  | {
      text: string;
      type: "quote";
    }
  | {
      type: "list_grants";
    }
  | ({
      type: "revoke";
    } & Grant)
  | {
      type: "list_settings";
    }
  | {
      trusted: boolean;
      type: "set_trust";
    }
  | {
      category: Category;
      type: "relax";
    }
  | {
      name: string;
      type: "keep_env";
    }
  | ({
      type: "review";
    } & ReviewQuery)
  | ({
      type: "tally";
    } & TallyQuery)
  | ({
      type: "mark_reviewed";
    } & Mark)
  | {
      /**
       * Only those whose title, prompts and replies hold all of these words.
       */
      query?: string;
      type: "list_conversations";
    }
  | {
      /**
       * From a `fork` message: goes on in a copy of `session` that ends before this prompt.
       */
      before?: string;
      session?: string;
      type: "resume";
    }
  | ({
      type: "attach_editor";
    } & EditorAbilities)
  | ({
      type: "editor_context";
    } & EditorContext)
  | {
      id: number;
      items: Diagnostic[];
      type: "diagnostics";
      /**
       * The files of which the editor has no analysis.
       */
      unanalysed?: string[];
    }
  | {
      id: number;
      items: Definition[];
      type: "definitions";
    }
  | {
      texts: string[];
      type: "link_symbols";
    }
  | {
      error?: string;
      id: number;
      type: "save_done";
    }
  | {
      path: string;
      type: "user_saved";
    };
export type ServerAction = ("reconnect" | "disable" | "sign_in") | "enable";
export type FromPage =
  | {
      type: "new_conversation";
    }
  | {
      card: string;
      text: string;
      type: "show_diff";
    }
  | {
      type: "pong";
    };
export type ToPage =
  | {
      diff_viewer: boolean;
      /**
       * The browser renders off screen and shows no tooltips, so the page draws them.
       */
      off_screen?: boolean;
      type: "host";
    }
  | {
      type: "ping";
    }
  | {
      colors: {
        [k: string]: string;
      };
      dark: boolean;
      editor_font: string;
      editor_font_size: number;
      font: string;
      font_size: number;
      type: "theme";
    }
  | {
      text: string;
      type: "insert";
    }
  | {
      card: string;
      text: string;
      type: "diff_text";
    }
  | {
      allow: boolean;
      type: "shortcut";
    };

export interface State {
  /**
   * Other names of slash commands, each with the `value` of its command.
   */
  aliases?: {
    [k: string]: string;
  };
  /**
   * The git branch where Claude works, or the start of a detached commit's id.
   */
  branch?: string;
  /**
   * The latest turn has failed, and `retry` would take it up.
   */
  can_retry?: boolean;
  /**
   * Slash commands, without the slash.
   */
  commands: Choice[];
  /**
   * The conversation is being summarized, to make room in the context.
   */
  compacting?: boolean;
  context?: Context;
  /**
   * The replies come from a script, not from a model.
   */
  demo: boolean;
  /**
   * The open file and selection that go with the next prompt.
   */
  editor_context?: EditorContext;
  effort?: string;
  /**
   * What `set_effort` takes for the model in use.
   */
  efforts?: string[];
  /**
   * Modes that managed settings rule out.
   */
  forbidden_modes?: Mode[];
  limit?: Limit;
  mode: Mode;
  /**
   * The `value` of one of `models`, or a model's full name.
   */
  model: string;
  /**
   * The full name of the model that answers, which `model` may only stand for.
   */
  model_in_use?: string;
  models: Choice[];
  /**
   * What the user has opened for once, until its command has run again.
   */
  openings?: Opening[];
  project: string;
  queue: QueuedPrompt[];
  retrying?: Retrying;
  /**
   * Commands run in the sandbox. It is true only once a self-test has passed.
   */
  sandbox?: boolean;
  /**
   * Why the sandbox could not be turned on, and how to mend that.
   */
  sandbox_fault?: string;
  status: Status;
  /**
   * The subscription's name. With one, `usage.cost_usd` is not what the user pays.
   */
  subscription?: string;
  /**
   * The conversation's name, or else the start of its first prompt.
   */
  title?: string;
  /**
   * Absent if the project has no agent settings that need trust.
   */
  trust?: ProjectTrust;
  /**
   * What this `claude` has refused as unknown, and a host should no longer offer.
   */
  unsupported?: Undocumented[];
  usage: Usage;
}
export interface Choice {
  description: string;
  label: string;
  value: string;
}
/**
 * How full the model's context is, in tokens.
 */
export interface Context {
  max: number;
  used: number;
}
/**
 * The open file, and the lines that are selected in it. Without `path`, there is none.
 */
export interface EditorContext {
  end_line?: number;
  line?: number;
  path?: string;
}
/**
 * A usage limit of a subscription that is near or has been reached.
 */
export interface Limit {
  /**
   * Its name in words, such as "5-hour limit".
   */
  name: string;
  percent?: number;
  /**
   * Seconds since 1970.
   */
  resets?: number;
  standing: LimitStanding;
}
/**
 * What one rerun of a command may do: read a path, make a connection, or with neither run outside the sandbox.
 */
export interface Opening {
  /**
   * The call from whose report it was given.
   */
  call: string;
  command: string;
  connect?: Endpoint;
  read?: string;
}
export interface Endpoint {
  host: string;
  port: number;
}
export interface QueuedPrompt {
  /**
   * A turn before it has failed. It waits for one that succeeds, or for `send_queue`.
   */
  held?: boolean;
  id: string;
  images?: number;
  /**
   * It joins the running turn at its next step.
   */
  steer?: boolean;
  text: string;
}
/**
 * A request to the model failed, and `claude` will send it again.
 */
export interface Retrying {
  /**
   * When, in milliseconds since 1970.
   */
  at: number;
  attempt: number;
  attempts: number;
  /**
   * What went wrong, in one sentence.
   */
  cause: string;
}
/**
 * Totals of the conversation.
 */
export interface Usage {
  cost_usd: number;
  input_tokens: number;
  output_tokens: number;
}
export interface Image {
  /**
   * Base64.
   */
  data: string;
  /**
   * `image/png`, `image/jpeg`, `image/gif` or `image/webp`.
   */
  media_type: string;
}
export interface Task {
  /**
   * What a subagent does now.
   */
  activity?: string;
  /**
   * The `tool_call` that started it, which its `output` names too.
   */
  call?: string;
  description: string;
  id: string;
  kind: TaskKind;
  /**
   * When it started, in milliseconds since 1970.
   */
  since: number;
}
/**
 * A step of a streaming block of model text.
 */
export interface Text {
  done: boolean;
  /**
   * Sanitized HTML to add for good.
   */
  html: string;
  id: string;
  /**
   * The `tool_call` of the subagent that speaks.
   */
  parent?: string;
  /**
   * Drop what this block has shown so far, before adding `html`.
   */
  replace?: boolean;
  /**
   * Sanitized HTML of the unfinished part, in place of the last `tail`.
   */
  tail: string;
  thinking: boolean;
}
/**
 * A secret, without its value.
 */
export interface HiddenSecret {
  /**
   * Its key, or the kind of token.
   */
  key: string;
  /**
   * What the model got in its place. `send_secrets` takes it.
   */
  placeholder: string;
}
export interface Answered {
  answer: string;
  question: string;
}
export interface Patch {
  added: number;
  created: boolean;
  hunks: PatchHunk[];
  /**
   * How many lines were cut from `hunks`.
   */
  omitted: number;
  removed: number;
}
export interface PatchHunk {
  /**
   * The number of the first line in the new file, from 1.
   */
  line: number;
  /**
   * Each starts with `+`, `-` or a space.
   */
  lines: string[];
}
/**
 * One risk in a call.
 */
export interface Finding {
  category: Category;
  message: string;
  /**
   * The id of the rule that raised it.
   */
  rule: string;
  /**
   * The part of `command` in the tool's input that raised it.
   */
  span?: Span;
}
/**
 * A range of a call's command, in UTF-8 bytes.
 */
export interface Span {
  end: number;
  start: number;
}
/**
 * The grants that a card offers.
 */
export interface Offer {
  rules: string[];
  widest: Scope;
  /**
   * What they cover.
   */
  words: Phrase[];
}
/**
 * The files that a call puts at stake.
 */
export interface ToolCard {
  /**
   * Uncommitted files that the call would lose.
   */
  at_risk?: string[];
  /**
   * It reads credential files, and the answer may have `hide_secrets`.
   */
  can_hide_secrets?: boolean;
  /**
   * The changes in whose `review` those are.
   */
  changes?: number[];
  /**
   * The answer may have a `command`.
   */
  command_editable?: boolean;
  /**
   * The parts of `input.command` that are the reason to ask.
   */
  marks?: Span[];
  /**
   * The model's command, where `input.command` is the user's version of it.
   */
  proposed_command?: string;
  /**
   * With the sandbox on: whether the command would run inside it.
   */
  sandboxed?: boolean;
  /**
   * Those of the unreviewed files that were undone, while git still holds what was undone.
   */
  undone?: string[];
  /**
   * Present if one of those three lists was cut.
   */
  unlisted?: Unlisted;
  /**
   * What the call would destroy and undo could not bring back.
   */
  unrecoverable?: string[];
  /**
   * For a commit or a push: changed files that nobody has reviewed.
   */
  unreviewed?: string[];
}
/**
 * How many more files each of a card's lists has than it names.
 */
export interface Unlisted {
  at_risk: number;
  unrecoverable: number;
  unreviewed: number;
}
/**
 * The files that a call puts at stake.
 */
export interface EditCard {
  /**
   * The whole file as proposed: LF, no BOM.
   */
  after?: string;
  /**
   * Uncommitted files that the call would lose.
   */
  at_risk?: string[];
  /**
   * The whole file now: LF, no BOM. Absent for a binary or oversized file.
   */
  before?: string;
  /**
   * The changes in whose `review` those are.
   */
  changes?: number[];
  /**
   * The edit creates the file.
   */
  creates?: boolean;
  /**
   * What `.editorconfig` says about the file.
   */
  indent?: Indent;
  /**
   * `after` with the user's edits from a proposal that went stale; the page offers it.
   */
  merged?: string;
  path: string;
  /**
   * Those of the unreviewed files that were undone, while git still holds what was undone.
   */
  undone?: string[];
  /**
   * Present if one of those three lists was cut.
   */
  unlisted?: Unlisted;
  /**
   * What the call would destroy and undo could not bring back.
   */
  unrecoverable?: string[];
  /**
   * For a commit or a push: changed files that nobody has reviewed.
   */
  unreviewed?: string[];
}
/**
 * How a file is indented. What is absent is to be taken from its text.
 */
export interface Indent {
  /**
   * The columns of one level.
   */
  size?: number;
  tab_width?: number;
  tabs?: boolean;
}
/**
 * One thing that a project's agent settings would run, read or change.
 */
export interface ProjectSetting {
  /**
   * The command, address or path, in full.
   */
  detail: string;
  /**
   * What it is, such as "SessionStart hook" or "MCP server db".
   */
  label: string;
  /**
   * What follows from it, in a sentence.
   */
  meaning?: string;
  /**
   * The file that holds it.
   */
  path: string;
}
/**
 * A file that a command waits to change.
 */
export interface HeldFile {
  after?: string;
  /**
   * Both or neither, where the change is known. Of git's configuration, only the settings that differ.
   */
  before?: string;
  path: string;
  /**
   * What the texts do not show, such as "Deleted".
   */
  remark?: string;
}
/**
 * What the user has entered on a card that still waits. It answers nothing.
 */
export interface CardDraft {
  card: string;
  /**
   * `text` came from the host's own `diff_text`, so the host has it or a later one.
   */
  echo?: boolean;
  /**
   * All else, under names of the viewer's choosing.
   */
  fields?: {
    [k: string]: unknown;
  };
  /**
   * The user's version of the card's `after`, if it differs.
   */
  text?: string;
}
/**
 * How one tool call was settled.
 */
export interface Decided {
  by: By;
  /**
   * The id of the `tool_call`. A mention or a skill's inline shell has none.
   */
  call?: string;
  /**
   * The user's version of the command, if they changed it. It is empty in the log, which keeps only `summary`.
   */
  edited_command?: string;
  findings: Finding[];
  outcome: Outcome;
  /**
   * The rule, grant, mode or cause, in words.
   */
  reason: string;
  /**
   * Categories which, added to `relax`, would turn this refusal into a card.
   */
  relaxable?: Category[];
  /**
   * With the sandbox on: whether an allowed command runs inside it.
   */
  sandboxed?: boolean;
  /**
   * The command, path or address, on one line.
   */
  summary: string;
  tool: string;
}
/**
 * What a confined command probably ran into, or has made.
 */
export interface SandboxReport {
  /**
   * The id of the `tool_call`.
   */
  call: string;
  closed?: Closed[];
  /**
   * New settings files and folders, from which code can later run outside the sandbox.
   */
  made?: string[];
  /**
   * What the user has opened from it. Such a report takes the place of the call's earlier one.
   */
  opened?: OpenSandbox;
  /**
   * The grants that `open_sandbox` would save to run it outside always.
   */
  rules?: string[];
  /**
   * What they cover.
   */
  words?: Phrase[];
}
/**
 * One thing that the sandbox keeps from a command.
 */
export interface Closed {
  /**
   * The host and port, if `open_sandbox` can let the command connect there.
   */
  connect?: Endpoint;
  /**
   * One sentence.
   */
  message: string;
  /**
   * The path, if `open_sandbox` can let the command read it.
   */
  read?: string;
  /**
   * The command has had a stand-in of that file, and would get the real one.
   */
  stand_in?: boolean;
}
/**
 * Lets the command of a `sandbox_report` read a path or make a connection, or with neither run
 * outside, the next time that it is called.
 */
export interface OpenSandbox {
  /**
   * Saves a grant for the project. A path is then open to every command.
   */
  always?: boolean;
  call: string;
  connect?: Endpoint;
  read?: string;
  /**
   * Also asks Claude to run the command again.
   */
  rerun?: boolean;
}
/**
 * One thing of this project that the sandbox will keep from commands, and the switch that opens it.
 */
export interface SandboxChoice {
  /**
   * What the switch does.
   */
  label: string;
  /**
   * One sentence.
   */
  message: string;
  /**
   * The switch is on while these are granted. `choose_for_sandbox` saves them, and `revoke` removes each.
   */
  rules: string[];
}
/**
 * What one call changed.
 */
export interface Change {
  call?: string;
  /**
   * Present if it moved something in git.
   */
  git?: GitOutlook;
  id: number;
  /**
   * The changed files that git ignores. They need no review.
   */
  ignored?: string[];
  /**
   * Left out for a large change.
   */
  lines?: Lines;
  /**
   * Both paths of each are also among `paths` or `ignored`.
   */
  moves?: Moved[];
  paths: string[];
  /**
   * The turn in which the call began, or 0 if that is not known.
   */
  turn: number;
  /**
   * Why nobody can tell who made it. It is then no part of `turn`, and is undone only by its id.
   */
  unattributed?: Doubt;
}
/**
 * What an undo would do in git. Once that is undone, what a redo would.
 */
export interface GitOutlook {
  /**
   * Each such as "take back the commit 3f9c2ab" or "switch to the branch main".
   */
  deeds: string[];
  /**
   * It tells of a redo. That may be so while some files are still to undo.
   */
  redo?: boolean;
  /**
   * Sentences about what would stay, and why.
   */
  stays: string[];
}
export interface Lines {
  added: number;
  removed: number;
}
/**
 * A file that went to another path.
 */
export interface Moved {
  from: string;
  to: string;
}
/**
 * What an undo or a redo did to one change.
 */
export interface Reversed {
  change: number;
  extent?: Extent;
  left?: Left[];
  /**
   * The files that it touched.
   */
  paths: string[];
  /**
   * The latest undo of this change that `redo` can take back.
   */
  undo?: number;
}
/**
 * A file that an undo or a redo had to leave as it is.
 */
export interface Left {
  path: string;
  reason: string;
}
/**
 * Why an undo or a redo wrote nothing.
 */
export interface Conflict {
  clashes: Clash[];
  /**
   * How many other files the same request would take back with `rest`.
   */
  others: number;
  redo?: Redo;
  /**
   * The prompt, if it was a rewind.
   */
  rewind?: string;
  /**
   * The request, if it was an undo.
   */
  undo?: Undo;
}
export interface Clash {
  /**
   * The later edits that are in the way.
   */
  hunks: Hunk[];
  path: string;
  reason: string;
}
/**
 * A run of changed lines. `before` and `after` include the same lines of context, with LF endings.
 */
export interface Hunk {
  after: string;
  after_line: number;
  before: string;
  /**
   * The number of the first line of `before`, from 1.
   */
  before_line: number;
  id: number;
  undone: boolean;
}
/**
 * Brings back what is undone of a change, a turn, a file or a hunk, named as for an undo. Or it takes back
 * one `undo`: by default the conversation's latest, or its latest of `path`.
 */
export interface Redo {
  change?: number;
  changes?: number[];
  /**
   * The `id` of a hunk in the `review` of the same turn or changes.
   */
  hunk?: number;
  path?: string;
  /**
   * Leave the files that are in conflict, and take the rest.
   */
  rest?: boolean;
  turn?: number;
  undo?: number;
}
/**
 * Names one `change`, several `changes` or one `turn`; `path` narrows it to a file, and `hunk` to a hunk of that file.
 */
export interface Undo {
  change?: number;
  changes?: number[];
  /**
   * The `id` of a hunk in the `review` of the same turn or changes.
   */
  hunk?: number;
  path?: string;
  /**
   * Leave the files that are in conflict, and take the rest.
   */
  rest?: boolean;
  turn?: number;
}
export interface Review {
  /**
   * As in the request.
   */
  changes?: number[];
  files: ReviewFile[];
  /**
   * The files that git ignores. They need no review.
   */
  ignored?: ReviewFile[];
  /**
   * The hunks are left out.
   */
  outline?: boolean;
  /**
   * If there are any, this is about these files alone. One that is not listed has no change left to show.
   */
  paths?: string[];
  /**
   * 0 unless it is the review of a turn.
   */
  turn: number;
}
/**
 * What the changes of a review did to one file.
 */
export interface ReviewFile {
  /**
   * The changes that touched it.
   */
  changes: number[];
  extent: Extent;
  /**
   * A tool writes it, as it does a lock file. Such files come last.
   */
  generated?: boolean;
  hunks: Hunk[];
  kind: ChangeKind;
  lines?: Lines;
  /**
   * The name that it had at first. That is listed too, with `moved_to`. Marks and undos of one hold for both.
   */
  moved_from?: string;
  moved_to?: string;
  path: string;
  reviewed: boolean;
  /**
   * Stands in for hunks: a binary or oversized file, a link, a change of mode.
   */
  summary?: string;
  undone: boolean;
}
/**
 * What some changes amount to. A file counts once, however often it was changed or moved, and not at all
 * if it ends as it began.
 */
export interface Tally {
  extent: Extent;
  /**
   * The files to review.
   */
  files: number;
  git?: GitOutlook;
  /**
   * The files that git ignores.
   */
  ignored: number;
  /**
   * Of what is not undone in the files to review. Left out where very much has changed.
   */
  lines?: Lines;
  /**
   * The first few of those.
   */
  names: string[];
  /**
   * How many files of both kinds an undo would still take.
   */
  standing: number;
}
/**
 * A saved approval.
 */
export interface Grant {
  /**
   * In Claude Code's rule syntax, such as `Bash(cargo test *)`.
   */
  rule: string;
  scope: Scope;
  /**
   * What it covers. Only the core sends it.
   */
  words?: Phrase[];
}
/**
 * A rule that is in force.
 */
export interface ListedRule {
  decision: Decision;
  rule: string;
  /**
   * Whose it is, in words, such as "your policy.toml".
   */
  source: string;
}
export interface EarlierConversation {
  /**
   * Where a word of the `query` stands, unless the title has them all.
   */
  excerpt?: string;
  /**
   * Seconds since 1970.
   */
  modified: number;
  /**
   * Another tab has it, so it cannot be resumed here.
   */
  open_elsewhere?: boolean;
  session: string;
  title: string;
}
/**
 * An MCP server.
 */
export interface Server {
  /**
   * Why it is not connected, or why the last action on it failed.
   */
  cause?: string;
  name: string;
  /**
   * Where it is configured, such as `user` or `project`.
   */
  scope: string;
  /**
   * Where to sign in, once `sign_in` has been asked of it.
   */
  sign_in_url?: string;
  status: ServerStatus;
  tools: string[];
  /**
   * As in `error`.
   */
  withheld?: string[];
}
/**
 * Inline code that names exactly one definition.
 */
export interface SymbolLink {
  path: string;
  /**
   * For `open_link`, which looks the symbol up anew.
   */
  target: string;
  text: string;
}
export interface Answer {
  /**
   * For a question card: each question's text, with its answer. Several choices are joined by ", ".
   */
  answers?: {
    [k: string]: string;
  };
  card: string;
  /**
   * The user's version of the card's `input.command`. It is judged anew.
   */
  command?: string;
  content?: unknown;
  decision: Outcome;
  /**
   * Saves the card's offered rules.
   */
  grant?: boolean;
  /**
   * Allows a read of credential files, with their secrets masked. Where they cannot be, the call is refused.
   */
  hide_secrets?: boolean;
  /**
   * For the model: the reason for a refusal, or a note with an approval.
   */
  message?: string;
  /**
   * For a plan card: the mode to go on in.
   */
  mode?: Mode;
  /**
   * How long the grant lasts; by default, as long as the offer allows.
   */
  scope?: Scope;
  /**
   * The user's version of the card's `after`.
   */
  text?: string;
}
/**
 * Asks for the review of a `turn`, of some `changes`, or with neither of the whole conversation.
 */
export interface ReviewQuery {
  changes?: number[];
  /**
   * Leave the hunks out.
   */
  outline?: boolean;
  /**
   * Only these files.
   */
  paths?: string[];
  turn?: number;
}
/**
 * Asks for a `tally` of each turn and of a rewind, and for a `git_outlook` of each change that has one.
 */
export interface TallyQuery {
  changes?: number[];
  /**
   * The id of the `user` message to rewind to.
   */
  prompt?: string;
  turns?: number[];
}
/**
 * Marks one file of a review, which `turn` and `changes` name as they do in `review`. The answer is about
 * that file alone.
 */
export interface Mark {
  changes?: number[];
  path: string;
  reviewed: boolean;
  /**
   * The file's `changes` as the user saw them. Later ones stay unreviewed.
   */
  shown: number[];
  turn?: number;
}
/**
 * The questions that an editor answers, besides each `save_request`.
 */
export interface EditorAbilities {
  /**
   * It answers each `definitions_request`.
   */
  definitions?: boolean;
  /**
   * It answers each `diagnostics_request`.
   */
  diagnostics?: boolean;
}
export interface Diagnostic {
  line: number;
  message: string;
  path: string;
  /**
   * `error`, or the editor's word for anything less, such as `warning`.
   */
  severity: string;
}
export interface Definition {
  /**
   * Any text that names the class or module around it.
   */
  container?: string;
  line: number;
  name: string;
  path: string;
}
