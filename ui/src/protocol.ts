// The messages as the page sees them.

import type { Card as CardOfKind, CoreEvent, CoreRequest, FromPage, ToPage } from "./generated/messages";

export type * from "./generated/messages";

type KeyOf<Union> = Union extends unknown ? keyof Union : never;
/** Lets a field be read on any member of a union: where it does not belong, it is absent. */
type Readable<Union, All = Union> = Union extends unknown ? Union & { [Key in Exclude<KeyOf<All>, keyof Union>]?: never } : never;

export type Card = Readable<CardOfKind>;
export type CardKind = Card["kind"];

export type Incoming = Exclude<CoreEvent, { type: "card" }> | ({ type: "card" } & Card) | ToPage;
export type Outgoing = CoreRequest | FromPage;
export type MessageOf<Type extends Incoming["type"]> = Extract<Incoming, { type: Type }>;
