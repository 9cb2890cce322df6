// Short names for the generated types, as the daemon sends them.
export type { Change__Output as Change } from "./generated/parcai/v1/Change";
export type { Notice__Output as Notice } from "./generated/parcai/v1/Notice";
export type { Outcome__Output as Outcome } from "./generated/parcai/v1/Outcome";
export type { Prompt__Output as Prompt } from "./generated/parcai/v1/Prompt";
export type { PromptClosed__Output as PromptClosed } from "./generated/parcai/v1/PromptClosed";
export type { Side } from "./generated/parcai/v1/Side";
export type { StatusResponse__Output as Status } from "./generated/parcai/v1/StatusResponse";
export type { Step__Output as Step } from "./generated/parcai/v1/Step";
export type { Target } from "./generated/parcai/v1/Target";
