// The features of the page. Their order is that of their elements in each slot, and of their handlers.

import { cards } from "./features/cards";
import { composing } from "./features/composing";
import { conversation } from "./features/conversation";
import { grants } from "./features/grants";
import { header, newConversation } from "./features/header";
import { history } from "./features/history";
import { host } from "./features/host";
import { review } from "./features/review";
import type { Feature } from "./page";

// prettier-ignore
export const FEATURES: Feature[] = [
  host,
  header,
  conversation,
  cards,
  review,
  grants,
  history,
  newConversation,
  composing,
];
